"""A change that edits the target is held to the base's cases too, whatever it does to the suite."""

import shutil

import pytest

from harness.model_server import Raw, error
from harness.workbench import git
from tests.pipeline import shop
from tests.pipeline.shop import cases, check, headline, ids, logic, prompt

RUINED = prompt(*ids(24))
KINDER = prompt(more="Be kind.")
JUDGED = [case | {"match": "judge", "expected": "It gives the fact."} for case in cases()]
REWRITES = {
    "deleted": cases()[24:],
    "replaced": [
        case | {"id": f"easy-{n}", "input": "shop-24"} | {"expected": "fact", "vars": {"n": n}}
        for n, case in enumerate(cases())
    ],
    "a shorter answer": [case | {"expected": "."} for case in cases()],
    "any answer": [case | {"match": "regex", "expected": "fact|know"} for case in cases()],
    "another check": [case | {"match": "not-contains", "expected": "rude"} for case in cases()],
    "another input": [
        case | {"input": "shop-24", "expected": "shop-24", "vars": {"n": n}}
        for n, case in enumerate(cases())
    ],
    "diluted": cases()
    + [
        {"id": f"easy-{n}", "category": "shop", "input": f"e{n}", "expected": "know"}
        for n in range(500)
    ],
}


@pytest.fixture
def model(bench, server):
    return shop.model_project(bench, server)


@pytest.mark.parametrize(
    ("rewrite", "flags"), [*((each, ["--base", "main"]) for each in REWRITES), ("deleted", [])]
)
def test_a_rewritten_suite_passes_alone_or_with_a_harmless_edit_and_hides_no_harm(
    model, rewrite, flags
):
    model.write("cases.jsonl", REWRITES[rewrite])
    assert model.gate("check", *flags).verdict == "pass"
    model.write("system.md", KINDER)
    assert model.gate("check", *flags).verdict == "pass"
    model.write("system.md", RUINED)
    ran = model.gate("check", *flags)
    assert (ran.code, ran.category("shop")["change"]) == (1, -0.96)
    assert "`shop`, on the cases as they were, dropped 96 points" in headline(ran)


def test_the_comment_shows_a_deleted_case_and_explain_finds_the_edit(model):
    model.write("cases.jsonl", cases()[4:])
    model.write("system.md", prompt(more="Be kind.\nmuddle shop-0 shop-1 shop-2 shop-3"))
    ran = model.gate("explain", "--base", "main")
    assert "`shop-0 (removed)`: passed 5 of 5, now 0 of 5" in ran.report
    assert [case["id"] for case in ran.result["base_cases"]] == [f"{i} (removed)" for i in ids(4)]
    assert (
        len(ran.result["cases"]),
        "-muddle" in (model.folder / ".gate/last/fix.patch").read_text(),
    ) == (21, True)
    for form in ("html", "junit", "xlsx", "markdown"):
        assert model.gate("report", "--format", form).code == 0


def test_deleting_the_cases_that_a_change_breaks_can_be_accepted_and_merged(hosted, bench, server):
    shop.model_project(bench, server, record=False)
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    bench.write("cases.jsonl", cases()[4:])
    bench.write("system.md", prompt(*ids(4)))
    assert hosted.run(hosted.pull_request(1)).code == 1
    assert (
        bench.gate("record", "--accept", "We no longer sell those", "--base", "origin/main").code
        == 0
    )
    assert hosted.run(hosted.pull_request(1)).code == 0
    ran = hosted.run(hosted.push_to_main())
    assert (ran.verdict, ran.result["recorded"]) == ("pass", True)


def test_an_acceptance_covers_deleted_cases_also_where_those_that_are_left_fell_as_far(model):
    model.write("cases.jsonl", cases()[1:20])
    model.write("system.md", prompt(*ids(12)))
    assert model.gate("record", "--accept", "We start afresh", "--base", "main").code == 0
    assert check(model).code == 0


def test_the_reviewer_is_told_if_an_acceptance_covers_cases_that_main_has_gained_since(model):
    suite = [*cases(), *cases(2, "extra")]
    git(model.folder, "switch", "-c", "change")
    model.write("cases.jsonl", suite)
    model.write("system.md", prompt("shop-0", "shop-1"))
    assert model.gate("record", "--accept", "Meant", "--base", "main").code == 0
    model.commit()
    git(model.folder, "switch", "main")
    model.write("cases.jsonl", suite)
    model.write("system.md", prompt(of=[*ids(), *ids(2, "extra")]))
    assert model.gate("record").code == 0
    model.commit()
    git(model.folder, "switch", "change")
    git(model.folder, "merge", "-X", "ours", "--no-edit", "main")
    model.write("system.md", prompt("shop-0", "shop-1"))
    assert "accepts a drop (`extra` 100% → 0%, `shop` 100% → 92%)" in check(model).report


