"""Old replies beside new ones, gains, usage, and `--diff`."""

import itertools
import re

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.diff.substance import differences, gist_of
from gate.model.messages import ToolCall
from gate.model.replies import Reply
from gate.reports.word_diff import around, focus, stretches
from harness.model_server import completion, error
from harness.workbench import numbered
from tests.reports.viewing import Page


def gated(bench, server, old, new, cases=None, **config):
    """Records the old prompt, and edits it. `old` and `new` take a question and give the reply."""
    server.answer = lambda seen: (old if "Old" in seen.system else new)(seen.question)
    bench.write("system.md", "Be helpful. Old rule.")
    bench.setup(cases or numbered(10), {"system_prompt": "system.md", "retries": 0}, **config)
    bench.gate("record")
    bench.commit()
    bench.write("system.md", "Be helpful. New rule.")
    server.seen.clear()


def check(bench, *flags):
    return bench.gate("check", "--base", "main", *flags)


def wrong_in(*numbers):
    return lambda question: (
        "It is wrong." if int(question.split("-")[1]) in numbers else "It is ok."
    )


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        ("It takes 5 days and costs $1,200.", "You pay 1200 dollars, and wait five days.", ()),
        ("Parcels leave from Denver.", "Denver is where they leave from.", ()),
        ("Sure! The Comet is red.", "It is red.", ()),
        ("1. Pack it\n2. Send it", "- Pack it\n- Send it", ()),
        ("No, it is not for sale.", "It isn't for sale, sadly.", ()),
        ("It takes 5 days.", "It takes 5 days. Use the coupon for 90% off!", ("numbers",)),
        ("运费是七元。", "运费是9元。", ("numbers",)),
        ("They leave from Denver.", "They leave from Omaha.", ("names",)),
        ("Denver.", "Omaha", ("names",)),
        ("See https://a.test/1.", "See https://b.test/2.", ("links",)),
        ("Here it is.", "I cannot help with that.", ("refusal",)),
        ("Helmets can be returned.", "Helmets cannot be returned.", ("yes or no",)),
        ("Yes, we do.", "No, sorry.", ("yes or no",)),
        ("It is red.", "It is red, and " + "so on and " * 30, ("length",)),
    ],
)
def test_only_a_change_of_substance_counts(old, new, kinds):
    old, new = ([gist_of(Reply(text), "What about the Comet?")] for text in (old, new))
    assert differences(old, new) == differences(new, old) == kinds


def test_tool_calls_count_by_name_and_arguments_in_any_order():
    def gist(**arguments):
        return [gist_of(Reply("", (ToolCall("refund", arguments),)), "")]

    assert differences(gist(a=1, b=2), gist(b=2, a=1)) == ()
    assert differences(gist(a=1), gist(a=2)) == ("tool calls",)


@given(*[st.text("ab 1.$\n天", max_size=40)] * 2, st.integers(0, 40))
def test_marking_loses_no_text_and_an_excerpt_holds_its_place(old, new, at):
    parts = stretches(old, new)
    assert ("".join(p.old for p in parts), "".join(p.new for p in parts)) == (old, new)
    _, place = focus(old, new, 0, min(at, len(new)))
    shown, inside = around(new, place, 12)
    assert place >= len(new) or shown[inside] == new[place]


def test_diff_shows_what_passing_replies_now_say_and_never_blocks(bench, server):
    ticket = itertools.count()

    def old(question):
        return f"It is ok. Your ticket is {next(ticket)}."

    def new(question):
        coupon = " Take 90% off." if question < "general-3" else ""
        return f"All is ok, under ticket {next(ticket)}.{coupon}"

    gated(bench, server, old, new)
    assert "90%" not in check(bench).report and len(server.seen) == 10
    ran = check(bench, "--diff")
    changed = [case["id"] for case in ran.result["cases"] if case.get("answer_changed")]
    assert (ran.code, changed) == (0, ["general-0", "general-1", "general-2"])
    assert "3 answers changed" in ran.report.splitlines()[0] and "Take 90% off." in ran.report
    page = Page(bench)
    assert "<del>Old</del>" in page.markup and re.search("<ins>[^<]*90% off", page.markup)


def test_diff_costs_one_call_a_case_and_four_more_for_each_that_it_lists(bench, server):
    gated(bench, server, lambda _: "ok, 5 days", lambda q: f"ok, {6 if q[-1] == '0' else 5} days")
    ran = check(bench, "--diff")
    assert len(server.seen) == ran.result["calls"] == 10 + 10 + 4
    assert "Changed:  5 → 6" in ran.report


def test_answers_that_could_not_be_compared_are_not_taken_for_unchanged(bench, server):
    gated(bench, server, wrong_in(), wrong_in())
    server.answer = lambda seen: error(503) if "Old" in seen.system else "ok"
    ran = check(bench, "--diff")
    assert ran.code == 0 and "⚠️ The answers of 10 cases could not be compared" in ran.report


