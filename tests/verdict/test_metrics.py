"""The verdict on a metric, at its boundaries. A case is a list of its trials' scores, in which
None is an error, and every trial passes."""

from fractions import Fraction
from math import sqrt

import pytest
from msgspec import structs
from pytest import approx

from gate.model.counts import Counts, Pair
from gate.model.metrics import MetricSummary, Scores, StoredScores, scores_from, trial_score
from gate.model.policy import MetricLimits
from gate.model.trials import CheckResult, Round, Trial
from gate.verdict import series as statistics
from gate.verdict.baseline import plan_metrics
from gate.verdict.decide import decide
from gate.verdict.evidence import Evidence
from gate.verdict.lineage import trace_lineage
from gate.verdict.pairing import metric_measures
from gate.verdict.recording import metric_summaries, stored_scores, waived_cases
from gate.verdict.reruns import next_batch
from gate.verdict.ruling import blame
from tests.verdict import scenes
from tests.verdict.scenes import with_texts


def steady(*means, trials=10):
    return {f"a{n}": [mean] * trials for n, mean in enumerate(means)}


def flat(mean, trials=10, cases=4):
    return steady(*[mean] * cases, trials=trials)


def table(cases):
    return {"m": {i: scores_from(values) for i, values in cases.items()}}


def counts(cases):
    return {i: Counts(len(values), len(values)) for i, values in cases.items()}


def run(cases, prompt="old", summary=None, **fields):
    scores = table(cases)["m"]
    mean = sum(each.mean for each in scores.values()) / len(scores)
    trials = min(each.trials for each in scores.values())
    return scenes.run(
        counts(cases),
        prompt,
        metrics={"m": MetricSummary(mean, len(cases), trials, **summary or {})},
        scores={"m": {i: StoredScores(*each[:3], (0,)) for i, each in scores.items()}},
        **fields,
    )


OLD = [run(flat(0.9, 5))]


def scene(history, now, *, base=None, state=None, halted=False, apart=True, limits=None, **options):
    """`edited` cases have another digest, `carriers` have the metric, and `proposed` runs are
    acceptances that are not merged."""
    suite = scenes.suite_of(now, **dict.fromkeys(options.pop("edited", ()), "edited"))
    carriers = options.pop("carriers", dict.fromkeys(now, (0,)))
    prompt, proposed = options.pop("prompt", "new"), options.pop("proposed", ())
    limits = {"max_drop": "0.05"} if limits is None else limits
    gated = {"m": MetricLimits(**{k: Fraction(v) for k, v in limits.items()})} if limits else {}
    plan = scenes.plan(history, suite, metrics=gated, **options)
    lineage = trace_lineage(history, prompt, proposed=proposed)
    whole = scenes.suite_of(carriers) | suite
    metrics = plan_metrics({"m": carriers} if carriers else {}, whole, plan.policy, prompt, lineage)
    evidence = Evidence(
        counts=counts(now),
        summaries=scenes.run(counts(now)).results,
        on_base=counts(base or {}),
        base_state=state or ("ran" if base else "unneeded"),
        halted=halted,
        base_is_apart=apart,
        scores=table({i: now[i] for i in now if i in carriers}),
        base_scores=table(base or {}),
    )
    return structs.replace(plan, metrics=metrics), evidence


def verdict(history, now, **options):
    return with_texts(decide(*scene(history, now, **options)))


def judged(history, now, **options):
    return verdict(history, now, **options).metrics["m"]


def status(history, now, **options):
    return judged(history, now, **options).status


def texts(history, now, **options):
    return [
        (each.kind, each.outcome, each.text) for each in judged(history, now, **options).findings
    ]


def reruns(history, now, **options):
    """The numbers of trials that are wanted of the change, and of the base."""
    batch = next_batch(*scene(history, now, **options))
    return set(batch.change.values()), set(batch.on_base.values())


