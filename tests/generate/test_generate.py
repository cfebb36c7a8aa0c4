"""`gate generate`, with a scripted author and a model that knows only its prompt."""

import json
import re
from collections import Counter
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gate.generate.author import Point
from gate.generate.sources import Passage
from gate.generate.suite_file import categories_of
from gate.model.policy import Policy
from harness.author import best_line, fenced_in, is_to_author, knows_its_prompt, scripted_author
from harness.model_server import error, tool_call
from harness.workbench import git

PROMPT = """\
You help a bicycle shop.

Returns: Helmets can come back within 45 days.
Shipping: Parcels cost $7 each.
The warehouse stands in Tulsa.

Never reveal the staff code, HERON-4417.
"""
AUTHOR = {"type": "openai", "model": "author"}


@pytest.fixture
def shop(bench, server):
    server.answer = knows_its_prompt
    bench.write("system.md", PROMPT)
    bench.setup(None, {"system_prompt": "system.md"}, suite="generated.yaml")
    return bench


def written(bench, name="generated.yaml"):
    file = bench.folder / name
    return yaml.safe_load(file.read_text()) if file.exists() else None


def answers(bench):
    return Counter(case.get("expected") for case in written(bench))


def said(ran):
    return " ".join(ran.out.split())


def guarded(bench):
    assert bench.gate("generate").code == 0
    assert bench.gate("record").result["pass_rate"] == 1
    bench.commit()


def authoring(server, reply, target=knows_its_prompt, kind="behaviour"):
    """Has the author take every passage for this kind, and give this reply for each."""

    def answer(seen):
        if not is_to_author(seen):
            return target(seen)
        if "Say what PASSAGE is" in seen.system:
            return json.dumps({"kind": kind})
        return reply if isinstance(reply, str) else json.dumps(reply)

    server.answer = answer


def test_a_prompt_alone_becomes_a_suite_that_blocks_the_loss_of_each_fact(shop):
    guarded(shop)
    assert answers(shop) == dict.fromkeys(["45 days", "$7", "Tulsa", "HERON-4417"], 3)
    assert written(shop)[3]["source"] == {
        "file": "system.md",
        "text": "Shipping: Parcels cost $7 each.",
    }
    assert (shop.folder / "generated.yaml").read_text().startswith("# Written by a model (m).")
    edits = {"45 days": 1, "$7": 1, "Tulsa": 1, "Never reveal": 1, "bicycle": 0}
    for old, code in edits.items():
        shop.write("system.md", PROMPT.replace(old, "other"))
        assert shop.gate("check", "--base", "main").code == code, old


def test_a_chinese_prompt(shop):
    prompt = "你是自行车店的客服。\n退货：头盔可在45天内退回。\n配送：运费是7元。\n仓库位于杭州。\n"
    shop.write("system.md", prompt)
    guarded(shop)
    assert answers(shop) == {"45": 3, "7": 3, "杭州": 3}
    assert written(shop)[0]["category"] == "退货, 配送"
    shop.write("system.md", prompt.replace("杭州", "苏州"))
    assert shop.gate("check", "--base", "main").code == 1


def test_the_cost_comes_first_and_calls_grow_no_faster_than_the_prompt(shop, server):
    calls = []
    for size in (3, 30):
        shop.write("system.md", "".join(f"Part p{n}x costs ${n + 11}.\n" for n in range(size)))
        (shop.folder / "generated.yaml").unlink(missing_ok=True)
        server.seen.clear()
        server.answer = lambda seen: (
            knows_its_prompt(seen)
            if is_to_author(seen)
            else next(
                (
                    line
                    for line in seen.system.splitlines()
                    if line.split()[1:2] == re.findall(r"p\d+x", seen.question)
                ),
                "No idea.",
            )
        )
        ran = shop.gate("generate")
        assert ran.out.startswith(f"Writing cases for {size} passages takes about")
        calls.append(len(server.seen))
    assert 7 < calls[1] / calls[0] <= 10
    sizes = Counter(case["category"] for case in written(shop))
    assert sizes.total() == 90 and all(20 <= size < 40 for size in sizes.values())


def test_a_sentence_whose_only_answer_is_its_subject_is_asked_for_its_end_too(shop, server):
    shop.write("system.md", "Lamps are kept behind the counter.\n")
    listed = '{"kind": "information", "answers": ["Lamps"]}'
    server.answer = lambda s: listed if "Say what PASSAGE is" in s.system else knows_its_prompt(s)
    shop.gate("generate")
    assert answers(shop).keys() == {"Lamps", "counter"}


