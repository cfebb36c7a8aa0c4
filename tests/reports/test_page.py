"""The page, the images and the workbook say what result.json and the history say."""

import shutil
from pathlib import Path

import pytest

from gate.project.checkouts.repository import USUAL_BRANCH
from harness.model_server import error
from harness.workbench import ROOT, failing, git, numbered
from tests.reports.test_reports import with_history
from tests.reports.viewing import Page, badge, picture, sheets, trend, with_pictures

TWO = numbered(10, "a") + numbered(10, "b")
ELSEWHERE = ("--out", "elsewhere")


def forget_the_run():
    shutil.rmtree(".gate/last")


def changed(ran, change):
    return {case["id"] for case in ran.result["cases"] if case.get("change") == change}


def by(column, rows):
    return {row[column]: row for row in rows}


# A saved run and newer history


@pytest.mark.parametrize("command", ["record", "check"])
def test_runs_that_are_newer_than_the_saved_one_are_shown(bench, server, command):
    bench.setup(numbered(2, "a"))
    bench.gate(command)
    server.answer = failing("a-1")
    bench.setup(numbered(2, "a") + numbered(2, "b"), {"model": "other"})
    bench.gate("record", "--accept", "Out of scope", *ELSEWHERE)
    for _ in range(24):
        bench.gate("record", *ELSEWHERE)
    page = Page(bench)
    assert [run["Result"] for run in page.runs] == ["75%"] * 25 + ["100%"]
    assert "100% of 2 cases pass" in page.text and "has 25 newer runs" in page.text
    assert page.categories["a"]["Now"] == "50%" and "recorded run: pass; 75%" in page.text[:80]
    latest, dots = page.charts["a"]
    assert (latest, len(dots), trend(bench)["a"]) == ("50%", 26, (latest, dots))
    assert (page.cases["a-1"]["labels"], page.cases["a-1"]["runs"]) == (["passing"], "p" + "f" * 25)
    assert (page.cases["b-0"]["labels"], page.cases["b-0"]["runs"]) == (["not run"], "n" + "p" * 25)
    assert (badge(bench), len(sheets(bench)["Trend"])) == ("75%", 26)


def test_the_runs_on_the_fetched_history_branch_are_shown_without_a_flag(bench):
    bench.setup(numbered(2))
    bench.commit()
    git(bench.folder, "checkout", "-b", "runs")
    bench.gate("record", "--set", "history=history.json", *ELSEWHERE)
    git(bench.folder, "add", "history.json")
    git(bench.folder, "commit", "-m", "A run")
    git(bench.folder, "update-ref", f"refs/remotes/origin/{USUAL_BRANCH}", "HEAD")
    git(bench.folder, "checkout", "main")
    assert len(Page(bench).runs) == 1


def test_a_saved_run_too_old_to_be_drawn_is_still_reported_and_listed(bench, server, monkeypatch):
    bench.setup(numbered(2))
    server.answer = failing("general-0")
    monkeypatch.setattr("time.time", lambda: 1e9)
    bench.gate("run")
    monkeypatch.setattr("time.time", lambda: 2e9)
    with_history(bench, [{}] * 60, numbered(2))
    page = Page(bench)
    assert (len(page.runs), len(page.charts["general"][1])) == (61, 52)
    assert "The last 52 of 61 runs" in page.text
    assert page.having("failing") == {"general-0"}


def test_a_run_comes_after_its_baseline_though_that_had_a_fast_clock(bench, monkeypatch):
    bench.setup(numbered(2))
    with monkeypatch.context() as patched:
        patched.setattr("time.time", lambda: 4e9)
        bench.gate("record")
    bench.gate("check")
    page = Page(bench)
    assert "saved run" in page.runs[0]["Notes"] and "newer" not in page.text


def test_a_change_that_was_only_checked_is_no_change_of_the_history(bench):
    bench.setup(numbered(2))
    bench.gate("record")
    bench.gate("check", "--set", "target.model=other")
    bench.gate("record", *ELSEWHERE)
    notes = ["", "the saved run, not recorded, new model", ""]
    assert [run["Notes"] for run in Page(bench).runs] == notes


@pytest.mark.parametrize(
    ("command", "of_b"),
    [
        ("check --category b", "100%"),
        ("check --case b-1", "in part"),
        ("run --case b-1", "in part"),
        ("run --shard 2/20", "not run"),
    ],
)
@pytest.mark.parametrize("has_trials", [True, False])
def test_a_part_of_the_suite_is_never_taken_for_the_whole(bench, command, of_b, has_trials):
    with_history(bench, [{"a-0": 0}] * 2, TWO)
    bench.gate(*command.split())
    if not has_trials:
        Path(".gate/last/trials.jsonl").unlink()
    assert badge(bench) == "95%"
    assert trend(bench) == {"a": ("90%", ["dot"] * 2), "b": ("100%", ["dot"] * 2)}
    page = Page(bench)
    assert (page.charts["b"][0], page.runs[0]["Result"]) == (of_b, "in part")
    assert "only a part of the suite" in page.text


