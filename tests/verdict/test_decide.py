"""The verdict on a finished run. The default threshold is 5 points and the default alpha 0.02."""

from fractions import Fraction
from math import comb, sqrt

import pytest

from tests.verdict import scenes
from tests.verdict.scenes import bare_run, decide, measured, numbered, run, suite_of

# Before: 5 trials. Now: 10, as after all reruns.
ALWAYS, NEVER = (5, 5), (0, 5)
PASSES, FAILS = (10, 10), (0, 10)
# 1 of 1 turning into 0 of 3 has a chance of 1 in 4, which is exactly this alpha.
ONE_IN_FOUR = {"significance": Fraction(1, 4), "confirm_trials": 3}


def recorded(size, broken=0):
    return numbered(a=[NEVER] * broken + [ALWAYS] * (size - broken))


def today(size, broken=0):
    return numbered(a=[FAILS] * broken + [PASSES] * (size - broken))


def findings(verdict, category="a"):
    return [(each.kind, each.outcome, each.text) for each in verdict.categories[category].findings]


def kinds(verdict):
    return [(kind, outcome) for kind, outcome, _ in findings(verdict)]


def statuses(verdict):
    return {name: each.status for name, each in verdict.categories.items()}


# Drops


def test_with_no_history_nothing_is_compared():
    verdict = decide([], today(3, broken=1))
    a = verdict.categories["a"]
    assert (verdict.outcome, a.status, a.compared) == ("no_baseline", "no_baseline", 0)
    assert (a.baseline_pass_rate, a.compared_pass_rate, a.margin, a.p_value) == (None,) * 4
    assert (a.untested, a.improved, a.drifted) == (False, False, False)
    assert (a.total, a.pass_rate, a.change) == (3, 2 / 3, None)


def test_a_drop_of_exactly_the_threshold_passes_without_a_test():
    verdict = decide([recorded(20)], today(20, broken=1))
    a = verdict.categories["a"]
    assert (verdict.outcome, a.findings, a.p_value, a.untested) == ("pass", (), None, False)
    assert (a.compared, a.baseline_pass_rate, a.compared_pass_rate) == (20, 1, 0.95)
    assert a.change == -0.05


def test_an_unchanged_category_is_not_tested():
    a = decide([recorded(2)], today(2)).categories["a"]
    assert (a.status, a.change, a.p_value) == ("pass", 0, None)


def test_a_proven_drop_just_over_the_threshold_is_a_regression():
    verdict = decide([recorded(19)], today(19, broken=1))
    assert verdict.outcome == "regression"
    assert findings(verdict) == [("drop", "regression", "dropped 5.3 points, from 100% to 94.7%")]
    assert verdict.categories["a"].p_value == pytest.approx(1 / comb(15, 5))


def test_a_drop_that_chance_could_explain_is_suspect():
    verdict = decide([recorded(1)], numbered(a=[(8, 10)]))
    a = verdict.categories["a"]
    assert (verdict.outcome, kinds(verdict)) == ("suspect", [("drop", "suspect")])
    # Both failures fall among today's 10 trials of the 15.
    assert a.p_value == pytest.approx(comb(10, 2) / comb(15, 2))
    # 13 passes in 15, and one imagined pass and failure.
    assert a.margin == pytest.approx(1.96 * sqrt(14 / 17 * 3 / 17 * 15 / 14 * (1 / 5 + 1 / 10)))


def test_a_chance_of_exactly_alpha_is_proof():
    verdict = decide([numbered(a=[(1, 1)])], numbered(a=[(0, 3)]), **ONE_IN_FOUR)
    assert (verdict.outcome, verdict.categories["a"].p_value) == ("regression", 0.25)


def test_a_drop_proven_alone_is_only_suspect_when_two_categories_share_alpha():
    # The chance is C(10, 7) / C(15, 7) = 0.0186.
    assert decide([numbered(a=[ALWAYS])], numbered(a=[(3, 10)])).outcome == "regression"
    both = decide([numbered(a=[ALWAYS], b=[ALWAYS])], numbered(a=[(3, 10)], b=[PASSES]))
    assert both.outcome == "suspect"


@pytest.mark.parametrize(("categories", "alpha"), [(1, 0.02), (4, 0.005), (50, 4e-4), (51, 4e-4)])
def test_categories_share_alpha_down_to_a_limit(categories, alpha):
    assert scenes.alpha(categories) == pytest.approx(alpha)