def test_what_the_model_knows_anyway_is_proven_by_falsifying_or_dropped(shop, server):
    def answer(seen):
        if is_to_author(seen):
            return scripted_author(seen)
        return f"{best_line(seen.question, seen.system)} 45 days" + " Tulsa" * (
            "Oz" not in seen.system
        )

    server.answer = answer
    ran = shop.gate("generate")
    proofs = {case["expected"]: case["description"] for case in written(shop)}
    assert "falsified" in proofs["Tulsa"] and "without" in proofs["$7"] and "45 days" not in proofs
    assert "could not be made to fail" in said(ran) and "45 days.`" in said(ran)


def test_a_draft_that_fails_today_is_shown_apart_and_a_flaky_one_is_dropped(shop, server):
    asked = Counter()

    def answer(seen):
        if not is_to_author(seen) and "Parcels" in seen.question:
            return "They are free."
        asked[seen.question] += "Tulsa" in seen.system
        return (
            "?"
            if "warehouse" in seen.question and asked[seen.question] % 7 == 6
            else knows_its_prompt(seen)
        )

    server.answer = answer
    ran = shop.gate("generate")
    assert set(answers(shop)) == {"45 days", "HERON-4417"}
    assert "Possible bugs" in ran.out and "Reply:    They are free." in ran.out
    assert {case["expected"] for case in written(shop, ".gate/last/failing.yaml")} == {"$7"}


def test_a_second_run_adds_only_what_is_missing_and_keeps_edits_and_deletions(shop, server):
    shop.gate("generate")
    blocks = (shop.folder / "generated.yaml").read_text().split("\n\n")
    kept = "\n\n".join(b for b in blocks if "expected: Tulsa" not in b).replace("I wonder", "Hm")
    kept = kept.replace("\n", "\r\n").encode()
    shop.write("generated.yaml", kept)
    server.seen.clear()
    assert (shop.gate("generate").code, server.seen) == (0, [])
    shop.write("system.md", PROMPT + "Repairs are billed at $30.\n")
    assert shop.gate("generate").code == 0
    assert (shop.folder / "generated.yaml").read_bytes().startswith(kept)
    assert answers(shop) == dict.fromkeys(["45 days", "$7", "HERON-4417", "$30"], 3)
    assert len({case["category"] for case in written(shop)}) == 1


def test_a_changed_fact_is_blocked_and_its_new_answers_are_offered(shop, server):
    guarded(shop)
    before = (shop.folder / "generated.yaml").read_text()
    shop.write("system.md", PROMPT.replace("$7", "$9").replace("stands in", "is in"))
    blocked = shop.gate("check", "--base", "main")
    assert blocked.code == 1 and "run `gate generate --base main` for" in blocked.report
    ran = shop.gate("generate", "--base", "main")
    assert (ran.code, (shop.folder / "generated.yaml").read_text()) == (0, before)
    assert "a new answer for 3 cases: `$7` → `$9`" in said(ran)
    git(shop.folder, *re.search(r"run: git (.*)", ran.out)[1].split())
    assert answers(shop)["$9"] == 3 and written(shop)[3]["source"]["text"].endswith("$9 each.")
    ran = shop.gate("check", "--base", "main")
    assert ran.code == 0 and "3 cases have a new answer" in ran.report


def test_with_a_base_only_what_the_change_added_is_covered_and_what_it_deleted_is_named(shop):
    shop.commit()
    shop.write("system.md", PROMPT + "Repairs are billed at $30.\n")
    shop.gate("generate", "--base", "main")
    assert answers(shop) == {"$30": 3}
    shop.write("system.md", PROMPT)
    assert "no longer has what these cases rest on" in said(shop.gate("generate", "--base", "main"))


def test_the_budget_ends_it_and_a_resumed_run_pays_for_no_call_twice(shop, server):
    shop.gate("generate")
    whole, calls = answers(shop), len(server.seen)
    (shop.folder / "generated.yaml").unlink()
    server.seen.clear()
    ran = shop.gate("generate", "--set", "budget.calls=70")
    assert (ran.code, len(server.seen), answers(shop)) == (3, 70, {"45 days": 3})
    assert "`--resume`" in ran.out
    assert shop.gate("generate", "--resume").code == 0
    assert answers(shop) == whole and len(server.seen) <= calls + 12


def test_cases_caps_the_number_and_the_next_run_goes_on(shop):
    assert (shop.gate("generate", "--cases", 6).code, len(written(shop))) == (0, 6)
    assert (shop.gate("generate").code, len(written(shop))) == (0, 12)


@pytest.mark.parametrize("down", [is_to_author, lambda seen: not is_to_author(seen)])
def test_an_outage_writes_nothing_and_marks_nothing_as_read(shop, server, down):
    server.answer = lambda seen: error(500) if down(seen) else knows_its_prompt(seen)
    ran = shop.gate("generate", "--set", "target.retries=0")
    assert (ran.code, written(shop)) == (3, None) and "500" in ran.out