def pairs(*sides):
    return [Pair(scores_from(before), scores_from(now)) for before, now in sides]


def test_scores_add_up_as_if_they_were_taken_together():
    assert scores_from([0.2, 0.4, None]) == approx((2, 0.3, 0.01, 1))
    assert scores_from([0.2, None]).plus(scores_from([0.4, 0.9])) == approx(
        scores_from([0.2, None, 0.4, 0.9])
    )
    assert scores_from([0.8, None]).errors_as_failures == approx((2, 0.4, 0.16, 0))
    assert Scores(errors=1).plus(Scores(errors=2)) == Scores(errors=3)


def test_a_trial_scores_its_last_allowed_round_of_each_turn():
    first, repaired = Round([], scores=(("m", 0.2),)), Round([], repair=True, scores=(("m", 0.6),))
    trial = Trial("", 0, "", "pass", rounds=(first, repaired, Round([], scores=(("m", 1.0),))))
    assert [trial_score(trial, "m", 2, repairs) for repairs in (None, 1, 0)] == [0.8, 0.8, 0.1]
    assert trial_score(Trial("", 0, "", "fail", rounds=(Round([]),), crashed=True), "m", 1) == 0
    assert trial_score(structs.replace(trial, status="error"), "m", 2) is None
    erred = Trial(
        "", 0, "", "fail", rounds=(structs.replace(first, checks=(CheckResult("error"),)),)
    )
    assert (trial_score(erred, "m", 1), trial_score(erred, "m", 2)) == (0.2, None)


@pytest.mark.parametrize(
    ("t", "freedom", "tail"),
    [(6.314, 1, 0.05), (2.92, 2, 0.05), (4.541, 3, 0.01), (2.492, 24, 0.01), (2.365, 99, 0.01)],
)
def test_the_t_distribution_is_that_of_the_tables(t, freedom, tail):
    assert statistics.t_tail(t, freedom) == approx(tail, rel=2e-3)


def test_the_tests_and_errors_are_those_worked_out_by_hand():
    assert statistics.p_value_of_sampling(pairs(([1], [0]))) == approx(0.158655, rel=1e-4)
    assert statistics.p_value_of_sampling(pairs(*[([1, 1], [0] * 3)] * 4)) == approx(
        3.167e-5, rel=1e-3
    )
    assert statistics.p_value_of_churn(pairs(([1], [0]), ([1], [1]))) == approx(0.25)
    assert statistics.p_value_of_churn(pairs(([1], [0]), ([1], [0]))) == 0
    for test in (statistics.p_value_of_sampling, statistics.p_value_of_churn):
        assert test(pairs(([1], [1]), ([0], [0]))) == test(pairs(([0], [1]), ([0], [1]))) == 1
    assert statistics.error_of_drop(pairs(*[([0, 1], [0, 0.5, 1])] * 2)) == approx(sqrt(5 / 36))
    assert statistics.error_of_mean([scores_from([0, 1]), scores_from([1])]) == approx(sqrt(3) / 4)
    assert statistics.error_of_drop(pairs(([1], [0]))) is None
    assert statistics.error_of_mean([scores_from([1])]) is None


def test_a_drop_of_exactly_max_drop_passes():
    assert status(OLD, flat(0.85)) == "pass"
    assert texts(OLD, flat(0.849)) == [("drop", "regression", "dropped 0.051, from 0.90 to 0.849")]
    assert status(OLD, flat(0.9), limits={"max_drop": 0}) == "pass"
    assert status(OLD, flat(0.8999), limits={"max_drop": 0}) == "regression"


def test_a_metric_decides_the_run_only_if_it_is_gated():
    blocked = verdict(OLD, flat(0.5), mode="record")
    assert (blocked.outcome, blocked.exit_code, blocked.recordable) == ("regression", 1, False)
    for options in ({"limits": {}}, {"mode": "run"}):
        free = verdict(OLD, flat(0.5), **options)
        assert (free.outcome, free.metrics["m"].gated, free.metrics["m"].findings) == (
            "pass",
            False,
            (),
        )
    accepted = verdict(OLD, flat(0.5), mode="record", accepting=True)
    assert (accepted.outcome, accepted.measured, accepted.recordable) == (
        "pass",
        "regression",
        True,
    )