def test_an_alpha_stricter_than_the_limit_is_kept():
    assert scenes.alpha(3, significance=Fraction(1, 10_000)) == 0.0001


def test_a_category_is_held_to_its_own_threshold():
    before, now = numbered(a=[ALWAYS] * 20, b=[ALWAYS] * 20), [FAILS] + [PASSES] * 19
    verdict = decide([before], numbered(a=now, b=now), categories={"b": {"threshold": Fraction(0)}})
    assert statuses(verdict) == {"a": "pass", "b": "regression"}
    assert verdict.having("regression") == ["b"]


@pytest.mark.parametrize(
    ("trials", "untested"), [([1], True), ([2], False), ([1, 2], True), ([1, 2, 2], False)]
)
def test_a_baseline_too_thin_for_a_test_is_judged_by_the_threshold(trials, untested):
    # The least chance is 1 in 11 after one trial and 1 in 66 after two. The median case decides.
    verdict = decide([numbered(a=[(n, n) for n in trials])], numbered(a=[(6, 10)] * len(trials)))
    a = verdict.categories["a"]
    assert (a.untested, a.p_value is None) == (untested, untested)
    assert verdict.outcome == ("regression" if untested else "suspect")


def test_without_confirmation_the_threshold_alone_decides():
    verdict = decide([recorded(1)], numbered(a=[(9, 10)]), confirm=False)
    a = verdict.categories["a"]
    assert (verdict.outcome, a.p_value, a.untested) == ("regression", None, False)


@pytest.mark.parametrize(("broken", "outcome"), [(13, "pass"), (14, "regression")])
def test_a_history_with_no_cases_is_compared_by_its_exact_rate(broken, outcome):
    verdict = decide([bare_run(a=0.4)], today(20, broken))
    a = verdict.categories["a"]
    assert (verdict.outcome, a.untested, a.compared, a.margin) == (outcome, True, 0, None)
    assert (a.baseline_pass_rate, a.compared_pass_rate) == (0.4, (20 - broken) / 20)


def test_a_bare_rate_is_not_compared_with_a_category_that_was_not_measured():
    a = decide([bare_run(a=0.5)], numbered(a=[(0, 0, 1)])).categories["a"]
    assert (a.status, a.baseline_pass_rate, a.compared_pass_rate) == ("inconclusive", 0.5, None)


@pytest.mark.parametrize(("trials", "improved"), [(2, False), (3, True)])
def test_a_category_has_improved_only_if_the_rise_is_proven(trials, improved):
    verdict = decide([numbered(a=[(0, trials)])], numbered(a=[(1, 1)]), **ONE_IN_FOUR)
    assert (verdict.outcome, verdict.categories["a"].improved) == ("pass", improved)


def test_a_rise_in_one_case_is_no_improvement_if_another_cancels_it():
    verdict = decide([numbered(a=[(0, 10), (1, 1)])], numbered(a=[PASSES, (0, 1)]))
    assert verdict.categories["a"].improved is False


# The whole run


def test_the_worst_category_decides_the_run():
    results = {"a": FAILS, "b": (0, 0, 1), "c": (4, 10), "d": PASSES, "e": PASSES}
    outcomes = []
    for names in ("abcde", "bcde", "cde", "de", "e"):
        before = numbered(**{name: [ALWAYS] for name in names if name != "e"})
        now = numbered(**{name: [results[name]] for name in names})
        outcomes.append(decide([before] if before else [], now).outcome)
    assert outcomes == ["regression", "inconclusive", "suspect", "pass", "no_baseline"]


def test_a_halted_run_is_inconclusive_whatever_it_shows():
    before = numbered(a=[ALWAYS], b=[ALWAYS])
    verdict = decide([before], today(1, broken=1), halted=True, critical=("a0",))
    assert verdict.categories["a"].p_value is None
    assert (verdict.outcome, findings(verdict)) == ("inconclusive", [])
    assert statuses(verdict) == {"a": "inconclusive", "b": "regression"}


