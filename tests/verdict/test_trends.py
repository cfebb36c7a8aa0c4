"""What many runs say about a category or a case."""

from math import sqrt

import pytest

from gate.model.result import CaseResult
from gate.verdict.trends import course_of, is_declining, last_cases, target_changes
from tests.verdict.scenes import (
    Counts,
    advice,
    bare_run,
    course,
    numbered,
    policy,
    run,
    suite_of,
    timeline,
)

P, F, UNTRIED = (1, 1), (0, 1), (0, 0)


# The timeline


def test_an_empty_history_has_an_empty_timeline():
    found = timeline([])
    assert (found.runs, found.categories, found.cases, target_changes([])) == ([], {}, {}, [])


def test_a_timeline_follows_todays_cases_through_renames_but_not_through_edits():
    runs = [
        bare_run(a=0.5),
        run({"a7": (1, 2), "a1": P, "a8": P}, suite=suite_of(["a7", "a1", "a8"], a7="a0", a1="x")),
        run(numbered(a=[(3, 3), F])),
    ]
    found = timeline(runs)
    assert found.runs == runs
    assert found.cases == {
        "a0": [Counts(), Counts(1, 2), Counts(3, 3)],
        "a1": [Counts(), Counts(), Counts(0, 1)],
    }


def test_a_timeline_has_a_rate_for_each_category_in_each_run_with_todays_first():
    found = timeline([numbered(a=[P, F]), bare_run(a=0.25, b=0.75), numbered(b=[P])])
    rates = [(name, [point.rate for point in each]) for name, each in found.categories.items()]
    assert rates == [("b", [None, 0.75, 1]), ("a", [0.5, 0.25, None])]
    assert [point.margin for point in found.categories["b"]] == [None, None, pytest.approx(0.98)]


def test_a_timeline_that_ends_with_no_cases_has_rates_only():
    found = timeline([numbered(a=[P]), bare_run(a=0.5)])
    assert (found.cases, [point.rate for point in found.categories["a"]]) == ({}, [1, 0.5])


def test_a_points_margin_takes_each_cases_variance_from_all_the_runs():
    points = timeline([numbered(a=[P]), numbered(a=[(7, 7)])]).categories["a"]
    variance = 9 / 10 * 1 / 10 * 8 / 7
    expected = [1.96 * sqrt(variance), 1.96 * sqrt(variance / 7)]
    assert [point.margin for point in points] == pytest.approx(expected)


def test_a_timeline_marks_where_the_prompt_or_the_model_is_known_to_have_changed():
    stamps = [("p", "m"), ("p", "m"), ("q", "m"), ("r", "n"), ("", "n"), ("s", "n")]
    runs = [run(numbered(a=[P]), prompt, model=model) for prompt, model in stamps]
    assert target_changes(runs) == ["", "", "prompt", "model", "", ""]


# The course of one case


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ([], "not run"),
        ([P, UNTRIED], "not run"),
        ([P, (0, 0, 2)], "error"),
        ([P, (1, 1, 1)], "error"),
        ([F, P], "passing"),
        ([(1, 2)], "flaky"),
        ([F], "failing"),
        ([P, F], "failing"),
        ([F, F], "never passing"),
    ],
)
def test_a_case_that_is_no_news_is_named_by_its_last_run(series, expected):
    assert course(series) == expected


@pytest.mark.parametrize("change", ["broken", "fixed", "flaky", "quarantined"])
def test_what_the_verdict_found_of_a_case_comes_first(change):
    found = course_of([Counts(5, 5), Counts(0, 9, 1)], change)
    assert found == change.replace("broken", "newly failing")


def test_a_course_looks_back_over_twelve_runs_that_measured_the_case():
    assert course([P] + [UNTRIED, F] * 11) == "failing"
    assert course([P] + [F] * 12) == "never passing"


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ([], False),
        ([(0, 200)], False),
        ([(5, 5), (2, 10)], True),  # a chance of 0.007
        ([(5, 5), (3, 10)], False),  # 0.019
        ([P, (1, 199)], True),  # exactly 0.01
        ([(5, 5), (5, 5), (2, 5), (1, 5)], True),
        ([(5, 5), UNTRIED, UNTRIED, UNTRIED, (0, 5)], True),
        ([(0, 5), (5, 5)], False),
    ],
)
def test_a_case_declines_if_the_later_half_of_its_runs_is_provably_worse(series, expected):
    assert is_declining([Counts(*each) for each in series]) == expected