def test_the_figures_are_those_of_the_compared_cases():
    now = steady(0.7, 0.5, 0.9, 0.7, 0.2)
    result = judged(OLD, now, base=flat(0.88), limits={"max_drop": "0.05", "floor": "0.1"})
    assert (result.total, result.compared, result.max_drop, result.floor) == (5, 4, 0.05, 0.1)
    figures = (result.mean, result.baseline_mean, result.compared_mean, result.base_mean)
    assert (*figures, result.change, result.margin) == approx((0.6, 0.9, 0.7, 0.88, -0.2, 0))
    assert [each.id for each in result.fallen] == ["a1", "a0", "a3"]
    assert (result.fallen[0].before, result.fallen[0].now) == (0.9, 0.5)
    noisy = judged([run({"a0": [0, 1]})], {"a0": [0, 1]})
    assert (noisy.mean_margin, noisy.margin, noisy.p_value) == (
        approx(0.98),
        approx(1.96 / sqrt(2)),
        None,
    )


def test_a_mean_at_its_floor_passes_and_a_floor_needs_no_baseline():
    floor = {"floor": "0.8"}
    assert status(OLD, steady(0.7, 0.9, 0.7, 0.9), limits=floor) == "pass"
    assert status([], flat(0.8), limits=floor) == "no_baseline"
    assert texts([], flat(0.799), limits=floor) == [
        ("floor", "regression", "is at 0.799, under its floor of 0.80")
    ]


def test_a_part_of_a_metrics_cases_has_no_floor_and_none_of_them_no_verdict():
    part = {"limits": {"floor": "0.8"}, "scope": "cases", "carriers": dict.fromkeys(flat(0), (0,))}
    assert status(OLD, steady(0.1), **part) == "pass"
    assert verdict(OLD, {"b0": [1]}, **part).metrics == {}


def test_a_drop_must_stand_out_from_the_churn_if_the_target_changed():
    now = steady(1, 1, 0.6, 0.6)
    assert (status(OLD, now), judged(OLD, now).p_value) == ("suspect", approx(0.225, abs=1e-3))
    for options in ({"allow_churn": False}, {"same_target": True}, {"limits": {"max_drop": 0}}):
        assert status(OLD, now, **options) == "regression"
    assert status([run(steady(0.9))], steady(0.8)) == "regression"
    assert status([run(steady(0.9, 0.9))], steady(0.9, 0.5)) == "suspect"


def test_a_drop_must_stand_out_from_the_sampling_at_half_the_significance():
    history, now = [run({"a0": [1]})], {"a0": [0]}
    assert status(history, now, significance=Fraction("0.31")) == "suspect"
    assert status(history, now, significance=Fraction("0.32")) == "regression"
    assert status(history, now, confirm=False) == "regression"


def test_the_base_can_prove_what_a_thin_baseline_cannot():
    history, now = [run({"a0": [1, 0.2]})], {"a0": [0.2, 0.6] * 5}
    assert status(history, now) == "suspect"
    assert status(history, now, base={"a0": [1] * 10}) == "regression"


@pytest.mark.parametrize(
    ("now", "base", "expected"),
    [
        (0.8, 0.9, ("regression", False)),
        (0.8, 0.851, ("regression", False)),
        (0.8, 0.85, ("suspect", True)),
        (0.84, 0.88, ("suspect", False)),
        (0.6, 0.7, ("regression", False)),
    ],
)
def test_drift_is_told_from_the_change(now, base, expected):
    result = verdict(OLD, flat(now), base=flat(base), drift_blocks=False, mode="record")
    assert (result.outcome, result.metrics["m"].drifted, result.recordable) == (*expected, False)
    assert status(OLD, flat(now), base=flat(base), drift_blocks=True) == "regression"