def ending_in(outcome, **options):
    """The verdict on a run that comes to this outcome if nothing is accepted."""
    results = {"regression": FAILS, "suspect": (8, 10), "inconclusive": (0, 0, 1)}
    history = [] if outcome == "no_baseline" else [recorded(1)]
    return decide(history, numbered(a=[results.get(outcome, PASSES)]), **options)


@pytest.mark.parametrize(
    ("outcome", "usual", "strict"),
    [
        ("pass", 0, 0),
        ("suspect", 0, 1),
        ("no_baseline", 3, 1),
        ("regression", 1, 1),
        ("inconclusive", 3, 3),
    ],
)
def test_each_outcome_has_its_exit_code(outcome, usual, strict):
    verdict = ending_in(outcome)
    assert (verdict.outcome, verdict.exit_code) == (outcome, usual)
    assert ending_in(outcome, fail_on=("suspect", "no_baseline")).exit_code == strict


def test_a_warning_fails_if_the_policy_or_the_command_says_so():
    told = {"fail_on": ("suspect",), "also_fail_on": ("skipped",)}
    warnings = ("suspect", "skipped", "no_baseline")
    assert [scenes.fails_on(each, **told) for each in warnings] == [True, True, False]
    assert not scenes.fails_on("suspect", mode="run", **told)


def test_the_first_record_cannot_fail_for_having_no_baseline():
    verdict = ending_in("no_baseline", mode="record", fail_on=("no_baseline",))
    assert (verdict.exit_code, verdict.recordable) == (0, True)


@pytest.mark.parametrize(
    ("outcome", "options", "recordable"),
    [
        ("pass", {}, True),
        ("pass", {"halted": True}, False),
        ("suspect", {}, True),
        ("suspect", {"fail_on": ("suspect",)}, False),
        ("suspect", {"fail_on": ("suspect",), "scheduled": True}, False),
        ("regression", {}, False),
        ("regression", {"scheduled": True}, True),
        ("inconclusive", {"scheduled": True}, False),
    ],
)
def test_a_complete_run_is_recorded_if_it_does_not_fail_or_is_a_scheduled_regression(
    outcome, options, recordable
):
    assert ending_in(outcome, mode="record", **options).recordable is recordable
    assert ending_in(outcome, mode="check", **options).recordable is False


def test_an_accepted_drop_passes_and_is_still_shown():
    verdict = ending_in("regression", mode="record", accepting=True)
    assert (verdict.outcome, verdict.exit_code, verdict.recordable) == ("pass", 0, True)
    assert statuses(verdict) == {"a": "regression"}


def test_a_drop_cannot_be_accepted_while_another_category_has_an_outage():
    before, now = numbered(a=[ALWAYS], b=[ALWAYS]), numbered(a=[FAILS], b=[(0, 0, 1)])
    verdict = decide([before], now, mode="record", accepting=True)
    assert (verdict.outcome, verdict.recordable) == ("inconclusive", False)


def test_a_run_that_is_only_reported_is_held_to_nothing_but_its_errors():
    rules = {"mode": "run", "floor": Fraction(1), "critical": ("a0",), "max_mean_tokens": 1.0}
    assert findings(decide([], today(1, broken=1), **rules)) == []
    assert decide([], numbered(a=[(0, 0, 1)]), **rules).outcome == "inconclusive"


def test_a_trend_ends_with_todays_rate_and_skips_the_runs_that_lacked_the_category():
    history = [recorded(4, 1), numbered(c=[ALWAYS]), recorded(4) | numbered(b=[(1, 5)])]
    categories = decide(history, today(4, broken=2)).categories
    assert (categories["a"].trend, categories["b"].trend) == ((0.75, 1, 0.5), (0.2,))


@pytest.mark.parametrize("options", [{"mode": "run"}, {"scope": "cases"}, {"halted": True}])
def test_a_run_that_is_not_like_the_recorded_ones_has_no_trend(options):
    assert ending_in("pass", **options).categories["a"].trend == ()


# Part of the suite


@pytest.mark.parametrize("scope", ["categories", "cases"])
def test_what_a_partial_run_leaves_out_has_not_vanished(scope):
    before = numbered(a=[ALWAYS, ALWAYS], b=[ALWAYS])
    assert statuses(decide([before], today(1), scope=scope, critical=("a1",))) == {"a": "pass"}


