import json
import random
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
import yaml
from junitparser import JUnitXml

from gate.model.counts import Counts
from gate.model.snapshots import Stamp, snapshot_of
from gate.project.project import load_project
from gate.verdict.trends import advice_for
from harness.model_server import error
from harness.workbench import failing, numbered
from perf.worlds import make_rates, make_suite, write_history
from tests.reports.viewing import Page

HOSTILE = '=1+1</script><img src=x onerror="alert(1)"> ]]> \x00\x1b[31m \uffff' + "😀" * 40_000


def with_history(bench, rates_by_run, cases=None, trials=5):
    """Each item maps a case's id to its chance of passing, which otherwise is 1."""
    bench.setup(cases or numbered(10))
    project = load_project(Path("gate.yml"), {})
    runs = [("m", dict.fromkeys(project.suite, 1) | rates) for rates in rates_by_run]
    write_history(project, runs, trials)


def test_warns_of_a_decline_a_perfect_category_and_a_hopeless_case(bench, server):
    slipping = [{f"a-{n}": 0 for n in range(1 + run // 2)} for run in range(11)]
    with_history(bench, slipping, numbered(200, "a") + numbered(3, "easy"))
    server.answer = failing(*slipping[-1])
    ran = bench.gate("check")
    assert ran.verdict == "pass"
    assert "⚠️ `a` is in a sustained decline" in ran.report
    perfect, hopeless = ran.result["advice"]
    assert "`easy` scored 100% in each of the last 12 runs" in perfect
    assert (
        "1 case never passed in the last 12 runs, and so can show no regression: `a-0`" in hopeless
    )
    assert all(text.replace("`", "") in Page(bench).text for text in (perfect, hopeless))
    assert "████████████" in ran.report and "████████████" in ran.out


def test_noise_alone_is_seldom_called_a_decline():
    suite, warned = make_suite(25), 0
    for seed in range(100):
        rates = make_rates(suite, rng := random.Random(seed))
        draws = ({i: Counts(rng.random() < rates[i], 1) for i in suite} for _ in range(12))
        runs = [snapshot_of(Stamp(), suite, counts) for counts in draws]
        warned += any(note.warning for note in advice_for(runs, suite))
    assert warned <= 2


@pytest.fixture
def regressed(bench, server):
    with_history(bench, [{}] * 3, numbered(40, "<b>=a") + numbered(2, "b"))
    replies = {f"<b>=a-{n}": HOSTILE for n in range(5)} | {"<b>=a-9": error(503)}
    server.answer = lambda seen: replies.get(seen.question, "ok")
    assert bench.gate("check", "--set", "confirm=false").code == 1
    return bench


def test_a_junit_parser_reads_the_xml(regressed):
    assert regressed.gate("report", "--format", "junit", "--output", "out/j.xml").code == 0
    suites = JUnitXml.fromfile("out/j.xml")
    assert (suites.tests, suites.failures, suites.errors) == (42, 5, 1)
    first = next(iter(next(iter(suites))))
    assert (first.classname, first.name) == ("<b>=a", "<b>=a-0")
    assert "</script>" in first.result[0].text


def test_text_stays_text_in_the_workbook(regressed):
    assert regressed.gate("report", "--output", "r.xlsx").code == 0
    book = openpyxl.load_workbook("r.xlsx")
    assert [len(book[name]._charts) for name in ("Summary", "Cases", "Trend")] == [1, 0, 1]
    assert not [c for sheet in book for row in sheet.rows for c in row if c.data_type == "f"]
    reply = book["Cases"]["H2"].value
    assert reply.startswith("=1+1</script>") and len(reply.encode("utf-16-le")) <= 2 * 32_767
    assert [cell.value for cell in book["Trend"]["B"]] == ["<b>=a", 1, 1, 1, pytest.approx(34 / 39)]


def test_the_images_are_well_formed_and_markdown_is_the_comment(regressed):
    comment = regressed.read().report
    for form, name, text in (("svg", "trend.svg", "<b>=a"), ("badge", "badge.svg", "regression")):
        regressed.gate("report", "--format", form)
        assert text in list(ElementTree.parse(f".gate/last/{name}").getroot().itertext())
    regressed.gate("report", "--output", "again.md")
    assert Path("again.md").read_text() == comment


def test_a_missing_run_or_an_empty_history_gets_a_helpful_line(bench):
    bench.setup(numbered(2))
    assert "Run `gate record` first" in bench.refusal("report")
    bench.gate("run")
    assert "no trend yet" in bench.gate("report").out
    bench.gate("record", "--out", "elsewhere")
    assert "No run is saved here" in bench.gate("report", "--out", "empty").out
    assert "Run `gate check`" in bench.refusal("report", "--out", "empty", "--format", "junit")


@pytest.mark.parametrize("form", ["html", "xlsx", "svg", "badge"])
def test_a_history_of_rates_alone_is_drawn(bench, form):
    runs = [{"timestamp": n, "results": {"math": {"pass_rate": 1 - n / 50}}} for n in range(6)]
    bench.write("old.json", runs)
    bench.setup(numbered(1), history="old.json")
    ran = bench.gate("report", "--format", form)
    assert (ran.code, "`math` is in a sustained decline, from 98% to 90%" in ran.out) == (0, True)


def test_a_failed_turn_becomes_a_case_with_its_conversation_frozen(bench, server):
    turns = [{"input": "Hello", "expected": "ok"}, {"input": "Price?", "expected": "1.10"}]
    bench.write(
        "cases.yaml",
        "cases:\n" + "  " + yaml.safe_dump([{"id": "chat", "turns": turns}]).replace("\n", "\n  "),
    )
    bench.setup(
        None, {"system_prompt": "Be brief.", "prompt": "Q: {{ input }}"}, suite="cases.yaml"
    )
    bench.gate("run")
    asked = server.seen[-1].body["messages"]
    assert "cases.yaml:" in bench.gate("add", "chat", "--id", "price").out
    ran = bench.gate("run", "--category", "regressions")
    assert (server.seen[-1].body["messages"], ran.case("price")["expected"]) == (
        asked,
        "contains `1.10`",
    )
    assert "1 faulty reply fails" in bench.gate("validate").out
    assert "already has" in bench.refusal("add", "price", "--id", "chat")


def test_a_logged_conversation_becomes_a_case(bench, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "very-secret-token")
    bench.setup(numbered(1), {"system_prompt": "Today's."})
    said = [("system", "Old."), ("user", "Is very-secret-token 010?"), ("assistant", "no idea")]
    bench.write("log.json", {"messages": [{"role": r, "content": text} for r, text in said]})
    assert "--expected" in bench.refusal("add", "log.json")
    assert "not caught" in bench.refusal("add", "log.json", "--expected", "idea")
    bench.gate("add", "log.json", "--expected", "010")
    [_, added] = map(json.loads, Path("cases.jsonl").read_text().splitlines())
    assert (added["input"], added["expected"], added["faulty"]) == (
        "Is [redacted] 010?",
        "010",
        ["no idea"],
    )