def test_an_unchanged_target_can_only_have_drifted_and_a_base_that_is_down_settles_nothing():
    same = judged(OLD, flat(0.8), state="same", drift_blocks=False)
    assert (same.status, same.drifted) == ("suspect", True)
    low = {"limits": {"floor": 1}, "state": "same", "drift_blocks": False}
    assert status(OLD, flat(0.9), **low) == "regression"
    assert status(OLD, flat(0.8), state="down", drift_blocks=False) == "inconclusive"
    assert status(OLD, flat(0.8), state="down", apart=False) == "regression"
    assert status(OLD, flat(0.9), state="down", drift_blocks=False) == "pass"


def test_code_that_scores_under_half_of_what_it_did_is_no_control():
    options = {"drift_blocks": False, "runs_code": True}
    assert status(OLD, flat(0.45), base=flat(0.45), **options) == "suspect"
    assert status(OLD, flat(0.45), base=flat(0.44), **options) == "regression"
    assert status(OLD, flat(0.45), base=flat(0.44), drift_blocks=False) == "suspect"


def test_an_edited_case_meets_the_base_or_else_its_old_mean():
    def edited(**options):
        result = judged([run(steady(0.9))], steady(0.5), edited=["a0"], **options)
        return result.status, result.compared, result.held

    assert edited(base=steady(0.5)) == ("pass", 1, 0)
    assert edited(base=steady(0.6)) == ("regression", 1, 0)
    assert edited(state="absent") == edited(base=steady(None)) == ("regression", 1, 1)
    assert edited(only_suite=True) == ("pass", 0, 0)
    assert edited(state="down") == ("inconclusive", 1, 1)


def test_errors_hide_nothing():
    old, now = [run(flat(0.9, cases=20))], flat(0.9, cases=20) | {"a0": [None]}
    assert status(old, now) == "pass"
    text = "had errors in 1 trial, and if those scored 0 it is at 0.855, under its floor of 0.86"
    assert texts(old, now, limits={"floor": "0.86"}) == [("errors", "inconclusive", text)]
    assert status(old, now, limits={"max_drop": "0.04"}) == "suspect"
    assert status(old, flat(0.5, cases=20) | {"a0": [None]}) == "regression"
    now["a1"] = [0.9, None]
    assert texts(old, now) == [("errors", "inconclusive", "had errors in 2 of 183 trials")]
    assert not verdict(old, now, mode="record", accepting=True).recordable


def test_a_metric_that_was_not_measured_is_never_green():
    assert status(OLD, flat(0.9), halted=True) == "inconclusive"
    assert texts(OLD, flat(0.9), quarantine=("a*",)) == [
        ("errors", "inconclusive", "was measured on no case that gates")
    ]
    assert status(OLD, steady(0, 0.9, 0.9, 0.9), quarantine=("a0",)) == "pass"


def test_a_metric_cannot_be_taken_away():
    def loss(now, carriers, **options):
        [(kind, outcome, text)] = texts(OLD, now, carriers=carriers, **options)
        assert (kind, outcome) == ("vanished", "regression")
        return text

    others = dict.fromkeys(["a1", "a2", "a3"], (0,))
    assert loss(flat(0.9), {}) == "is gated, but no check has it any more"
    assert loss(flat(0.9), others) == "was taken off a check of `a0`"
    assert loss(flat(0.9), others, edited=["a0"]) == "was taken off a check of `a0`"
    assert loss(flat(0.9), others | {"a0": (1,)}) == "was taken off a check of `a0`"
    assert loss({"b0": [1]}, {"b0": (0,)}) == "has none of its old cases left"
    widened = judged(OLD, flat(0.9), carriers=others | {"a0": (0, 1)})
    assert (widened.status, widened.widened, widened.held) == ("pass", ("a0",), 1)
    assert status(OLD, flat(0.9, cases=3)) == "pass"