# The cases of a recorded run


def changes(history, **rules):
    return {case.id: case.change for case in last_cases(history, policy(**rules)) if case.change}


def test_a_recorded_runs_cases_are_compared_with_its_baseline_and_not_with_the_run_before():
    good, bad = numbered(a=[(5, 5), (0, 5), (3, 5)]), numbered(a=[(0, 5), (5, 5), (2, 5)])
    history = [run(good), *[run(bad, verdict="regression")] * 2]
    assert changes(history) == {"a0": "broken", "a1": "fixed", "a2": "flaky"}
    assert changes(history, quarantine=("a0",))["a0"] == "quarantined"
    assert changes([run(good), run(bad, "new"), run(bad, "new")]) == {"a2": "flaky"}


def test_a_recorded_case_has_both_its_counts_and_is_fragile_if_a_probe_flipped_it():
    history = [run(numbered(a=[(4, 5)])), run(numbered(a=[(1, 3, 2), P]), probes=(("a1",),))]
    assert last_cases(history, policy()) == [
        CaseResult("a0", "a", 3, 1, 2, baseline_trials=5, baseline_passes=4, change="flaky"),
        CaseResult("a1", "a", 1, 1, 0, fragile=True),
    ]


def test_a_run_that_other_graders_counted_is_not_compared():
    assert changes([run(numbered(a=[P])), run(numbered(a=[F]), regraded=True)]) == {}


def test_a_run_that_was_recorded_beside_another_is_not_compared_with_it():
    child = {"parents": ("root",), "generation": 2}
    root = run(numbered(a=[(0, 5)]), id="root", generation=1)
    fixed = run(numbered(a=[(5, 5)]), "one", id="one", **child)
    assert changes([root, fixed, run(numbered(a=[(0, 5)]), "two", id="two", **child)]) == {}


def test_a_first_run_or_one_with_no_cases_has_nothing_to_be_compared_with():
    assert changes([run(numbered(a=[F]))]) == {}
    assert last_cases([run(numbered(a=[P])), bare_run(a=0.5)], policy()) == []


# Advice


def warnings(history, suite=None):
    return [text for text, warning in advice(history, suite) if warning]


def decline(start, end, name="a"):
    fall = f"from {start}% to {end}%"
    return f"`{name}` is in a sustained decline, {fall}. `gate report` shows its cases."


def failing(*broken, size=10):
    """A run for each number of broken cases."""
    return [numbered(a=[F] * number + [P] * (size - number)) for number in broken]


def test_advice_needs_five_runs():
    assert advice([numbered(a=[P], b=[F])] * 4) == []


@pytest.mark.parametrize(("runs", "span"), [(5, 5), (13, 12)])
def test_categories_that_always_score_full_marks_are_pointed_out(runs, span):
    text = (
        f"`a`, `b` scored 100% in each of the last {span} runs. Add harder cases, or make sure "
        "that the checks can fail."
    )
    assert advice([numbered(a=[P], b=[P], c=[(1, 2)])] * runs) == [(text, False)]


@pytest.mark.parametrize("first", [numbered(a=[F]), numbered(b=[P])], ids=["failed", "absent"])
def test_one_run_short_of_full_marks_is_enough_to_say_nothing(first):
    assert advice([first] + [numbered(a=[P])] * 11) == []


def test_cases_that_never_passed_in_five_trials_are_pointed_out():
    history = [numbered(a=[F, F, P, UNTRIED])] + [numbered(a=[F, F, F, F])] * 4
    text = (
        "2 cases never passed in the last 5 runs, and so can show no regression: `a0`, `a1`. "
        "Fix the target or the case."
    )
    assert advice(history) == [(text, False)]