def test_with_only_a_part_of_the_suite_the_images_have_no_figure(bench):
    bench.setup(TWO)
    bench.gate("run", "--category", "a")
    assert (badge(bench), trend(bench)) == ("no full run", {})


def test_a_suite_that_lost_cases_is_still_whole(bench):
    with_history(bench, [{"a-9": 0}], numbered(10, "a"))
    bench.setup(numbered(9, "a"))
    bench.gate("run")
    assert badge(bench) == "100%"


def test_a_run_that_was_skipped_says_why_above_the_history(bench):
    bench.setup(numbered(2))
    skipped = {"schema": 1, "verdict": "skipped", "exit_code": 0, "halted": "there is no key"}
    bench.write(".gate/last/result.json", skipped)
    assert "Skipped: there is no key" in Page(bench).text
    assert sheets(bench)["Notes"][0] == {"Notes": "Skipped: there is no key"}
    bench.gate("record", *ELSEWHERE)
    page = Page(bench)
    assert "Skipped: there is no key" in page.text and "as of the newest recorded" in page.text
    assert (len(page.runs), len(page.cases), badge(bench)) == (1, 2, "100%")


def test_a_pass_that_could_not_be_recorded_is_not_headed_in_green(bench):
    bench.setup(numbered(2))
    bench.gate("record")
    result = bench.gate("record").result | {"recorded": False, "unsaved": "Free some space"}
    bench.write(".gate/last/result.json", result)
    page = Page(bench)
    assert '<header class="not_saved">' in page.markup and "not recorded" in page.runs[0]["Notes"]


# Outages


@pytest.mark.parametrize("answered", [[], ["b-0"]], ids=["all", "nearly all"])
def test_an_outage_is_a_gap_with_its_cause_in_view(bench, server, answered):
    with_history(bench, [{"b-9": 0}] * 2, TWO)
    down = {case["id"] for case in numbered(10, "b")}.difference(answered)
    server.answer = lambda seen: error(503, "Overloaded") if seen.question in down else "ok"
    assert bench.gate("check").verdict == "inconclusive"
    page, book = Page(bench), sheets(bench)
    assert page.charts["b"] == trend(bench)["b"] == ("error", ["dot", "dot", "outage"])
    assert page.charts["a"] == ("100%", ["dot"] * 3)
    assert page.charts["Tokens a trial"][0] == page.runs[0]["Result"] == "error"
    assert [page.categories["b"][name] for name in ("Now", "Change")] == ["error", "–"]
    assert page.having("error") == down and page.cases["b-1"]["runs"] == "ppe"
    assert f"Error in {len(down)} trials: HTTP 503: Overloaded" in page.text
    assert badge(bench) == "inconclusive"
    summary = book["Summary"][0]
    assert (summary["Category"], summary["Pass rate"], summary["Change"]) == ("b", None, None)
    assert "Overloaded" in summary["No result"]
    assert (book["Trend"][-1]["b"], book["Trend"][-1]["No result"]) == (None, "b: error")
    assert {row["Case"] for row in book["Cases"] if row["Course"] == "error"} == down


def test_an_error_that_the_verdict_allows_leaves_the_rate_standing(bench, server):
    bench.setup(numbered(40, "a") + numbered(1, "b"))
    answers = {"a-0": error(503), "b-0": "wrong"}
    server.answer = lambda seen: answers.get(seen.question, "ok")
    assert bench.gate("record").result["recorded"]
    assert (Page(bench).categories["a"]["Now"], badge(bench)) == ("100%", "97.5%")
    forget_the_run()
    assert (Page(bench).having("error"), badge(bench)) == ({"a-0"}, "97.5%")


def test_a_run_that_was_cut_short_is_a_gap(bench):
    with_history(bench, [{}] * 5, TWO)
    ran = bench.gate("check", "--set", "budget.calls=3")
    page = Page(bench)
    assert ran.result["halted"] and badge(bench) == "inconclusive"
    assert page.charts["a"] == page.charts["b"] == ("stopped", ["dot"] * 5 + ["outage"])
    assert {row["Now"] for row in page.categories.values()} == {"stopped"}
    untried = {case["id"] for case in ran.result["cases"] if not case["trials"]}
    assert page.having("not run") == untried and page.cases[min(untried)]["runs"] == "pppppn"
    assert "scored 100%" not in page.text