def test_small_drops_do_not_add_up_unless_they_were_accepted():
    history = [run(flat(0.8), "0"), run(flat(0.9), "1"), run(flat(0.87), "2")]
    assert status(history, flat(0.85)) == "pass"
    assert texts(history, flat(0.84)) == [
        ("creep", "regression", "has slipped 0.06 in small steps from its best, 0.90")
    ]
    assert [kind for kind, *_ in texts(history, flat(0.7))] == ["drop"]
    assert status(history, steady(0.87, 0.87, 0.87, 0.7)) == "suspect"
    assert status(history, flat(0.84), confirm=False) == "pass"
    assert status([*history[:2], run(flat(0.87), "2", {"reset": True})], flat(0.84)) == "pass"


def test_the_best_level_is_discounted_by_its_luck():
    history = [run({"a0": [0.89, 0.91]}, "1"), run(steady(0.86), "2")]
    peak = scene(history, steady(0.8))[0].metrics["m"].marks.peaks["m"]
    assert (peak.luck, peak.rivals, peak.same_target) == (approx(0.01177, rel=1e-3), 1, False)
    assert status(history, steady(0.84)) == "pass"
    assert status(history, steady(0.83)) == "regression"


def test_records_of_one_target_are_pooled_up_to_20_trials():
    def baseline(*history):
        return judged(list(history), flat(0.9)).baseline_mean

    low, high = run(flat(0.6)), run(flat(0.8))
    assert baseline(low, high) == baseline(run(flat(0)), low, high) == approx(0.7)
    assert baseline(run(flat(0.6), "other"), high) == approx(0.8)
    for fields in ({"summary": {"improved": True}}, {"improved": True}):
        assert baseline(low, run(flat(0.8), **fields)) == approx(0.8)
    assert baseline(low, scenes.run(counts(flat(1)))) is None


def test_two_acceptances_both_hold_for_their_own_cases():
    def accepted(case, *means):
        summary = {"reset": True, "waived": (case,)}
        return run(steady(*means), "new", summary, accepted="why", parents=("p",), id=case)

    both = [accepted("a0", 0.5, 0.9, 0.9, 0.9), accepted("a1", 0.9, 0.5, 0.1, 0.9)]
    result = judged(OLD, steady(0.5, 0.5, 0.9, 0.9), proposed=both, base=flat(0.9))
    assert (result.status, result.baseline_mean) == ("pass", approx(0.7))
    assert status(OLD, steady(0.4, 0.4, 0.8, 0.8), proposed=both) == "regression"


def test_an_edited_case_that_an_acceptance_does_not_waive_still_meets_the_base():
    suite = scenes.suite_of(["a0"], a0="edited")
    other = run(steady(0.5), "new", accepted="why", parents=("p",), suite=suite)
    options = {"edited": ["a0"], "proposed": [other], "base": steady(0.9)}
    assert status([run(steady(0.9))], steady(0.5), **options) == "regression"


def test_reruns_stop_early_only_to_pass():
    assert reruns(OLD, flat(0.875, 1)) == reruns(OLD, flat(0.85, 2)) == (set(), set())
    assert reruns(OLD, flat(0.874, 1)) == ({2}, set())
    assert reruns(OLD, dict.fromkeys(flat(0), (0.76, 0.96))) == ({3}, set())
    assert reruns(OLD, flat(0.1, 4)) == ({5}, set())
    assert reruns(OLD, flat(0.1, 5)) == ({6}, {6})
    assert reruns(OLD, flat(0.1, 5), state="absent") == ({6}, set())
    assert reruns(OLD, flat(0.1), base=flat(0.9)) == (set(), set())
    assert reruns(OLD, flat(0.1, 3), confirm_trials=3) == (set(), {3})
    assert reruns(OLD, flat(0.1, 1), limits={}) == (set(), set())