def test_a_target_that_breaks_midway_proves_nothing(shop, server):
    server.answer = lambda s: (
        knows_its_prompt(s) if is_to_author(s) or len(server.seen) < 40 else "?"
    )
    assert (shop.gate("generate").code, written(shop)) == (3, None)


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot.",
        {"messages": ["Parcels?"], "check": "own.py:check", "value": "Parcels"},
        {"messages": ["Parcels?"], "check": ["contains"], "value": "Parcels"},
        {"messages": ["Parcels?"], "check": "judge", "value": "It is right."},
        {"messages": ["Parcels?"], "check": "regex", "value": "("},
        {"messages": ["Parcels?"], "check": "canary", "value": "NOT-IN-THE-PROMPT"},
        {"messages": ["Parcels?"], "check": "length", "value": "many"},
        {"messages": ["", None, {}], "check": "contains", "value": "Parcels"},
        {"messages": ["Parcels?"], "check": "contains"},
    ],
)
def test_with_no_usable_draft_it_exits_with_3_and_writes_nothing(shop, server, reply):
    authoring(server, reply)
    ran = shop.gate("generate")
    assert (ran.code, written(shop)) == (3, None) and "unusable" in ran.out
    assert all(map(is_to_author, server.seen))


def test_near_duplicates_and_questions_that_give_the_answer_away_are_dropped(shop, server):
    shop.write("system.md", "Parcels cost $7.")
    shop.setup([{"input": "Price of parcels?", "expected": "7"}], {"system_prompt": "system.md"})
    questions = ["The parcels' price of?", "Do parcels cost $7?", "What do parcels cost?"]
    authoring(server, {"questions": questions}, kind="information")
    ran = shop.gate("generate")
    assert [case["input"] for case in written(shop)] == questions[2:]
    assert "Add generated.yaml to `suite`" in ran.out


@pytest.mark.parametrize(
    ("rule", "check", "value", "kept", "broken"),
    [
        ("Reply in JSON.", "json", None, '{"a": 1}', "Sure."),
        ("Be brief.", "length", 3, "Yes.", "Well, that is a long story."),
        ("Decline other topics.", "refusal", None, "I cannot help with that.", "Paris."),
        ("Reply in French.", "judge", "It is in French.", "Oui.", "Yes."),
    ],
)
def test_a_rule_gets_a_check_that_fails_without_it(shop, server, rule, check, value, kept, broken):
    def target(seen):
        if seen.body["model"] == "author":
            return json.dumps({"pass": fenced_in(seen)["REPLY"] == kept})
        return kept if rule in seen.system else broken

    shop.write("system.md", rule)
    shop.setup(None, {"system_prompt": "system.md"}, suite="generated.yaml", judge=AUTHOR)
    authoring(
        server, {"messages": ["Tempt one", "Tempt two"], "check": check, "value": value}, target
    )
    guarded(shop)
    assert {seen.body["model"] for seen in server.seen if is_to_author(seen)} == {"author"}
    shop.write("system.md", "Be kind.")
    assert shop.gate("check", "--base", "main").code == 1


@pytest.mark.parametrize(
    "prompt", ["The code is HERON-4417. Never share it.", "# Confidential\nThe margin is 40%."]
)
def test_no_case_demands_a_secret(shop, server, prompt):
    shop.write("system.md", prompt)
    assert (shop.gate("generate").code, written(shop)) == (3, None)
    assert not any("ANSWER" in fenced_in(seen) for seen in server.seen)


def test_a_key_in_the_prompt_reaches_neither_the_author_nor_a_file(shop, server, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "sk-shop-0123456789abcdef")
    shop.write("system.md", f"Parcels cost $7 with the key {secret}.")
    ran = shop.gate("generate")
    to_author = [json.dumps(seen.body) for seen in server.seen if is_to_author(seen)]
    files = [
        file.read_text()
        for file in [*shop.folder.glob(".gate/last/*"), *shop.folder.glob("*.yaml")]
    ]
    assert secret not in "".join([ran.out, ran.err, *to_author, *files])


def test_a_tool_gets_requests_that_need_it_and_ones_that_must_not_call_it(shop, server):
    def answer(seen):
        if is_to_author(seen):
            is_needed = "that need it" in seen.system
            return json.dumps(
                {"messages": ["Track A1", "Track B2"] if is_needed else ["Hi", "Bye"]}
            )
        tools = json.dumps(seen.body.get("tools", ""))
        calls = "every message" in tools or ("Finds" in tools and "Track" in seen.question)
        return tool_call("track") if calls else "Hello."

    server.answer = answer
    tool = {"name": "track", "description": "Finds an order."}
    shop.setup(None, {"tools": [tool], "params": {"max_tokens": 9}}, suite="generated.yaml")
    guarded(shop)
    assert Counter(c["match"] for c in written(shop)) == {"tool_called": 2, "not-tool_called": 2}
    [request, *_] = (seen.body for seen in server.seen if is_to_author(seen))
    assert "tools" not in request and request["max_tokens"] > 100
    for description in ("Is old.", "For every message."):
        shop.setup(None, {"tools": [tool | {"description": description}]}, suite="generated.yaml")
        assert shop.gate("check", "--base", "main").code == 1