@pytest.mark.parametrize("gated", [{"quality": {"max_drop": 0.05}}, {}], ids=["gated", "not"])
def test_an_outage_is_a_gap_in_a_metric_too(bench, server, gated):
    bench.write("grader.py", "def rate(exchange):\n    return 0.9\n")
    check = {"type": "grader.py:rate", "metric": "quality"}
    bench.setup([case | {"checks": [check]} for case in numbered(4)], metrics=gated)
    bench.gate("record")
    server.answer = lambda seen: "ok" if seen.question == "general-0" else error(503)
    bench.gate("check")
    page = Page(bench)
    assert page.charts["quality"] == ("error", ["dot", "outage"])
    [row] = page.table('aria-label="Metric"')
    assert (row["Metric"], row["Now"]) == ("quality (error)", "–")
    assert sheets(bench)["Metrics"][0]["Mean"] == "error"


# Colour and order


def test_only_a_category_that_regressed_is_red(bench, server):
    with_history(bench, [{}], TWO)
    unsteady, usual = iter(["wrong"] * 4), failing("b-0", "b-1")
    server.answer = lambda seen: next(unsteady, "ok") if seen.question == "a-0" else usual(seen)
    ran = bench.gate("check", "--set", "threshold=0.01")
    assert [ran.category(name)["status"] for name in "ab"] == ["suspect", "regression"]
    page = Page(bench)
    for charts in (page.charts, trend(bench)):
        marks = [(name, drawn[-1]) for name, (_, drawn) in charts.items()][:2]
        assert marks == [("b", "regressed"), ("a", "suspected")]
    assert list(page.categories) == ["b", "a"]


def test_the_history_keeps_which_category_and_metric_regressed(bench, server):
    bench.write("grader.py", "def rate(exchange):\n    return float(exchange.text == 'ok')\n")
    check = {"type": "grader.py:rate", "metric": "quality"}
    bench.setup([case | {"checks": [check]} for case in TWO], metrics={"quality": {"floor": 1}})
    bench.gate("record")
    server.answer = failing("b-0", "b-1")
    bench.gate("record", "--accept", "Intended")
    forget_the_run()
    marks = [(name, drawn[-1]) for name, (_, drawn) in trend(bench).items()]
    assert marks == [("b", "regressed"), ("a", "dot"), ("quality", "regressed")]
    assert Page(bench).categories["b"]["Status"] == "regression"
    assert sheets(bench)["Summary"][0]["Status"] == "regression"


def test_a_category_under_its_floor_is_red_though_it_did_not_fall(bench, server):
    with_history(bench, [{"b-0": 0}], TWO)
    server.answer = failing("b-0")
    bench.gate("check", "--set", "floor=1")
    assert trend(bench) == {"b": ("90%", ["dot", "regressed"]), "a": ("100%", ["dot", "dot"])}


def test_the_category_that_regressed_is_drawn_first_however_many_there_are(bench, server):
    with_history(bench, [{}], [case for n in range(26) for case in numbered(1, f"c{n:02}")])
    server.answer = failing("c25-0")
    bench.gate("check")
    page, book = Page(bench), sheets(bench)
    firsts = [next(iter(each)) for each in (page.charts, page.categories, trend(bench))]
    assert [*firsts, book["Summary"][0]["Category"], list(book["Trend"][0])[1]] == ["c25"] * 5
    assert "2 more are not drawn" in page.text
    assert len(page.data["series"]) == 26 and "c24" in book["Trend"][0]


# The course of a case


def test_the_demos_cases_are_newly_failing_and_flaky_as_in_its_result(bench):
    demo = ("--config", ROOT / "gate.yml")
    edited = f"target.system_prompt={ROOT}/benchmarks/support/prompts/system-edited.md"
    ran = bench.gate("check", *demo, "--set", edited)
    page = Page(bench, *demo)
    assert page.having("newly failing") == changed(ran, "broken") != set()
    assert page.having("flaky") == changed(ran, "flaky") != set()


def test_the_history_alone_names_the_cases_as_their_run_did(bench, server):
    before = {"a-1": 0, "a-2": 0.5, "a-3": 0}
    with_history(bench, [{}] * 4 + [before] * 4, TWO)
    bench.setup(TWO, {"system_prompt": "New."}, quarantine=["a-4"])
    server.answer = failing("a-0", "a-3", "a-4")
    ran = bench.gate("record", "--accept", "Intended")
    expected = {"a-0": "newly failing", "a-1": "fixed", "a-3": "failing", "a-4": "quarantined"}
    saved = Page(bench).cases
    assert changed(ran, "broken") == {"a-0"}
    assert {case: saved[case]["labels"][0] for case in expected} == expected
    forget_the_run()
    assert [(i, row["labels"], row["tally"]) for i, row in sorted(Page(bench).cases.items())] == [
        (i, row["labels"], row["tally"]) for i, row in sorted(saved.items())
    ]
    courses = {row["Case"]: row["Course"] for row in sheets(bench)["Cases"]}
    assert courses == {case: row["labels"][0] for case, row in saved.items()}


