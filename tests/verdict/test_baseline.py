"""Which recorded runs today's cases are compared with."""

from fractions import Fraction
from math import log, sqrt

import pytest

from tests.verdict.scenes import Counts, bare_run, baseline, numbered, pooled, run, suite_of

ONE = suite_of(["a0"])


def one(passes, trials, prompt="old", **fields):
    return run({"a0": (passes, trials)}, prompt, **fields)


def compared_with(history, prompt="new", **rules):
    return baseline(history, ONE, prompt, **rules).marks.before["a0"][:2]


def test_an_empty_history_gives_no_baseline():
    assert baseline([], ONE) is None


def test_a_regression_is_no_baseline_unless_it_was_accepted():
    assert baseline([one(0, 5, verdict="regression")], ONE) is None
    assert compared_with([one(5, 5), one(0, 5, verdict="regression")]) == (5, 5)
    assert compared_with([one(1, 5, verdict="regression", accepted="intended")]) == (1, 5)


def test_runs_of_one_prompt_are_added_up():
    history = [one(5, 5, time=1), one(3, 5, time=2), one(1, 1, time=3)]
    assert compared_with(history) == (9, 11)
    assert baseline(history, ONE).latest.timestamp == 3


def test_runs_from_before_a_change_of_prompt_are_not_added_even_if_it_was_undone():
    assert compared_with([one(5, 5), one(4, 5, "other"), one(3, 5), one(2, 5)]) == (5, 10)


def test_a_run_that_improved_is_added_only_to_later_ones():
    assert compared_with([one(0, 5), one(5, 5, improved=True), one(4, 5)]) == (9, 10)


@pytest.mark.parametrize(("newest", "trials"), [(19, 24), (20, 20)])
def test_older_runs_are_added_until_there_are_twenty_trials(newest, trials):
    assert compared_with([one(5, 5), one(5, 5), one(newest, newest)]) == (trials, trials)


def test_the_category_with_the_fewest_trials_says_when_there_are_enough():
    history = [run(numbered(a=[(10, 10)], b=[(5, 5)]))] * 6
    assert compared_with(history) == (40, 40)


def test_a_run_in_which_nothing_passed_counts_as_one_trial():
    assert compared_with([one(0, 1)] * 25) == (0, 20)


def test_without_confirmation_only_the_last_run_counts():
    found = baseline([one(5, 5, "best"), one(4, 5), one(3, 5)], ONE, confirm=False)
    assert (found.marks.before, found.marks.peaks) == ({"a0": Counts(3, 5)}, {})


def test_an_entry_with_no_cases_is_passed_over_between_runs():
    assert compared_with([one(5, 5), bare_run(a=0.0), one(3, 5)]) == (8, 10)


# Accepted drops


def accepted(passes, prompt, name):
    return one(passes, 5, prompt, accepted="intended", id=name, era=name)


def test_nothing_from_before_an_accepted_drop_counts():
    history = [one(5, 5), accepted(1, "old", "x"), one(2, 5, era="x")]
    for prompt in ("old", "new"):
        found = baseline(history, ONE, prompt)
        assert (found.marks.before, found.marks.peaks) == ({"a0": Counts(3, 10)}, {})


def test_a_drop_accepted_on_a_branch_holds_for_its_own_prompt_despite_later_runs():
    history = [one(5, 5), accepted(1, "branch", "x"), one(4, 5)]
    assert compared_with(history, "branch") == (1, 5)
    assert compared_with(history, "another") == (9, 10)


def test_only_the_newest_acceptance_of_a_prompt_can_hold():
    history = [accepted(1, "p", "x"), accepted(2, "p", "y"), one(3, 5, "q", era="y")]
    assert compared_with(history, "p") == (3, 5)


# Entries with no cases


@pytest.mark.parametrize(
    ("stored", "exact"),
    [
        (0.35, Fraction(7, 20)),
        (1 / 3, Fraction(1, 3)),
        (0.123457, Fraction(123_457, 1_000_000)),
        (0.0, 0),
        ((0.67, 3, 2), Fraction(2, 3)),
        ((0.005, 3, 0), 0),
        ((0.66, 3, 2), Fraction(33, 50)),
        ((0.5, 3, 1.5), Fraction(1, 2)),
        ((0.5, 0, 0), Fraction(1, 2)),
    ],
)
def test_a_stored_rate_is_read_as_the_fraction_that_it_stands_for(stored, exact):
    assert baseline([bare_run(a=stored)], ONE).rates == {"a": exact}


def test_an_entry_with_no_cases_still_shows_what_vanished():
    found = baseline([bare_run(c=1.0, b=0.5, a=None)], ONE)
    assert (found.rates, found.marks.before) == ({"b": Fraction(1, 2), "c": 1}, {})
    assert (found.vanished, found.latest.suite) == (("b", "c"), None)


def test_a_baseline_lists_the_edits_since_the_last_run():
    now = suite_of(["a0", "a1", "a3"], a0="reworded")
    edits = baseline([numbered(a=[(5, 5)]), numbered(a=[(5, 5)] * 3)], now).edits
    assert (edits.edited, edits.added, edits.removed) == (("a0",), ("a3",), ("a2",))


# Adding up


@pytest.mark.parametrize("shared", [True, False], ids=["one suite", "a suite each"])
def test_each_case_is_added_up_over_the_runs_without_its_errors(shared):
    first = numbered(a=[(5, 5), (5, 5), (2, 4, 1), (0, 0, 5)], b=[(3, 3), (1, 3)])
    second = numbered(a=[(2, 2), (1, 2), (2, 2), (0, 0, 2)], b=[(1, 1), (1, 1)])
    suite = suite_of(first)
    runs = [run(cases, suite=suite if shared else None) for cases in (first, second)]
    assert pooled(runs, suite) == numbered(a=[(7, 7), (6, 7), (4, 6)], b=[(4, 4), (2, 4)])