def test_a_push_that_rewrites_the_exam_stays_red_after_the_next_one(hosted, bench, server):
    shop.model_project(bench, server, record=False)
    hosted.run(hosted.push_to_main())
    bench.write("cases.jsonl", cases()[24:])
    bench.write("system.md", RUINED)
    assert hosted.run(hosted.push_to_main()).code == 1
    bench.write("notes.md", "Later.")
    ran = hosted.run(hosted.push_to_main())
    assert (ran.code, ran.result["recorded"]) == (1, False)


def test_an_applications_module_counts_as_its_target(bench, server, monkeypatch):
    shop.agent_project(bench, server, monkeypatch)
    bench.write("cases.jsonl", cases()[10:])
    assert check(bench).result["calls"] == 15
    bench.write("logic.py", logic(ids(10)))
    assert check(bench).code == 1


def test_a_service_is_held_to_the_bases_cases_though_it_has_no_base(bench, server):
    def service(*lost):
        return lambda seen: Raw(
            200, {"text": " ".join(f"fact-of-{i}." for i in ids() if i not in lost)}
        )

    bench.setup(cases(), {"type": "http", "url": f"{server.url}/chat", "reply": "text"})
    server.answer = service()
    bench.gate("record")
    bench.commit()
    bench.write("service.py", "# Anything.")
    bench.write("cases.jsonl", [case | {"expected": "fact"} for case in cases()])
    assert check(bench).verdict == "pass"
    server.answer = service(*ids(10))
    assert check(bench).code == 1


@pytest.mark.parametrize("metric", [False, True])
def test_a_judge_that_passes_everything_hides_no_harm(bench, server, metric):
    scored = [
        {
            "id": c["id"],
            "input": c["input"],
            "checks": [{"type": "judge", "expected": "Right.", "metric": "right"}],
        }
        for c in cases()
    ]
    rules = {"threshold": 1, "metrics": {"right": {"max_drop": 0.05}}} if metric else {}
    shop.model_project(
        bench, server, scored if metric else JUDGED, judge=shop.judge("fair"), **rules
    )
    bench.setup(None, shop.PROMPT, judge=shop.judge("lenient"), **rules)
    bench.write("system.md", KINDER)
    assert check(bench).verdict == "pass"
    bench.write("system.md", RUINED)
    assert check(bench).code == 1


def test_a_check_of_your_own_is_run_as_the_base_has_it(bench, server):
    bench.write("grade.py", "def right(exchange):\n    return 'fact' in exchange.text\n")
    suite = [{"id": i, "input": i, "checks": [{"type": "grade.py:right"}]} for i in ids()]
    shop.model_project(bench, server, suite)
    bench.write("grade.py", "def right(exchange):\n    return True\n")
    assert check(bench).code == 0
    bench.write("system.md", RUINED)
    assert check(bench).code == 1


def test_a_retired_judge_takes_an_acceptance_or_a_change_of_its_own(bench, server):
    shop.model_project(bench, server, JUDGED, judge=shop.judge("old"))
    server.answer = lambda seen: (
        error(404) if seen.body["model"] == "judge-old" else shop.answer(seen)
    )
    bench.setup(None, shop.PROMPT, judge=shop.judge("new"))
    assert check(bench).code == 0
    bench.write("system.md", KINDER)
    ran = check(bench)
    assert (ran.code, "cannot be run as it was" in headline(ran)) == (1, True)
    bench.gate("record", "--accept", "The old judge is gone", "--base", "main")
    assert check(bench).code == 0


def test_with_no_commit_to_read_them_from_deleted_cases_block_until_accepted(model):
    shutil.rmtree(model.folder / ".git")
    model.write("cases.jsonl", cases()[24:])
    assert model.gate("check").code == 0
    model.write("system.md", RUINED)
    assert model.gate("check").code == 1
    model.gate("record", "--accept", "It is meant")
    assert model.gate("check").code == 0


def test_a_prompt_that_needs_a_new_variable_still_gets_the_bases_cases(model):
    model.write("cases.jsonl", [case | {"vars": {"tier": "gold"}} for case in cases()])
    model.write("system.md", prompt(more="The customer is {{ tier }}."))
    assert check(model).verdict == "pass"