def test_chosen_cases_are_not_held_to_what_only_a_whole_category_can_show():
    history, now = [bare_run(a=1.0)], measured(run(today(1, 1)), score=1.0, p95_latency=2.0)
    rules = {"floor": Fraction(1), "min_score": 50.0, "max_p95_latency_s": 1.0}
    whole = decide(history, now, scope="categories", **rules)
    assert [kind for kind, _ in kinds(whole)] == ["drop", "floor", "limit", "limit"]
    assert findings(decide(history, now, scope="cases", **rules)) == [
        ("limit", "regression", "has a p95 latency in seconds of 2, over 1")
    ]


# Single cases


@pytest.mark.parametrize(
    ("before", "now", "label"),
    [
        (ALWAYS, PASSES, None),
        (NEVER, FAILS, None),
        ((1, 1), (0, 1), "broken"),
        ((0, 1), (1, 1), "fixed"),
        (ALWAYS, (2, 10), "broken"),  # a chance of 0.007
        (ALWAYS, (3, 10), "flaky"),  # 0.019
        ((1, 1), (1, 199), "broken"),  # exactly 0.01
        ((1, 1), (1, 198), "flaky"),
        ((2, 10), ALWAYS, "fixed"),
        ((1, 5), FAILS, "flaky"),
        ((4, 5), PASSES, "flaky"),
    ],
)
def test_a_case_is_called_broken_or_fixed_only_on_good_evidence(before, now, label):
    verdict = decide([numbered(a=[before])], numbered(a=[now]))
    assert verdict.changes == ({"a0": label} if label else {})


def test_a_new_case_is_flaky_by_its_own_trials():
    assert decide([], numbered(a=[PASSES, (1, 2), FAILS])).changes == {"a1": "flaky"}


def test_a_quarantined_case_is_listed_and_never_gates():
    now = numbered(a=[FAILS, (1, 2), PASSES])
    verdict = decide([recorded(3)], now, quarantine=("a0", "a1"), critical=("a*",))
    assert (verdict.outcome, verdict.categories["a"].compared) == ("pass", 1)
    assert verdict.changes == {"a0": "quarantined", "a1": "quarantined"}


def test_a_wholly_quarantined_category_is_not_compared_with_a_bare_rate():
    assert (
        decide([bare_run(a=1.0)], today(1, broken=1), quarantine=("a*",)).outcome == "no_baseline"
    )


# Creep


def test_small_drops_that_add_up_are_a_regression():
    verdict = decide([recorded(25, 1), recorded(25, 2)], today(25, broken=3))
    text = "has slipped 8 points in small steps from its best, 96%"
    assert (verdict.outcome, findings(verdict)) == ("regression", [("creep", "regression", text)])


def test_creep_of_exactly_the_threshold_passes():
    assert decide([recorded(40), recorded(40, 1)], today(40, broken=2)).outcome == "pass"


def test_creep_is_not_reported_beside_a_proven_drop():
    verdict = decide([recorded(10), recorded(10, 1)], today(10, broken=2))
    assert kinds(verdict) == [("drop", "regression")]


def test_proven_creep_is_reported_ahead_of_an_unproven_drop():
    verdict = decide([recorded(2), recorded(2, 1)], numbered(a=[FAILS, (8, 10)]))
    assert kinds(verdict) == [("creep", "regression"), ("drop", "suspect")]


@pytest.mark.parametrize(("rivals", "outcome"), [(1, "regression"), (2, "suspect")])
def test_the_earlier_levels_share_the_alpha_of_the_test_for_creep(rivals, outcome):
    history = [numbered(a=[(1, 1)])] * rivals + [numbered(a=[(0, 1)])]
    assert kinds(decide(history, numbered(a=[(0, 3)]), **ONE_IN_FOUR)) == [("creep", outcome)]


@pytest.mark.parametrize(("passes", "found"), [(6, [("creep", "suspect")]), (7, [])])
def test_what_luck_may_have_added_to_the_best_level_is_not_creep(passes, found):
    # 9 of 10 has a standard error of 10 points, of which sqrt(2 ln 2) make 11.8.
    history = [numbered(a=[(9, 10)]), numbered(a=[(6, 10)])]
    verdict = decide(history, numbered(a=[(passes, 10)]), threshold=Fraction(1, 10))
    assert kinds(verdict) == found