def test_a_floor_creep_and_errors_are_rerun_too_but_not_an_outage():
    assert reruns([], flat(0.7, 5), limits={"floor": "0.8"}) == ({6}, set())
    assert reruns([*OLD, run(flat(0.86), "2")], flat(0.84, 5)) == ({6}, {6})
    erred = flat(0.9, 1) | {"a0": [None]}
    assert reruns(OLD, erred, max_error_rate=Fraction(1, 4)) == ({2}, set())
    assert reruns(OLD, erred) == (set(), set())


def test_the_base_is_run_at_once_where_more_checks_have_the_metric():
    carriers = dict.fromkeys(flat(0), (0,)) | {"a0": (0, 1)}
    assert next_batch(*scene(OLD, flat(0.9, 1), carriers=carriers)).on_base == {"a0": 1}


def test_a_record_makes_up_a_full_baseline():
    same = {"mode": "record", "prompt": "old"}
    assert reruns(OLD, flat(0.9, 1), **same) == (set(), set())
    assert reruns([run(flat(0.9, 2))], flat(0.9, 1), **same) == ({3}, set())
    assert reruns(OLD, flat(1, 1), **same) == ({5}, set())
    assert reruns(OLD, flat(0.9, 1), accepting=True, **same) == ({5}, set())
    assert reruns(OLD, flat(0.9, 1), mode="record") == ({5}, set())


def test_the_history_keeps_each_case_and_what_was_accepted():
    def kept(now, **options):
        plan, evidence = scene(OLD, now, mode="record", **options)
        summaries = metric_summaries(plan, evidence.scores, decide(plan, evidence).metrics)
        return summaries["m"], stored_scores(plan, evidence.scores)["m"]

    now = steady(0.9, 0.9, 0.9, trials=3) | {"a3": [0, 2 / 3]}
    summary, scores = kept(now)
    assert (summary, scores["a3"]) == (
        MetricSummary(0.758333, 4, 2, 0.141451),
        (2, 0.333333, 0.111111, (0,)),
    )
    assert kept(now, accepting=True)[0] == structs.replace(summary, reset=True, waived=("a3",))
    slight = kept(steady(0.9, 0.9, 0.9, 0.8), accepting=True)[0]
    assert (slight.reset, slight.waived, kept(flat(1))[0].improved) == (False, ("a3",), True)


def acceptance(cases, **summary):
    return run(cases, "new", summary, accepted="why", parents=("p",))


def test_a_case_that_only_acceptances_measured_has_the_scores_of_the_last():
    proposed = [acceptance(flat(0.9) | {"a4": [mean] * 5}) for mean in (1, 0.5)]
    assert (
        scene(OLD, flat(0.9, cases=5), proposed=proposed)[0].metrics["m"].marks.before["a4"].mean
        == 0.5
    )


def test_what_only_another_line_has_measured_is_guarded():
    root = run(flat(0.9), id="root", generation=1)
    ours, other = (
        run(flat(0.9, cases=cases), id=name, parents=("root",), generation=generation)
        for name, cases, generation in (("ours", 4, 3), ("other", 5, 2))
    )
    assert judged([root, ours, other], flat(0.9, cases=5)).compared == 5


def test_only_an_acceptance_that_resets_the_metric_clears_its_best_level():
    history = [run(flat(0.9), "1"), run(flat(0.87), "2")]
    for reset in (False, True):
        plan, _ = scene(history, flat(0.84), proposed=[acceptance(flat(0.84), reset=reset)])
        assert (plan.metrics["m"].reset, not plan.metrics["m"].marks.peaks) == (reset, reset)