def test_a_case_is_added_up_across_renames_and_moves_but_not_across_edits():
    runs = [
        run({"a0": (1, 2)}, suite=suite_of(["a0"], a0="first wording")),
        bare_run(a=1.0),
        run({"b7": (3, 3), "a5": (9, 9)}, suite=suite_of(["b7", "a5"], b7="a0")),
        run({"a8": (1, 4)}, suite=suite_of(["a8"], a8="a0")),
        one(5, 5),
    ]
    assert pooled(runs, ONE) == {"a0": Counts(9, 12)}


# The best earlier level


def test_the_peak_is_the_best_earlier_level_wherever_it_lies():
    levels = [[(0, 5), (5, 5), (5, 5)], [(5, 5)] * 3, [(5, 5), (0, 5), (5, 5)], [(0, 5)] * 3]
    history = [run(numbered(a=each), f"v{n}", time=n) for n, each in enumerate(levels)]
    peak = baseline(history, history[0].suite).marks.peaks["a"]
    assert peak.samples == numbered(a=levels[1])
    assert (peak.rivals, peak.luck) == (3, 0)


def test_of_equally_good_levels_the_peak_is_the_newest():
    history = [one(5, 5, "p", time=1), one(5, 5, "q", time=2), one(5, 5, "q", time=3), one(0, 5)]
    peak = baseline(history, ONE).marks.peaks["a"]
    assert peak.samples == {"a0": Counts(10, 10)}


def test_a_level_no_better_than_the_current_one_is_no_peak():
    assert baseline([one(0, 5, "p"), one(5, 5, "q"), one(5, 5)], ONE).marks.peaks == {}


def test_the_luck_of_a_peak_grows_with_the_number_of_levels():
    peak = baseline([one(0, 5, "p"), one(9, 10, "q"), one(0, 5)], ONE).marks.peaks["a"]
    # The standard error of 9 in 10 is sqrt(0.9 * 0.1 / 9).
    assert float(peak.luck) == pytest.approx(sqrt(2 * log(3)) * 0.1)


def test_a_lead_that_luck_explains_is_no_peak():
    assert baseline([one(9, 10, "p"), one(8, 10)], ONE).marks.peaks == {}


def test_a_peak_holds_only_its_own_categorys_cases_that_the_current_level_measured():
    best = numbered(a=[(5, 5), (5, 5)], b=[(5, 5)])
    peaks = baseline(
        [best, numbered(a=[(0, 5), (0, 0, 5)], b=[(5, 5)])], suite_of(best)
    ).marks.peaks
    assert {name: peak.samples for name, peak in peaks.items()} == {"a": {"a0": Counts(5, 5)}}


def large_history(levels, size):
    """All levels but the current one had ten more cases. Level 1 has the best stored rate, thanks
    to those, and level 2 is the best on the rest. Level 0 lacks the category."""
    suite = suite_of(numbered(a=[(0, 1)] * (size + 10)))

    def level(time, passing):
        cases = {case: (int(n in passing), 1) for n, case in enumerate(suite)}
        return run(cases, f"v{time}", time=time, suite=suite)

    current = run(numbered(a=[(0, 1)] * size))
    history = [run(numbered(b=[(1, 1)])), level(1, range(size - 1, size + 10)), level(2, range(2))]
    return [*history, *[level(3, ()), level(4, ())] * (levels // 2 - 2), level(5, ()), current]


@pytest.mark.parametrize(("size", "passing"), [(250, ["a0", "a1"]), (251, ["a250"])])
def test_past_ten_thousand_cases_in_all_the_peak_is_picked_by_its_stored_rate(size, passing):
    history = large_history(40, size)
    peak = baseline(history, history[-1].suite).marks.peaks["a"]
    assert ([i for i, each in peak.samples.items() if each.passes], peak.rivals) == (passing, 40)


def test_in_a_large_history_each_version_of_the_suite_puts_up_its_best_level():
    history = large_history(40, 251)
    history[0] = run(numbered(a=[(1, 1)] * 3 + [(0, 1)] * 248), "first", time=0)
    assert baseline(history, history[-1].suite).marks.peaks["a"].samples["a2"] == (1, 1, 0)


@pytest.mark.parametrize(
    ("then", "since", "traded"), [(0, 5, None), (0, 4, Fraction(4, 5)), (0, 0, 0), (5, 0, 0)]
)
def test_what_a_case_gained_still_offsets_a_fall_after_it_is_edited_or_removed(then, since, traded):
    def level(*results):
        return numbered(a=[(each, 5) for each in results], b=[(0, 5) if results[0] else (5, 5)])

    history = [level(5, then), level(0, then), level(0, since)]
    edited = suite_of(history[0], a1="edited")
    for later, suite in (
        ([], edited),
        ([run(level(0, 5), "last", suite=edited)], edited),
        ([level(0)], suite_of(level(0))),
    ):
        peak = baseline(history + later, suite).marks.peaks.get("a")
        assert (peak and peak.traded) == traded


@pytest.mark.parametrize(
    ("first", "since", "traded"), [(0, 5, None), (0, 4, Fraction(4, 5)), (5, 5, 0), (5, 0, 0)]
)
def test_what_a_newer_case_gained_offsets_a_fall_but_adding_it_does_not(first, since, traded):
    history = [
        run(numbered(a=[(each, 5) for each in results]), f"prompt {n}")
        for n, results in enumerate([[5], [5, first], [0, since]])
    ]
    peak = baseline(history, history[-1].suite).marks.peaks.get("a")
    assert (peak and peak.traded) == traded
