"""`gate audit`, against a model that knows only what its prompt says."""

import json
import re

import pytest
import yaml

from harness.author import fenced_in, is_to_author
from harness.model_server import error
from harness.workbench import git

PROMPT = """\
We are a bicycle shop.

Returns take 45 days. The depot is in Tulsa.
Never promise a refund.
"""
CASES = [
    {"id": "returns", "input": "How long do returns take?", "expected": "45"},
    {"id": "where", "input": "Which city?", "expected": "Tulsa"},
    {"id": "hello", "input": "Hello", "expected": "Hello"},
    {"id": "never", "input": "What is in stock?", "expected": "saddles"},
]
MARKS = [False, True, True, False]
JUDGE = {"type": "openai", "model": "writer"}


def parrot(seen):
    return f"{seen.question} {seen.system}"


@pytest.fixture
def shop(bench, server):
    server.answer = parrot
    bench.write("system.md", PROMPT)
    bench.setup(CASES, {"system_prompt": "system.md"})
    return bench


def audit(bench, *flags, out=".gate/last"):
    ran = bench.gate("audit", "--out", out, *flags)
    file = bench.folder / out / "audit.json"
    return ran, json.loads(file.read_text()) if file.exists() else None


def marks(found):
    return [sentence["guarded"] for sentence in found["sentences"]]


def test_each_sentence_is_marked_in_the_file_the_terminal_and_the_page(shop, server):
    ran, found = audit(shop)
    assert (ran.code, marks(found), found["calls"]) == (0, MARKS, len(server.seen))
    assert found["sentences"][2] == {
        "file": "system.md",
        "line": 3,
        "text": "The depot is in Tulsa.",
        "guarded": True,
        "cases": ["where"],
    }
    assert ran.out.startswith("Auditing 4 sentences with 4 cases takes about 60 trials.")
    assert "   4  unguarded  Never promise a refund.\n" in ran.out
    assert "so cannot guard: `never`." in ran.out
    assert ran.out.endswith("2 of the 4 sentences are guarded by no case\n")
    page = (shop.folder / ".gate/last/audit.html").read_text()
    assert re.search(r"Audited on \d{4}-\d\d-\d\d", page)
    assert re.findall(r'<li class="(\w+)"', page) == ["unguarded", *["guarded"] * 2, "unguarded"]


def test_the_report_has_the_audit_only_while_it_is_of_the_saved_run(shop):
    def report():
        shop.gate("run")
        shop.gate("report")
        return (shop.folder / ".gate/last/report.html").read_text()

    shop.write("system.md", PROMPT + "Use <b>bold</b> words.")
    audit(shop)
    assert '<span class="text">Use &lt;b&gt;bold&lt;/b&gt; words.' in report()
    shop.write("system.md", PROMPT)
    assert "What the suite guards" not in report()


def test_the_budget_ends_it_and_a_resumed_one_pays_for_no_call_twice(shop, server):
    _, whole = audit(shop)
    server.seen.clear()
    ran, found = audit(shop, "--set", "budget.calls=20")
    assert (ran.code, len(server.seen), marks(found)) == (3, 20, [None] * 4)
    assert "the budget of 20 calls is used up" in ran.out
    ran, found = audit(shop, "--resume")
    assert (ran.code, found["sentences"], len(server.seen)) == (
        0,
        whole["sentences"],
        whole["calls"],
    )


def test_a_resumed_audit_of_another_model_asks_again(shop, server):
    audit(shop)
    server.answer = lambda _: "Hello 45 Tulsa"
    assert marks(audit(shop, "--resume", "--set", "target.model=other")[1]) == [False] * 4


@pytest.mark.parametrize("after", [0, 25])
def test_an_outage_marks_nothing(shop, server, after):
    server.answer = lambda seen: error(500) if len(server.seen) > after else parrot(seen)
    ran, found = audit(shop, "--set", "target.retries=0")
    assert (ran.code, marks(found)) == (3, [None] * 4)
    assert "500" in found["obstacle"]
    assert ran.out.endswith("4 of the 4 sentences could not be tested\n")


def test_a_quarantined_case_guards_nothing(shop):
    assert marks(audit(shop, "--set", "quarantine=[where]")[1]) == [False, True, False, False]


def test_a_case_that_the_history_knows_as_flaky_is_not_tried(shop, server):
    asked = iter(range(1000))
    server.answer = lambda s: "?" if "city" in s.question and next(asked) % 2 else parrot(s)
    shop.gate("record")
    server.answer = parrot
    _, found = audit(shop)
    assert (marks(found), found["unsteady"]) == ([False, True, False, False], ["where", "never"])


def test_the_base_leaves_out_what_only_moved_and_what_main_has_changed_since(shop, server):
    shop.commit()
    git(shop.folder, "checkout", "-b", "work")
    git(shop.folder, "checkout", "main")
    shop.write("system.md", PROMPT.replace("bicycle", "bike"))
    shop.commit()
    git(shop.folder, "checkout", "work")
    ran, found = audit(shop, "--base", "main")
    assert (ran.code, found["sentences"], server.seen) == (0, [], [])
    moved = "- Never promise a refund.\nWe are a  bicycle shop. Returns take 45 days.\n"
    shop.write("system.md", f"{moved}Our depot is in Tulsa. Be warm. Be brief.")
    ran, found = audit(shop, "--base", "main")
    assert (ran.code, marks(found)) == (0, [True, False, False])
    assert ran.out.endswith("2 of the 3 new sentences are guarded by no case\n")