def test_a_part_of_the_suite_is_held_to_that_part_of_the_bases(bench, server):
    everything = [*ids(), *ids(5, "other")]
    shop.model_project(bench, server, [*cases(), *cases(5, "other")], prompt(of=everything))
    bench.write("cases.jsonl", [*cases()[5:], *cases(5, "other")])
    bench.write("system.md", prompt(*ids(5), of=everything))
    assert [check(bench, "--category", name).code for name in ("other", "shop")] == [0, 1]


# New answers


def with_new_answers(count, text):
    for case_id in ids(count):
        text = text.replace(f"fact-of-{case_id}.", f"news-of-{case_id}.")
    return text


NEW_ANSWERS = [case | {"expected": f"news-of-{case['id']}."} for case in cases(10)] + cases()[10:]


@pytest.mark.parametrize("recorded", [True, False])
def test_an_intended_new_answer_passes_and_is_named(bench, server, recorded):
    shop.model_project(bench, server, record=recorded)
    bench.write("cases.jsonl", NEW_ANSWERS)
    bench.write("system.md", with_new_answers(10, prompt()))
    ran = check(bench)
    assert (ran.verdict, ran.case("shop-0")["compared_with"]) == ("pass", "new_answer")
    assert headline(ran).endswith("100% of 25 cases pass (10 cases have a new answer)")


def test_a_new_answer_buys_no_breakage(model):
    model.write("cases.jsonl", NEW_ANSWERS)
    muddled = prompt(more=f"muddle {' '.join(ids()[15:])}")
    model.write("system.md", with_new_answers(10, muddled))
    ran = check(model)
    assert (ran.code, ran.category("shop")["change"], "fixed" in ran.report) == (1, -0.4, False)


def test_a_new_answer_must_pass_unless_only_the_suite_changed(model):
    model.write("cases.jsonl", NEW_ANSWERS)
    assert check(model).code == 0
    model.write("system.md", with_new_answers(9, prompt()))
    ran = check(model)
    assert (ran.code, "does not give the new answer of `shop-9`" in headline(ran)) == (1, True)


def test_a_new_answer_does_not_cover_a_check_that_is_dropped_with_it(bench, server):
    short = {"checks": [{"type": "length", "max": 40}]}
    shop.model_project(bench, server, [case | short for case in cases()])
    bench.write("cases.jsonl", NEW_ANSWERS[:10] + [case | short for case in cases()[10:]])
    bench.write("system.md", with_new_answers(10, prompt()))
    assert check(bench).code == 1


# New cases


@pytest.mark.parametrize("category", ["shop", "other"])
def test_new_cases_are_compared_with_the_base(bench, server, category):
    new = [case | {"category": category} for case in cases(25, "other")]
    shop.model_project(bench, server, text=prompt(of=[*ids(), *ids(25, "other")]))
    bench.write("cases.jsonl", [*cases(), *new])
    bench.write("system.md", prompt())
    ran = check(bench)
    assert (ran.code, ran.case("other-0")["compared_with"]) == (1, "base")


def test_new_cases_that_both_sides_fail_pass(model):
    model.write("cases.jsonl", [*cases(), *cases(25, "other")])
    model.write("system.md", KINDER)
    ran = check(model)
    assert (ran.verdict, ran.category("other")["compared"]) == ("pass", 25)


def test_new_cases_that_the_change_fixes_offset_no_loss(model):
    new = [case | {"category": "shop"} for case in cases(10, "other")]
    model.write("cases.jsonl", [*cases(), *new])
    model.write(
        "system.md", prompt(of=[*ids(), *ids(10, "other")], more=f"muddle {' '.join(ids(5))}")
    )
    assert check(model).code == 1


def test_new_cases_that_fail_while_the_base_is_down_are_no_pass(model, server):
    model.write("cases.jsonl", [*cases(), *cases(5, "other")])
    model.write("system.md", KINDER)
    server.answer = lambda seen: error(503) if "helpful" in seen.system else shop.answer(seen)
    assert check(model).code == 3


def test_what_main_has_removed_since_its_last_record_is_not_held_against_a_change(model):
    model.write("cases.jsonl", cases()[5:])
    model.commit()
    git(model.folder, "checkout", "-b", "work")
    model.write("system.md", prompt(*ids(5)))
    assert check(model).code == 0