def test_taking_a_metric_off_a_case_can_be_accepted_or_quarantined():
    others = dict.fromkeys(["a1", "a2", "a3"], (0,))
    with_it = acceptance(flat(0.9), reset=True)
    scores = {i: each for i, each in with_it.scores["m"].items() if i in others}
    without_it = structs.replace(with_it, scores={"m": scores})
    without_the_case = acceptance(dict.fromkeys(others, (0.9,)), reset=True)
    found = [
        status(OLD, flat(0.9), carriers=others, proposed=[each])
        for each in (without_it, with_it, without_the_case)
    ]
    assert found == ["pass", "regression", "regression"]
    assert status(OLD, flat(0.9), carriers=others, quarantine=("a0",)) == "pass"


def test_removing_a_metric_can_be_accepted():
    gone = scenes.run(
        counts(flat(1)), accepted="why", metrics={"m": MetricSummary(None, 0, 0, reset=True)}
    )
    assert scene(OLD, flat(0.9), carriers={}, proposed=[gone])[0].metrics == {}


def test_a_lost_metric_is_reported_with_what_else_is_wrong():
    def kinds(now):
        others = dict.fromkeys(["a1", "a2", "a3"], (0,))
        return [kind for kind, *_ in texts(OLD, now, carriers=others)]

    assert (kinds(flat(0.5)), kinds(flat(None))) == (["vanished", "drop"], ["vanished", "errors"])


def test_the_best_level_is_found_wherever_it_lies():
    for means in ((0.9, 0.7, 0.8), (0.7, 0.9, 0.8), (0, 0.8, 0.9)):
        history = [run(flat(mean), str(n)) for n, mean in enumerate((*means, 0.6))]
        assert scene(history, flat(0.6))[0].metrics["m"].marks.peaks["m"].samples[
            "a0"
        ].mean == approx(0.9)


def test_the_worst_finding_comes_first():
    limits = {"max_drop": "0.05", "floor": "0.85"}
    found = texts(OLD, steady(0.9, 0.9, 0.9, 0.5), limits=limits)
    assert [each[:2] for each in found] == [("floor", "regression"), ("drop", "suspect")]


def test_a_base_that_is_down_is_named_as_the_cause():
    [(kind, outcome, text)] = texts(OLD, flat(0.8), state="down", drift_blocks=False)
    assert (kind, outcome) == ("errors", "inconclusive")
    assert text.startswith("fell, but the old version could not be run")


def test_figures_that_were_not_measured_are_left_out():
    first, same = judged([], flat(0.9)), judged(OLD, flat(0.9) | {"a0": [0.9] * 99 + [None]})
    assert (first.change, same.p_value, same.base_mean, same.errors) == (None, None, None, 1)


@pytest.mark.parametrize(
    ("now", "base", "expected"),
    [
        # The base fell by half as much or more, and the change is not provably worse than it.
        (steady(0.8, 0.8, 0.8, 0.4), flat(0.78), "both"),
        (flat(0.84), flat(0.88), "both"),
        # The base fell a little, but that is not what tips the scale.
        (steady(0.8, 0.8, 0.8, 0.4), flat(0.89), "change"),
        (flat(0.88), flat(0.895), "change"),
    ],
)
def test_who_is_to_blame_for_a_fall(now, base, expected):
    measure = metric_measures(*scene(OLD, now, base=base))["m"]
    assert blame(measure, measure.on_base) == expected


def test_the_history_leaves_quarantined_and_unmeasured_cases_out_of_the_mean():
    def summary(now, **options):
        plan, evidence = scene(OLD, now, mode="record", **options)
        return metric_summaries(plan, evidence.scores, decide(plan, evidence).metrics)["m"]

    assert summary(steady(0.1, 0.9, 0.9, 0.9), quarantine=("a0",)).mean == 0.9
    assert summary(flat(None)) == MetricSummary(None, 4, 0)
    assert summary(steady(0.8, 1, 1, 1), accepting=True).waived == ()
    under_floor = summary(steady(0.8, 1, 1, 1), accepting=True, limits={"floor": 1})
    assert under_floor.waived == ("a0",)