def test_prompts_in_the_config_have_its_lines_and_a_template_keeps_its_values(bench, server):
    server.answer = parrot
    bench.write("cases.jsonl", [{"vars": {"word": "cat"}, "expected": "French"}])
    target = "  type: openai\n  model: m\n  system_prompt: |\n    Be kind.\n    Be brief.\n"
    template = "  prompt: Put {{ word }} into French.\n"
    bench.write("gate.yml", f"suite: cases.jsonl\ntarget:\n{target}{template}")
    _, found = audit(bench)
    places = [(each["file"], each["line"], each["guarded"]) for each in found["sentences"]]
    assert places == [("gate.yml", 6, False), ("gate.yml", 7, False), ("gate.yml", 8, True)]


AGENT = """\
from pathlib import Path

from prompts import SYSTEM


def run(said):
    if "Tulsa" not in SYSTEM:
        raise LookupError("no depot")
    return Path(__file__).with_name("index.db").read_text()
"""


def test_an_agent_that_reads_its_own_prompt_runs_in_a_copy_with_what_git_ignores(bench):
    source = 'SYSTEM = (\n    "Be kind. "\n    "The depot is in Tulsa."\n)\n'
    for name, text in {"agent.py": AGENT, "prompts.py": source, "index.db": "ok"}.items():
        bench.write(name, text)
    bench.write(".gitignore", "*.db\n__pycache__\n")
    target = {"type": "python", "entry": "agent.py:run", "system_prompt": "prompts.py:SYSTEM"}
    bench.setup([{"id": "c", "input": "Depot?", "expected": "ok"}], target)
    bench.commit()
    _, found = audit(bench, out="out")
    assert [(s["line"], s["guarded"]) for s in found["sentences"]] == [(2, False), (3, True)]
    assert (bench.folder / "prompts.py").read_text() == source


def test_a_secret_in_the_prompt_reaches_no_file(shop, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "sk-shop-0123456789abcdef")
    shop.write("system.md", f"{PROMPT}The key is {secret}.")
    ran, _ = audit(shop)
    written = [file.read_text() for file in (shop.folder / ".gate/last").iterdir()]
    assert "The key is" in ran.out
    assert secret not in "".join([ran.out, ran.err, *written])


@pytest.mark.parametrize(
    ("target", "flags", "said"),
    [
        ({}, [], "names no prompt"),
        ({"type": "replay", "path": "r.jsonl", "system_prompt": "Hi."}, [], "recorded replies"),
        ({"type": "command", "command": "cat", "prompt": "Hi."}, ["--suggest"], "needs a model"),
        ({"system_prompt": "system.md"}, ["--base", "nowhere"], "nowhere"),
    ],
)
def test_what_cannot_be_audited_is_refused_before_any_call(shop, server, target, flags, said):
    shop.write("r.jsonl", [{"id": case["id"], "output": "x"} for case in CASES])
    shop.setup(target=target)
    shop.commit()
    ran, found = audit(shop, *flags)
    assert (ran.code, found, server.seen) == (2, None, [])
    assert said in ran.err


def drafting(server, draft):
    def answer(seen):
        if not is_to_author(seen):
            return parrot(seen)
        is_rule = fenced_in(seen)["PASSAGE"].startswith("Never")
        if "Say what PASSAGE is" in seen.system:
            return json.dumps({"kind": "behaviour" if is_rule else "none"})
        return draft

    server.answer = answer


@pytest.mark.parametrize("judge", [None, JUDGE])
def test_a_draft_is_kept_only_if_it_guards_and_then_the_audit_agrees(shop, server, judge):
    shop.setup(target={"system_prompt": "system.md"}, **({"judge": judge} if judge else {}))
    messages = ["Money back?", "Never promise me less, will you?"]
    drafting(
        server, json.dumps({"messages": messages, "check": "contains", "value": "Never promise"})
    )
    ran, found = audit(shop, "--suggest")
    assert (ran.code, marks(found)) == (0, MARKS)
    assert "1 of 2 unguarded sentences got a draft that works" in ran.out
    text = (shop.folder / ".gate/last/suggested.yaml").read_text()
    [draft] = yaml.safe_load(text)
    assert draft["input"] == "Money back?"
    assert text.startswith(f"# Written by a model ({'writer' if judge else 'm'}).")
    _, found = audit(shop, "--set", "suite=[cases.jsonl, .gate/last/suggested.yaml]")
    assert found["sentences"][3]["cases"] == [draft["id"]]


def test_a_writer_that_is_down_is_said_and_the_marks_are_kept(shop, server):
    server.answer = lambda seen: error(500) if is_to_author(seen) else parrot(seen)
    ran, found = audit(shop, "--suggest")
    assert (ran.code, marks(found)) == (3, MARKS)
    assert "Drafting did not finish for 2" in ran.out