def test_a_case_that_only_the_newest_run_has_can_be_seen_never_to_pass():
    [(text, _)] = advice([numbered(a=[(1, 2)])] * 5 + [numbered(a=[(1, 2), (0, 5)])])
    assert text.startswith("1 case never passed in the last 6 runs")


def test_a_category_that_the_newest_run_renamed_is_warned_of_under_its_new_name():
    *history, last = failing(0, 0, 1, 1, 3, 3)
    moved = suite_of(last, **{case: ("b", case) for case in last})
    assert warnings([*history, run(last, suite=moved)]) == [decline(100, 70, "b")]


def test_three_steady_cases_lost_over_the_thirds_of_the_runs_are_a_decline():
    assert warnings(failing(0, 0, 1, 1, 3, 3)) == [decline(100, 70)]
    assert warnings(failing(0, 0, 1, 1, 2, 2)) == []


def test_a_decline_can_end_at_zero():
    assert warnings(failing(0, 5, 5, 10, 10)) == [decline(100, 0)]


@pytest.mark.parametrize(("middle", "warns"), [(2, False), (3, True), (5, True), (6, False)])
def test_each_step_of_a_decline_is_over_a_quarter_of_it(middle, warns):
    found = warnings(failing(0, 0, middle, middle, 8, 8, size=16))
    assert found == ([decline(100, 50)] if warns else [])


def test_a_level_or_rising_rate_is_no_decline():
    assert warnings(failing(3, 3, 3, 3, 3, 3)) == []
    assert warnings(failing(6, 6, 3, 3, 0, 0)) == []


@pytest.mark.parametrize("noisy", [[F, F, F, F, P, P], [P, F, P, F, P, F]], ids=["gain", "flaky"])
def test_with_any_sign_of_noise_a_few_lost_cases_are_no_decline(noisy):
    # Alone, these three lost cases are a decline, though their chance is 1 in 216.
    runs = zip(failing(0, 0, 1, 1, 3, 3), noisy, strict=True)
    assert warnings([cases | {"a99": result} for cases, result in runs]) == []


@pytest.mark.parametrize(("last", "found"), [(4, [decline(90, 40)]), (5, [])])
def test_a_noisy_decline_must_be_proven(last, found):
    # After 18 of 20, the chance of 8 of 20 is 0.001 and that of 10 of 20 is 0.007.
    history = [numbered(a=[(passes, 10)]) for passes in (9, 9, 7, 7, last, last)]
    assert warnings(history) == found


@pytest.mark.parametrize(("trials", "found"), [(250, [decline(100, 0)]), (249, [])])
def test_a_chance_of_exactly_one_in_five_hundred_proves_a_decline(trials, found):
    history = [numbered(a=[result]) for result in (P, P, F, (0, 249), (0, trials))]
    assert warnings(history) == found


def test_a_decline_is_looked_for_only_since_the_last_accepted_drop():
    def accepting(position):
        history = failing(0, 0, 0, 2, 2, 4, 4)
        history[position] = run(history[position], accepted="intended")
        return history

    assert warnings(accepting(2)) == [decline(100, 60)]
    assert warnings(accepting(3)) == []


def test_cases_that_were_added_on_the_way_make_no_decline():
    history = [numbered(a=[P] + [F] * added) for added in range(6)]
    assert warnings(history) == []


@pytest.mark.parametrize(
    ("rates", "found"),
    [
        ([0.1, 0.9, 0.8, 0.7, 0.6, 0.5], [decline(90, 50)]),
        ([0.9, 0.8, 0.8, 0.6, 0.5], []),
        ([0.9, 0.8, None, 0.6, 0.5], []),
    ],
)
def test_with_no_cases_to_go_by_each_of_the_last_five_runs_must_be_worse(rates, found):
    assert warnings([bare_run(a=rate) for rate in rates], suite={}) == found


def test_a_long_name_is_clipped_in_a_warning():
    history = [bare_run(**{"n" * 61: rate}) for rate in (0.9, 0.8, 0.7, 0.6, 0.5)]
    assert warnings(history, suite={}) == [decline(90, 50, "n" * 59 + "…")]