def test_a_case_that_the_baseline_fails_too_is_declining_and_not_newly_failing(bench, server):
    with_history(bench, [{}] * 4 + [{"a-0": 0}] * 4, TWO)
    server.answer = failing("a-0")
    assert changed(bench.gate("check"), "broken") == set()
    assert Page(bench).cases["a-0"]["labels"] == ["failing", "declining"]
    assert by("Case", sheets(bench)["Cases"])["a-0"]["Declining"] == "declining"
    bench.gate("record", "--accept", "Known")
    assert Page(bench).cases["a-0"]["labels"] == ["failing"]


def test_a_case_that_other_wordings_flipped_is_marked_fragile(bench, server):
    bench.setup(TWO, threshold=0.5)
    for wording, wrong in (("One.", "a-0"), ("Two.", "a-1"), ("Three.", "a-0")):
        server.answer = failing(wrong)
        ran = bench.gate("record", "--set", f"target.system_prompt={wording}")
    fragile = {case["id"] for case in ran.result["cases"] if case.get("fragile")}
    for _ in ("with the saved run", "and without"):
        assert Page(bench).having("fragile") == fragile == {"a-0", "a-1"}
        assert {row["Case"] for row in sheets(bench)["Cases"] if row["Fragile"]} == fragile
        shutil.rmtree(".gate/last", ignore_errors=True)


# The heading and the list of runs


def test_the_page_is_headed_by_the_products_name(bench):
    bench.setup(numbered(1), name="<b>Bot</b>")
    bench.gate("record")
    assert Page(bench, "--set", "name=Other").name == "<b>Bot</b>"
    forget_the_run()
    assert Page(bench, "--set", "name=Other").name == "Other"
    bench.setup(numbered(1))
    assert Page(bench).name == "project"


def test_the_list_of_runs_gives_commit_model_and_accepted_drops(bench, server):
    bench.setup(TWO)
    first = bench.commit()
    bench.gate("record")
    bench.setup(TWO, {"model": "cheap"})
    second = bench.commit()
    server.answer = failing("b-0", "b-1")
    bench.gate("record", "--accept", "<i>Half</i> the price")
    forget_the_run()
    page = Page(bench)
    assert [list(run.values())[1:] for run in page.runs] == [
        [second[:7], "cheap", "90%", "accepted", "Accepted drop: <i>Half</i> the price new model"],
        [first[:7], "m", "100%", "no baseline", ""],
    ]
    assert [figure for figure, _ in page.data["series"]["category:b"]] == ["80%", "100%"]
    assert sheets(bench)["Trend"][-1]["Accepted drop"] == "<i>Half</i> the price"


def test_a_run_of_the_first_release_is_a_whole_one(bench):
    shutil.copytree(ROOT / "tests/fixtures/released/1", ".", dirs_exist_ok=True)
    shutil.rmtree("history")
    assert "only a part" not in Page(bench, "--out", "run").text


# Pictures


def pictures_of(page, case):
    """Each picture of its first trial, or the text in its place."""
    [(_, lines), *_] = page.cases[case]["trials"]
    return [
        page.data["images"][image[0]] if image else page.data["texts"][text]
        for speaker, text, *image in lines
        if speaker == "image"
    ]


def test_a_picture_is_stored_once_and_whole_and_nothing_else_passes_for_one(bench):
    bench.setup(numbered(2, "a"))
    bench.gate("run", "--trials", 2)
    large = picture(100_000)
    others = ["data:image/svg+xml;base64,AAAA", picture() + '" onload="', "cat.png"]
    with_pictures({"a-0": [large], "a-1": [large, *others]})
    page = Page(bench)
    assert page.markup.count(large) == 1
    assert pictures_of(page, "a-1") == [large, *(f"Not shown: {text}" for text in others)]


def test_where_pictures_must_be_left_out_a_failing_case_keeps_its_own(bench, server, monkeypatch):
    monkeypatch.setattr("gate.reports.page_cases.MAX_IMAGES_MB", 1)
    bench.setup(numbered(2, "a"))
    server.answer = failing("a-1")
    bench.gate("run")
    with_pictures({"a-0": [picture(500_000), picture()], "a-1": [picture(500_001)]})
    page = Page(bench)
    left_out = "Not shown: the page holds at most 1 MB of pictures."
    assert pictures_of(page, "a-0") == [left_out, picture()]
    assert pictures_of(page, "a-1") == [picture(500_001)]
