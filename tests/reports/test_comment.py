"""The comment: short however much broke, and in step with result.json."""

import re

import pytest

from gate.model.text import percent
from harness.model_server import error
from harness.workbench import numbered
from tests.action.shop import PROMPT, add_gate, obeying


def test_it_stays_under_100_lines_with_every_part_at_its_longest(bench, server):
    scored = {
        "checks": [{"type": "contains", "expected": "ok", "metric": f"m{n}"} for n in range(9)]
    }
    cases = [case | scored for n in range(14) for case in numbered(2, f"c{n}")]
    rules = "".join(f"Rule {n} holds.\n" for n in range(40))
    server.answer = lambda seen: "no\n" * 300 if seen.question[:2] in seen.system.split() else "ok"
    bench.write("system.md", rules)
    metrics = {f"m{n}": {"max_drop": 0.01} for n in range(9)}
    bench.setup(cases, PROMPT, metrics=metrics, baseline_trials=5, confirm_trials=10)
    bench.gate("record")
    bench.commit()
    bench.setup(cases[1:] + numbered(1, "new"), PROMPT, metrics=metrics, threshold=0.5)
    harms = {
        "Rule 1 holds": "Fail c0 c1 now",
        "Rule 20 holds": "Fail c2 c3 too",
        "Rule 38": "c4 c5",
    }
    bench.write("system.md", re.sub("|".join(harms), lambda found: harms[found[0]], rules))
    bench.gate("explain", "--base", "main", "--calls", 3000)
    report = bench.read().report
    assert len(report.splitlines()) < 97
    assert len(re.findall("(?m)^```", report)) % 2 == 0
    for part in ("| ❌ `c", "The cause is", "Before:   ok", "edits `threshold`", "**Next:** "):
        assert part in report
    assert report.count("**Next:**") == 1


def test_newly_failing_is_what_the_result_calls_broken(bench):
    def recorded(*replies):
        rows = [(f"general-{n}", text) for n, own in enumerate(replies) for text in own]
        bench.write("replies.jsonl", [{"id": i, "output": "ok" * (t == "1")} for i, t in rows])

    recorded("11111", "11111", "11110", "11000")
    bench.setup(numbered(4), {"type": "replay", "path": "replies.jsonl"})
    bench.gate("record")
    recorded("0", "0000000001", "0101010101", "0")
    ran = bench.gate("check", "--trials", 10)
    assert [case["change"] for case in ran.result["cases"]] == ["broken"] * 2 + ["flaky"] * 2
    assert "2 cases are newly failing, and 2 more got worse." in ran.report
    assert "**2 cases newly failing, 2 cases flaky and worse**" in ran.report
    assert "2 cases newly failing:" in ran.out


@pytest.mark.parametrize("down", [range(10), range(1, 10)])
def test_an_outage_is_an_error_in_the_row_and_a_gap_in_the_trend(bench, server, down):
    add_gate(bench, server)
    for _ in range(3):
        bench.gate("record")
    lost = [f"math-{n}" for n in down]
    server.answer = lambda s: error(503, "overloaded") if s.question in lost else obeying()(s)
    ran = bench.gate("check")
    [row] = (line for line in ran.report.splitlines() if line.startswith("| ❓ `math`"))
    assert [cell.strip() for cell in row.split("|")[4:7]] == ["error", "–", "███·"]
    assert "overloaded" in ran.report
    assert re.search(r"math +inconclusive .* error ", ran.out)


def test_the_commands_of_a_second_product_name_its_config(bench, server):
    add_gate(bench, server)
    bench.write("other.yml", (bench.folder / "gate.yml").read_text())
    bench.gate("record")
    bench.commit()
    bench.write("system.md", "math-1")
    report = bench.gate("check", "--config", "other.yml", "--base", "main").report
    assert "`gate explain --config other.yml --base main`" in report
    assert "`gate record --accept 'the reason' --config other.yml --base main`" in report


def test_only_all_is_100_percent_and_only_none_is_0():
    shares = [0, 0.0004, 0.5, 0.9996, 1]
    assert [percent(share) for share in shares] == ["0%", "0.1%", "50%", "99.9%", "100%"]
