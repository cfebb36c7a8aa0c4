"""Metrics from the command line and the action, with real git."""

import json
from xml.etree import ElementTree

import openpyxl
import pytest

from harness.model_server import error
from harness.workbench import git

PROMPT = {"system_prompt": "system.md"}
GRADER = "def rate(exchange):\n    return float(exchange.text)\n"
RATE = {"type": "grader.py:rate", "metric": "quality"}
GATED = {"quality": {"max_drop": 0.05}}
ON_MAIN = ("--base", "main")


def cases(*checks, count=6):
    return [{"id": f"c{n}", "input": f"c{n}", "checks": list(checks)} for n in range(count)]


def headline(ran):
    return ran.report.partition("\n")[0]


def metric(ran):
    return ran.result["metrics"]["quality"]


@pytest.fixture
def recorded(bench, server):
    """The target answers with its prompt, which is the score that it gets."""
    server.answer = lambda seen: seen.system
    bench.write("system.md", "0.9")
    bench.write("grader.py", GRADER)
    bench.setup(cases(RATE, "not-refusal"), PROMPT, metrics=GATED, drift_blocks=False)
    assert bench.gate("record").code == 0
    bench.commit()
    return bench


def test_a_drop_blocks_and_every_report_says_so(recorded):
    recorded.write("system.md", "0.8")
    ran = recorded.gate("check", *ON_MAIN)
    finding = "the metric `quality` dropped 0.10, from 0.90 to 0.80"
    assert (ran.code, ran.verdict, metric(ran)["status"]) == (1, "regression", "regression")
    assert (ran.result["calls"], metric(ran)["base_mean"]) == (120, pytest.approx(0.9))
    assert headline(ran) == f"### ❌ `project` · Regression: {finding}"
    assert finding in ran.out.splitlines()[-1]
    assert all("Fell most" in text for text in (ran.out, ran.report))
    for form in ("html", "svg", "junit", "xlsx"):
        assert recorded.gate("report", "--format", form).code == 0
    out = recorded.folder / ".gate/last"
    assert 'aria-label="quality: now 0.80"' in (out / "report.html").read_text()
    assert 'class="regressed"' in (out / "trend.svg").read_text()
    assert ElementTree.parse(out / "junit.xml").getroot().get("failures") == "1"
    book = openpyxl.load_workbook(out / "report.xlsx")
    assert [cell.value for cell in book["Metric trend"]["B"]] == [
        "quality",
        0.9,
        pytest.approx(0.8),
    ]
    assert book["Metrics"]["E2"].value == "regression"


def test_a_drop_of_exactly_max_drop_passes_but_two_do_not_add_up(recorded):
    ran = recorded.gate("check", *ON_MAIN)
    assert (ran.result["calls"], headline(ran)[-16:]) == (6, "; `quality` 0.90")
    recorded.write("system.md", "0.85")
    assert recorded.gate("record").verdict == "pass"
    recorded.commit()
    recorded.write("system.md", "0.81")
    ran = recorded.gate("check", *ON_MAIN)
    assert ran.code == 1
    assert "has slipped 0.09 in small steps from its best, 0.90" in headline(ran)


RENAMED = RATE | {"metric": "other"}
PLAIN = "grader.py:rate"
EASY = {"type": "not-refusal", "metric": "quality"}
ESCAPES = {
    "looser": (cases(RATE, "not-refusal"), {"quality": {"max_drop": 0.5}}),
    "deleted": (cases(PLAIN, "not-refusal"), {}),
    "renamed": (cases(RENAMED, "not-refusal"), {"other": {"max_drop": 0.05}}),
    "in part": (cases(RATE, "not-refusal")[:1] + cases(PLAIN, "not-refusal")[1:], GATED),
    "moved": (cases(PLAIN, EASY), GATED),
    "diluted": (cases(RATE, EASY), GATED),
    "edited": (cases(RATE), GATED),
}


@pytest.mark.parametrize("escape", ESCAPES)
def test_no_edit_to_the_metric_hides_a_drop_until_it_is_accepted(recorded, escape):
    git(recorded.folder, "checkout", "-b", "work")
    suite, limits = ESCAPES[escape]
    recorded.write("system.md", "0.6")
    recorded.setup(suite, PROMPT, metrics=limits)
    ran = recorded.gate("check", *ON_MAIN)
    assert (ran.code, metric(ran)["status"]) == (1, "regression")
    assert recorded.gate("record", "--accept", "cheaper", *ON_MAIN).code == 0
    recorded.commit()
    assert recorded.gate("check", *ON_MAIN).verdict == "pass"
    assert recorded.gate("record").verdict == "pass"