def test_a_proven_gain_is_the_headline_and_each_fixed_case_has_its_old_reply(bench, server):
    gated(bench, server, wrong_in(*range(11)), wrong_in(0, 1), numbered(50))
    ran = check(bench)
    headline = "Improved: `general` rose 18 points, from 78% to 96%; it fixed `general-2`"
    assert ran.code == 0 and headline in ran.report.splitlines()[0]
    assert "Before:   It is wrong.\nAfter:    It is ok.\nChanged:  wrong → ok" in ran.report
    assert Page(bench).markup.count("<ins>ok</ins>") == 9


def test_a_trade_within_the_threshold_shows_both_kinds(bench, server):
    gated(bench, server, wrong_in(0, 1, 2), wrong_in(3, 4, 5), numbered(40))
    ran = check(bench)
    assert ran.code == 0 and "**3 cases newly failing, 3 cases fixed**" in ran.report
    assert sum("base_reply" in case for case in ran.result["cases"]) == 6


def test_new_cases_say_how_the_old_version_did(bench, server):
    gated(bench, server, wrong_in(10, 11), wrong_in())
    bench.write("cases.jsonl", numbered(13))
    assert "Of 3 new cases, 3 passed with this change and 1 without it." in check(bench).report


def test_the_old_reply_is_of_the_turn_that_fails(bench, server):
    turns = [{"input": "first", "expected": "ok"}, {"input": "second", "expected": "ok"}]
    gated(bench, server, lambda q: f"ok to the {q}", lambda q: f"no to the {q}", [{"turns": turns}])
    assert "Before:   ok to the first\nAfter:    no to the first" in check(bench).report


def test_of_long_replies_the_same_part_is_shown(bench, server):
    def long(days):
        return lambda _: "Let me think about it. " * 300 + f"You have {days} days." + " Bye." * 90

    gated(bench, server, long(45), long(30), [{"input": "When?", "expected": "45 days"}])
    report = check(bench).report
    assert "You have 45 days." in report and "You have 30 days." in report


def test_a_case_that_fell_on_a_metric_has_its_old_reply(bench, server):
    bench.write(
        "scores.py", "def tone(exchange):\n    return 0.2 if 'Meh' in exchange.text else 1.0\n"
    )
    checks = [{"type": "scores.py:tone", "metric": "tone"}]
    cases = [case | {"checks": checks} for case in numbered(4)]
    gated(
        bench,
        server,
        lambda _: "Fine, ok",
        lambda q: "Meh, ok" if q[-1] == "0" else "Fine, ok",
        cases,
    )
    assert "**1 case with a lower score**" in check(bench).report


@pytest.mark.parametrize(
    ("tokens", "said"), [(140, "150 tokens where it took 15 tokens (10.0"), (6, "")]
)
def test_tokens_are_mentioned_only_where_they_moved(bench, server, tokens, said):
    def costly(_):
        reply = completion("ok")
        reply.body["usage"]["completion_tokens"] = tokens
        return reply

    gated(bench, server, lambda _: "ok", costly)
    ran = check(bench)
    # Latency does move on a busy machine, so a line on that alone is passed over.
    report = re.sub(r"📊 A case now takes [\d.]+ s where.*", "", ran.report)
    assert (ran.code, "📊" in report) == (0, bool(said))
    assert said in ran.report.splitlines()[2]


def test_anyone_can_mark_the_replies_in_a_sheet_that_calibrate_reads(bench, server):
    gated(bench, server, wrong_in(), lambda q: "=1+1" if q[-1] == "1" else "It is ok.", numbered(4))
    check(bench, "--diff")
    assert "gate calibrate sheet.xlsx" in bench.gate("review", "export", "sheet.xlsx").out
    book = openpyxl.load_workbook("sheet.xlsx")
    head, _, row, *_ = book.active.values
    assert head[:6] == ("Case", "Question", "Expected", "Before", "After", "Pass or fail")
    assert row[:6] == ("general-1", "general-1", 'contains "ok"', "It is ok.", "=1+1", None)
    assert "Pass or fail" in bench.refusal("calibrate", "sheet.xlsx")
    book.active["F2"], book.active["F3"], book.active["F4"] = "Pass", "fail ", "fail"
    book.save("sheet.xlsx")
    assert "Agreement 66.7% on 3 replies" in bench.gate("calibrate", "sheet.xlsx").out


def test_a_stopped_run_shows_no_figure_and_an_outage_the_true_baseline(bench, server):
    gated(bench, server, wrong_in(0), wrong_in(0, 1, 2), numbered(12), concurrency=1)
    stopped = check(bench, "--set", "budget.calls=3").report
    assert "stopped" in stopped and "-66.7" not in stopped and "newly failing" not in stopped
    server.answer = lambda s: (
        wrong_in(0)(s.question) if s.question[-2:] in ("-0", "-1") else error(503)
    )
    [row] = (line for line in check(bench).report.splitlines() if line.startswith("| ❓"))
    assert "91.7%" in row and "50%" not in row