def test_creep_is_measured_on_the_cases_that_the_best_level_had():
    verdict = decide([recorded(2), recorded(4, 1)], today(4, broken=1))
    assert findings(verdict)[0][2] == "has slipped 50 points in small steps from its best, 100%"


# Rules that need no baseline


def test_a_rate_on_the_floor_passes_and_one_under_it_fails():
    assert findings(decide([], today(4, broken=1), floor=Fraction(3, 4))) == []
    verdict = decide([], today(4, broken=2), floor=Fraction(3, 4))
    assert findings(verdict) == [("floor", "regression", "is at 50%, under its floor of 75%")]


def test_a_category_that_never_passes_is_at_zero():
    verdict = decide([], today(1, broken=1), floor=Fraction(1, 2))
    assert findings(verdict)[0][2] == "is at 0%, under its floor of 50%"


def test_a_wholly_quarantined_category_is_under_no_floor():
    assert findings(decide([], today(1, 1), floor=Fraction(1), quarantine=("a*",))) == []


def test_one_failed_trial_of_a_critical_case_is_a_regression():
    verdict = decide([], numbered(a=[(9, 10), PASSES, FAILS]), critical=("a0", "a1"))
    assert findings(verdict) == [("critical", "regression", "failed critical `a0`")]


@pytest.mark.parametrize(
    ("rule", "name", "usage"),
    [
        ("max_p95_latency_s", "p95 latency in seconds", {"p95_latency": 12.3125}),
        ("max_mean_tokens", "mean token count", {"tokens": 197, "trials": 16}),
        ("max_mean_cost_usd", "mean cost in USD", {"cost_usd": 24.625, "trials": 2}),
    ],
)
def test_a_limit_on_usage_may_be_reached_but_not_passed(rule, name, usage):
    now = measured(run(today(1)), **usage)
    assert findings(decide([], now)) == []
    assert findings(decide([], now, **{rule: 12.3125})) == []
    assert findings(decide([], now, **{rule: 12.0})) == [
        ("limit", "regression", f"has a {name} of 12.31, over 12")
    ]
    assert findings(decide([], today(1), **{rule: 12.0})) == [
        ("limit", "inconclusive", f"has a limit on its {name}, which is unknown")
    ]


def test_a_score_must_reach_its_minimum():
    now = measured(run(today(1)), score=79.125)
    assert findings(decide([], now)) == []
    assert findings(decide([], now, min_score=79.125)) == []
    assert findings(decide([], now, min_score=80.0)) == [
        ("limit", "regression", "scores 79.12, under 80")
    ]


def test_a_minimum_score_with_nothing_to_score_is_inconclusive():
    assert findings(decide([], today(1), min_score=80.0)) == [
        ("limit", "inconclusive", "has a `min_score`, but none of the scorecard's measures")
    ]


# Outages


def test_errors_up_to_the_limit_are_left_out_of_the_rates():
    verdict = decide([recorded(20)], numbered(a=[PASSES] * 19 + [(0, 0, 10)]))
    a = verdict.categories["a"]
    assert (verdict.outcome, a.compared, a.compared_pass_rate) == ("pass", 19, 1)


@pytest.mark.parametrize(
    ("last", "rules", "outcome"),
    [
        ((0, 0, 10), {"threshold": Fraction(0)}, "inconclusive"),
        ((0, 0, 10), {"floor": Fraction(1)}, "inconclusive"),
        ((9, 9, 1), {"critical": ("a19",)}, "inconclusive"),
        ((8, 8, 2), {"threshold": Fraction(0)}, "suspect"),
        ((9, 9, 1), {"threshold": Fraction(0)}, "pass"),
        ((9, 9, 1), {}, "pass"),
    ],
)
def test_errors_that_would_change_the_verdict_as_failures_are_no_pass(last, rules, outcome):
    verdict = decide([recorded(20)], numbered(a=[PASSES] * 19 + [last]), **rules)
    assert (verdict.outcome, kinds(verdict)) == (
        outcome,
        [("errors", outcome)] * (outcome != "pass"),
    )


def test_errors_do_not_soften_a_proven_drop():
    verdict = decide([recorded(20)], numbered(a=[FAILS] * 2 + [PASSES] * 17 + [(0, 0, 10)]))
    assert kinds(verdict) == [("drop", "regression")]