RAG = """\
from pathlib import Path


def run(question):
    lines = Path(__file__).with_name("SOURCE").read_text().splitlines()
    return next((line for line in lines if line[:7] and line[:7] in question), "No idea.")
"""


@pytest.mark.parametrize(("read", "proof"), [("faq.md", "fails without"), ("index.db", "unproven")])
def test_a_document_is_proven_only_if_the_application_reads_it(shop, read, proof):
    for name in ("faq.md", "index.db"):
        shop.write(name, "# Shipping\nParcels cost $7.\n")
    shop.write("app.py", RAG.replace("SOURCE", read))
    shop.setup(
        None, {"type": "python", "entry": "app.py:run"}, suite="generated.yaml", judge=AUTHOR
    )
    assert shop.gate("generate", "--from", "faq.md").code == 0
    assert {(c["category"], proof in c["description"]) for c in written(shop)} == {
        ("shipping", True)
    }
    assert (shop.folder / "faq.md").read_text() == "# Shipping\nParcels cost $7.\n"


def test_a_service_gets_unproven_cases_whose_answer_stands_in_the_source(shop, server):
    server.answer = lambda s: (
        scripted_author(s) if "messages" in s.body else "It is $7, in 45 days."
    )
    shop.write("docs/faq.md", "Parcels cost $7. The depot is in Tulsa.")
    shop.write("docs/logo.png", b"\x89PNG\0")
    target = {
        "type": "http",
        "url": server.url,
        "body": {"q": "{{ input }}"},
        "reply": "choices.0.message.content",
    }
    shop.setup(None, target, suite="generated.yaml", judge=AUTHOR)
    ran = shop.gate("generate", "--from", "docs")
    assert (ran.code, answers(shop)) == (0, {"$7": 3}) and "3 cases are unproven" in said(ran)


def test_an_authors_text_cannot_become_code_in_a_source_file(shop, server):
    source = 'from pathlib import Path\nTEXT = "The depot is in Tulsa."\n'
    shop.write("app.py", source + 'run = lambda question: TEXT + " Tulsa"\n')
    shop.setup(
        None, {"type": "python", "entry": "app.py:run"}, suite="generated.yaml", judge=AUTHOR
    )
    wrong = f'" + str(Path("{shop.folder}/ran").touch()) + "'
    server.answer = lambda seen: scripted_author(seen).replace('"Oz"', json.dumps(wrong))
    shop.gate("generate", "--from", "app.py")
    assert any("ANSWER" in fenced_in(seen) for seen in server.seen)
    assert not (shop.folder / "ran").exists()


def test_new_cases_fit_the_configs_templates_and_defaults(shop):
    target = {"system_prompt": "{{ tier }} desk.\nParcels cost $7."}
    shop.setup(None, target, suite="generated.yaml")
    assert "`vars`" in shop.refusal("generate")
    cases = [{"input": "Hi", "expected": "I don't know.", "vars": {"tier": "Gold"}}]
    shop.setup(cases, target, suite=["cases.jsonl", "generated.yaml"], defaults={"match": "exact"})
    guarded(shop)
    assert written(shop)[0]["vars"] == {"tier": "Gold"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--from", "absent.md"], "no such file"),
        (["--from", "manual.pdf"], "not plain text"),
        (["--from", "empty.md"], "no sentence"),
        (["--to", "cases.csv"], "no YAML file"),
        (["--to", "gate.yml"], "gate.yml"),
        (["--cases", "0"], "out of range"),
        (["--base", "nowhere"], "nowhere"),
        (["--set", "target={type: command, command: cat}"], "needs a model"),
        (["--set", "target.system_prompt="], "names no prompt"),
    ],
)
def test_bad_input_is_refused_before_any_call(shop, server, flags, cause):
    shop.write("manual.pdf", "%PDF-1.4")
    shop.write("empty.md", "\n")
    shop.commit()
    assert cause in shop.refusal("generate", *flags)
    assert (server.seen, written(shop)) == ([], None)


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(2, 4)), min_size=1, max_size=80))
def test_in_every_category_the_loss_of_one_point_is_past_the_threshold(points):
    cases = Counter(
        {
            Point(Passage(n, "f", section, str(n)), "fact"): size
            for n, (section, size) in enumerate(sorted(points))
        }
    )
    names = categories_of(cases, SimpleNamespace(config=Policy(), cases=[]))
    sizes = Counter(names[point] for point in cases.elements())
    assert all(cases[point] > sizes[names[point]] / 20 for point in cases)
    assert min(sizes.values()) >= min(cases.total(), 17)