@pytest.mark.parametrize(
    ("since", "expected"), [(0.5, "pass"), (0.46, "pass"), (0.44, "regression"), (0, "regression")]
)
def test_what_a_removed_case_had_gained_still_offsets_a_fall(since, expected):
    history = [run(steady(0.9, 0.9, 0.15), "1"), run(steady(0.7, 0.7, since), "2")]
    assert status(history, steady(0.7, 0.7), allow_churn=False) == expected
    assert (
        status([*history, run(steady(0.7, 0.7), "3")], steady(0.7, 0.7), allow_churn=False)
        == expected
    )


@pytest.mark.parametrize(("first", "expected"), [(0.1, "pass"), (0.5, "regression")])
def test_what_a_newer_case_has_gained_offsets_a_fall(first, expected):
    levels = [steady(0.9, 0.9), steady(0.9, 0.9, first), steady(0.7, 0.7, 0.5)]
    history = [run(level, str(n)) for n, level in enumerate(levels)]
    assert status(history, levels[-1], allow_churn=False) == expected


def test_the_words_for_a_metric_are_those_of_scores():
    assert texts(OLD, flat(0.7)) == [("drop", "regression", "dropped 0.20, from 0.90 to 0.70")]


def with_old_versions(history, now, old, **options):
    """The plan and evidence of a change that removes the `old` cases, which score like this."""
    plan, evidence = scene(history, now, **options)
    plan = scenes.with_exam(plan, history, old)
    old = {f"{i}-old": values for i, values in old.items()}
    carriers, lineage = dict.fromkeys(plan.exam.suite, (0,)), plan.baseline.lineage
    metrics = plan_metrics({"m": carriers}, plan.exam.suite, plan.policy, "new", lineage)
    return (
        structs.replace(plan, exam=structs.replace(plan.exam, metrics=metrics)),
        structs.replace(evidence, counts=counts(now | old), scores=table(now | old)),
    )


def test_removing_the_cases_whose_score_fell_hides_nothing_and_can_be_accepted():
    sides = OLD, flat(0.9, cases=2), {"a2": [0.2] * 10, "a3": [0.3] * 10}
    limits = {"max_drop": "0.05", "floor": "0.85"}
    found = decide(*with_old_versions(*sides, limits=limits, allow_churn=False))
    metric = found.metrics["m"]
    assert (found.outcome, [each.kind for each in metric.findings]) == ("regression", ["drop"])
    assert (metric.mean, metric.change) == (approx(0.9), approx(-0.325))
    assert [each.id for each in metric.fallen] == ["a2-old", "a3-old"]
    plan, evidence = with_old_versions(*sides, accepting=True, mode="record")
    accepted = decide(plan, evidence)
    assert waived_cases(plan, accepted, evidence.counts) == {"a2", "a3"}
    summary = metric_summaries(plan, evidence.scores, accepted.metrics)["m"]
    assert (summary.cases, summary.waived, summary.reset) == (2, (), True)
    assert stored_scores(plan, evidence.scores)["m"].keys() == {"a0", "a1"}


def test_accepting_a_fallen_score_waives_no_pass_rate():
    plan, evidence = scene(OLD, flat(0.5), accepting=True, mode="record")
    assert waived_cases(plan, decide(plan, evidence), evidence.counts) == set()


def test_a_suite_that_never_passes_is_still_gated_by_a_metric_that_is_compared():
    def outcome(history, **options):
        plan, evidence = scene(history, flat(0.9), **options)
        failing = dict.fromkeys(evidence.counts, Counts(0, 10))
        return decide(plan, structs.replace(evidence, counts=failing)).outcome

    never = dict.fromkeys(flat(0.9), Counts(0, 5))
    history = [structs.replace(OLD[0], cases=never)]
    assert (outcome(history), outcome(history, limits={})) == ("pass", "no_baseline")