def test_an_outage_is_not_accepted_even_beside_a_lost_critical_case():
    now = numbered(a=[(0, 0, 5)] * 2)
    verdict = decide([recorded(3)], now, mode="record", accepting=True, critical=("a2",))
    assert (verdict.outcome, verdict.recordable) == ("inconclusive", False)


def test_errors_over_the_limit_hide_even_a_plain_drop():
    verdict = decide([recorded(2)], numbered(a=[FAILS, (8, 8, 1)]))
    assert findings(verdict) == [("errors", "inconclusive", "had errors in 1 of 19 trials")]


def test_a_critical_case_with_no_result_is_inconclusive():
    now = numbered(a=[(0, 0, 1), (0, 0, 1), *[(1, 1)] * 40])
    assert findings(decide([], now, critical=("a0", "a2"))) == [
        ("errors", "inconclusive", "has no result for critical `a0`")
    ]


# Suite edits


def with_an_edit(result=FAILS, **options):
    """`a0` is edited, `a1` is as it was, and `a2` is new and fails."""
    now = numbered(a=[result, PASSES, FAILS])
    return decide([recorded(2)], run(now, suite=suite_of(now, a0="reworded")), **options)


def test_new_and_edited_cases_cannot_fail_an_unchanged_target():
    verdict = with_an_edit(only_suite=True)
    assert (verdict.outcome, verdict.categories["a"].compared) == ("pass", 1)


@pytest.mark.parametrize(("base", "outcome"), [(FAILS, "pass"), (PASSES, "regression")])
def test_an_edited_case_is_compared_with_the_base(base, outcome):
    verdict = with_an_edit(base={"a0": base}, drift_blocks=False)
    assert (verdict.outcome, verdict.stand_ins, verdict.categories["a"].compared) == (
        outcome,
        {"a0": "base"},
        2,
    )


@pytest.mark.parametrize(("result", "outcome"), [(FAILS, "regression"), (PASSES, "pass")])
def test_with_no_base_an_edited_case_is_held_to_its_old_rate(result, outcome):
    verdict = with_an_edit(result, state="absent")
    assert (verdict.outcome, verdict.stand_ins) == (outcome, {"a0": "old_rate"})


def test_an_outage_of_the_base_is_no_regression_of_an_edited_case():
    assert with_an_edit(state="down").outcome == "inconclusive"


def test_renaming_a_case_does_not_hide_its_drop():
    now = run({"a9": FAILS}, suite=suite_of(["a9"], a9="a0"))
    verdict = decide([recorded(1)], now)
    assert (verdict.outcome, verdict.changes) == ("regression", {"a9": "broken"})


@pytest.mark.parametrize(("result", "rate"), [((3, 4), 0.75), ((0, 0, 1), None)])
def test_a_vanished_category_is_a_regression(result, rate):
    verdict = decide([numbered(a=[result], b=[ALWAYS])], numbered(b=[PASSES]))
    assert list(statuses(verdict).items()) == [("a", "regression"), ("b", "pass")]
    assert findings(verdict) == [("vanished", "regression", "is no longer in the suite")]
    a = verdict.categories["a"]
    assert (a.baseline_pass_rate, a.pass_rate, a.total) == (rate, None, 0)


def test_a_removed_critical_case_is_a_regression_ahead_of_the_other_findings():
    verdict = decide([recorded(3)], numbered(a=[(8, 10)]), critical=("a2",))
    assert (verdict.outcome, verdict.categories["a"].compared) == ("regression", 1)
    assert findings(verdict) == [
        ("vanished", "regression", "has lost critical `a2`"),
        ("drop", "suspect", "dropped 20 points, from 100% to 80%"),
    ]


def test_a_critical_case_that_vanished_with_its_category_is_reported_once():
    verdict = decide([numbered(a=[ALWAYS], b=[ALWAYS])], numbered(b=[PASSES]), critical=("a0",))
    assert kinds(verdict) == [("vanished", "regression")]


# Drift: the base's own prompt, run today


def drift(verdict):
    return verdict.outcome, verdict.categories["a"].drifted


@pytest.mark.parametrize(("blocks", "outcome"), [(True, "regression"), (False, "suspect")])
def test_a_drop_that_the_base_shows_too_is_drift(blocks, outcome):
    verdict = decide([recorded(10)], today(10, 1), base={"a0": FAILS}, drift_blocks=blocks)
    assert drift(verdict) == (outcome, True)
    assert (statuses(verdict), verdict.changes) == ({"a": outcome}, {"a0": "broken"})