def test_an_acceptance_covers_its_own_size_and_no_more(recorded, server):
    git(recorded.folder, "checkout", "-b", "work")
    recorded.write("system.md", "0.7")
    recorded.gate("record", "--accept", "cheaper", *ON_MAIN)
    assert "(`quality` 0.90 → 0.70)" in recorded.gate("check", *ON_MAIN).report
    server.answer = lambda seen: seen.system.replace("0.7", "0.6")
    ran = recorded.gate("check", *ON_MAIN)
    assert (ran.code, headline(ran)[-17:]) == (1, "from 0.70 to 0.60")


def test_a_stricter_grader_alone_passes(recorded):
    recorded.write("grader.py", GRADER.replace("text)", "text) / 2"))
    assert recorded.gate("check", *ON_MAIN).verdict == "pass"
    recorded.write("system.md", "0.90")
    ran = recorded.gate("check", *ON_MAIN)
    assert (ran.verdict, metric(ran)["baseline_mean"], ran.result["calls"]) == ("pass", 0.45, 18)


def test_drift_passes_a_change_but_not_a_plain_check(recorded, server):
    server.answer = lambda _: "0.7"
    assert recorded.gate("check").code == 1
    recorded.write("system.md", "Reworded")
    ran = recorded.gate("record", *ON_MAIN)
    assert (ran.code, ran.verdict, len(recorded.records())) == (0, "suspect", 1)
    assert "Model drift: the metric `quality`" in headline(ran)


def test_an_outage_is_never_green(recorded, server):
    server.answer = lambda seen: error(500) if seen.question == "c0" else "0.9"
    ran = recorded.gate("check", *ON_MAIN)
    assert (ran.code, metric(ran)["status"]) == (3, "inconclusive")


def test_a_new_metric_says_so_and_gets_a_full_baseline(recorded):
    limits = GATED | {"polite": {"max_drop": 0}}
    recorded.setup(cases(RATE, EASY | {"metric": "polite"}), PROMPT, metrics=limits)
    ran = recorded.gate("record")
    assert (ran.verdict, ran.result["edits"]["edited"]) == ("pass", [])
    assert "`polite` 1.00 with no baseline" in headline(ran)
    latest = max(recorded.records(), key=lambda run: run["timestamp"])
    assert (latest["schema"], latest["scores"]["polite"]["c0"]) == (1, [5, 1, 0, [1]])


def test_trials_that_were_saved_without_the_metric_are_not_resumed(recorded):
    recorded.setup(cases(PLAIN, "not-refusal"), PROMPT)
    recorded.gate("run")
    recorded.setup(cases(RATE, "not-refusal"), PROMPT, metrics=GATED)
    assert metric(recorded.gate("run", "--resume"))["mean"] == pytest.approx(0.9)


def test_shards_are_merged_into_one_mean(recorded):
    recorded.write("system.md", "0.8")
    for n in (1, 2):
        assert recorded.gate("check", "--shard", f"{n}/2", "--out", f".gate/{n}").code == 0
    ran = recorded.gate("merge", ".gate/1", ".gate/2")
    assert (ran.code, metric(ran)["compared"]) == (1, 6)


def test_a_misspelt_name_an_empty_rule_and_damaged_scores_are_refused(recorded):
    recorded.setup(None, PROMPT, metrics={"qualty": {"floor": 0.5}})
    for command in ("check", "run", "validate"):
        assert "Did you mean `quality`?" in recorded.refusal(command)
    recorded.setup(None, PROMPT, metrics={"quality": {}})
    assert "Give `max_drop`, `floor` or both" in recorded.refusal()
    recorded.setup(None, PROMPT, metrics=GATED)
    [file] = recorded.folder.glob("history/*.json")
    file.write_text(file.read_text().replace("[5, 0.9", "[5, 9"))
    assert "is not a readable history" in recorded.refusal("check")


def test_a_metrics_name_stays_text(bench, server):
    name = "=1+1 <img src=x> | `a`"
    server.answer = lambda _: "0.5"
    bench.write("grader.py", GRADER)
    bench.setup(cases(RATE | {"metric": name}), metrics={name: {"floor": 0.8}})
    ran = bench.gate("check")
    assert (ran.code, "`` =1+1 <img src=x> \\| `a` ``" in ran.report) == (1, True)
    for form, file in (("html", "report.html"), ("svg", "trend.svg")):
        bench.gate("report", "--format", form)
        assert "<img" not in (bench.folder / ".gate/last" / file).read_text()


def test_the_action_names_the_metric_and_an_accepted_removal_can_be_merged(recorded, hosted):
    hosted.start_branch()
    recorded.write("system.md", "0.8")
    ran = hosted.run(hosted.pull_request(1))
    assert (ran.code, json.loads(ran.job.outputs["regressions"])) == (1, ["quality"])
    recorded.setup(cases(PLAIN, "not-refusal"), PROMPT)
    assert hosted.run(hosted.pull_request(1)).code == 1
    assert recorded.gate("record", "--accept", "unused", "--base", "origin/main").code == 0
    assert hosted.run(hosted.pull_request(1)).verdict == "pass"
    assert hosted.run(hosted.push_to_main()).verdict == "pass"