@pytest.mark.parametrize("base", [{}, {"a0": PASSES}, {"a0": (0, 0, 3)}])
def test_a_drop_that_the_base_is_not_seen_to_share_is_the_changes_fault(base):
    verdict = decide([recorded(10)], today(10, 1), base=base, drift_blocks=False)
    assert drift(verdict) == ("regression", False)


@pytest.mark.parametrize(("passes", "drifted"), [(5, True), (6, False)])
def test_the_base_must_show_half_of_the_loss(passes, drifted):
    verdict = decide([recorded(19)], today(19, 1), base={"a0": (passes, 10)}, drift_blocks=True)
    assert drift(verdict) == ("regression", drifted)


@pytest.mark.parametrize(("size", "drifted"), [(20, True), (19, False)])
def test_the_loss_that_the_base_does_not_show_must_be_within_the_threshold(size, drifted):
    verdict = decide(
        [recorded(size)], today(size, 3), base={"a0": FAILS, "a1": FAILS}, drift_blocks=True
    )
    assert drift(verdict) == ("regression", drifted)


def test_an_unproven_drop_can_be_drift_too():
    verdict = decide([recorded(1)], numbered(a=[(8, 10)]), base={"a0": (8, 10)})
    assert drift(verdict) == ("suspect", True)


def test_the_base_can_prove_what_the_history_could_not():
    now = numbered(a=[(4, 10)])
    assert decide([recorded(1)], now).outcome == "suspect"
    assert decide([recorded(1)], now, base={"a0": PASSES}).outcome == "regression"


def test_drift_is_excused_only_for_a_change_and_never_becomes_the_baseline():
    scene = {"base": {"a0": FAILS}, "drift_blocks": False, "mode": "record"}
    pushed = decide([recorded(10)], today(10, 1), **scene)
    assert (pushed.exit_code, pushed.recordable) == (0, False)
    assert decide([recorded(10)], today(10, 1), judges_change=False, **scene).exit_code == 1


def test_excused_drift_hides_no_limit_that_could_not_be_measured():
    scene = {"base": {"a0": FAILS}, "drift_blocks": False, "max_mean_tokens": 5.0}
    assert decide([recorded(10)], today(10, 1), **scene).outcome == "inconclusive"


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"floor": Fraction(1)}, ("suspect", True)),
        ({"critical": ("a0",)}, ("regression", True)),
        ({"critical": ("a10",)}, ("regression", False)),
        ({"max_p95_latency_s": 1.0}, ("regression", False)),
    ],
    ids=["floor", "failed critical", "lost critical", "limit"],
)
def test_drift_excuses_a_low_rate_but_no_other_broken_rule(rules, expected):
    now = measured(run(today(10, 1)), p95_latency=2.0)
    verdict = decide([recorded(11)], now, base={"a0": FAILS}, drift_blocks=False, **rules)
    assert drift(verdict) == expected


def test_drift_excuses_creep():
    history = [recorded(25), recorded(25, 1)]
    verdict = decide(history, today(25, 2), base={"a1": FAILS}, drift_blocks=False)
    assert (kinds(verdict)[0][0], drift(verdict)) == ("creep", ("suspect", True))


def test_drift_does_not_excuse_a_vanished_category():
    before = recorded(1) | numbered(b=[ALWAYS])
    verdict = decide([before], today(1, 1), base={"a0": FAILS}, drift_blocks=False)
    assert verdict.outcome == "regression"
    assert statuses(verdict) == {"a": "suspect", "b": "regression"}


@pytest.mark.parametrize("allow_churn", [True, False])
def test_removing_a_case_that_was_fixed_in_exchange_for_others_is_no_creep(allow_churn):
    def outcome(fixed):
        best, since = ([(passes, 10)] * 10 for passes in (10, 8))
        history = [numbered(a=best + [(0, 10)] * 2), numbered(a=since + [(fixed, 10)] * 2)]
        return decide(history, numbered(a=since), allow_churn=allow_churn).outcome

    assert [outcome(fixed) for fixed in (10, 8, 7, 0)] == ["pass"] * 2 + ["regression"] * 2
