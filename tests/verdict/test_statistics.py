"""The statistics against SciPy and enumeration, and properties of the verdict."""

import itertools
import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from gate.model.cases import SuiteEntry
from gate.model.counts import Counts, Pair, percentile
from gate.model.policy import Policy
from gate.model.snapshots import Stamp, snapshot_of
from gate.verdict import statistics
from gate.verdict.baseline import build_baseline
from gate.verdict.decide import decide
from gate.verdict.evidence import Evidence
from gate.verdict.lineage import trace_lineage
from gate.verdict.plan import Plan
from gate.verdict.statistics import p_value_of_drop
from perf import worlds


def counts_of(trials):
    return trials.flatmap(lambda n: st.integers(0, n).map(lambda passes: Counts(passes, n)))


def pairs_of(most_trials):
    return st.builds(
        Pair, counts_of(st.integers(1, most_trials)), counts_of(st.integers(1, most_trials))
    )


@given(pairs_of(30))
def test_one_case_is_fishers_exact_test(pair):
    table = [[side.passes, side.trials - side.passes] for side in (pair.now, pair.before)]
    assert p_value_of_drop([pair]) == pytest.approx(
        stats.fisher_exact(table, "less").pvalue, abs=1e-12
    )


@given(st.lists(pairs_of(3), min_size=1, max_size=3))
def test_several_cases_agree_with_every_relabelling_of_their_trials(pairs):
    def relabellings(pair):
        passes, trials, _ = pair.before.plus(pair.now)
        outcomes = [1] * passes + [0] * (trials - passes)
        return [sum(chosen) for chosen in itertools.combinations(outcomes, pair.now.trials)]

    totals = [sum(each) for each in itertools.product(*map(relabellings, pairs))]
    observed = sum(pair.now.passes for pair in pairs)
    assert p_value_of_drop(pairs) == pytest.approx(sum(t <= observed for t in totals) / len(totals))


def test_the_normal_curve_takes_over_without_a_step(monkeypatch):
    rng = random.Random(1)
    pairs = [
        Pair(Counts(rng.randint(1, 4), 5), Counts(rng.randint(2, 8) - (n < 150), 10))
        for n in range(1001)
    ]
    approximate = p_value_of_drop(pairs)
    monkeypatch.setattr(statistics, "EXACT_CASES", 2000)
    assert 1e-6 < approximate < 0.4
    assert approximate == pytest.approx(p_value_of_drop(pairs), rel=0.02)


@given(counts_of(st.integers(3, 8)), st.integers(1, 3))
def test_pass_at_k_and_pass_all_k_agree_with_enumeration(counts, k):
    draws = list(itertools.combinations([n < counts.passes for n in range(counts.trials)], k))
    assert statistics.pass_at(k, [counts]) == pytest.approx(sum(map(any, draws)) / len(draws))
    assert statistics.pass_all(k, [counts]) == pytest.approx(sum(map(all, draws)) / len(draws))


def test_p95_is_by_nearest_rank():
    assert percentile(range(1, 21), Fraction(95, 100)) == 19


def test_kappa_of_a_worked_example():
    ratings = (
        [(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15
    )
    assert statistics.cohens_kappa(ratings) == 0.4
    assert statistics.cohens_kappa([(True, True)]) is None


def verdict_of(rows, policy):
    """Each row: its id, its category, and its passes two levels ago, one level ago and now."""
    suite = {f"c{row[0]}": SuiteEntry(row[1], f"d{row[0]}") for row in rows}
    *history, current = (
        snapshot_of(
            Stamp(n, fingerprint=str(n)),
            suite,
            {f"c{r[0]}": Counts(r[2 + n], trials) for r in rows},
        )
        for n, trials in enumerate((5, 5, 10))
    )
    plan = Plan(
        suite=suite,
        policy=policy,
        opening={},
        baseline=build_baseline(trace_lineage(history, "2"), suite, policy),
    )
    counts = {case_id: current.counts(case_id) for case_id in suite}
    return decide(plan, Evidence(counts=counts, summaries=current.results))


ROWS = st.lists(
    st.tuples(
        st.integers(0, 999),
        st.sampled_from("ab"),
        st.integers(3, 5),
        st.integers(2, 5),
        st.integers(0, 10),
    ),
    min_size=1,
    max_size=12,
    unique_by=lambda row: row[0],
)
POLICIES = st.builds(
    Policy,
    threshold=st.sampled_from([Fraction(0), Fraction(1, 20), Fraction(1, 4)]),
    floor=st.sampled_from([None, Fraction(1, 2)]),
    confirm=st.booleans(),
    critical=st.sampled_from([(), ("c1*",)]),
)


@given(ROWS, POLICIES, st.randoms())
def test_the_order_of_cases_never_matters(rows, policy, rng):
    assert verdict_of(rng.sample(rows, len(rows)), policy) == verdict_of(rows, policy)


@settings(max_examples=300)
@given(ROWS, POLICIES)
def test_more_passes_never_make_a_verdict_worse(rows, policy):
    severity = ["pass", "suspect", "regression"].index
    before = severity(verdict_of(rows, policy).outcome)
    for index, row in enumerate(rows):
        better = [*rows[:index], (*row[:-1], min(10, row[-1] + 1)), *rows[index + 1 :]]
        assert severity(verdict_of(better, policy).outcome) <= before


def deterministic(suite, broken, history=(), recording=False):
    return worlds.gate(
        suite, lambda case_id: case_id not in broken, history, str(broken), recording=recording
    )


@given(st.integers(1, 80), st.integers(0, 8))
@settings(max_examples=25)
def test_one_broken_case_of_ten_always_fails(categories, already_failing):
    suite = worlds.make_suite(10, categories)
    old = [f"c0-{n}" for n in range(already_failing)]
    history = [deterministic(suite, old, recording=True)[1]]
    assert deterministic(suite, [*old, "c0-9"], history)[0].outcome == "regression"


@given(st.integers(1, 5), st.integers(0, 18))
@settings(max_examples=40)
def test_a_drop_of_exactly_the_threshold_always_passes(twenties, failing_twentieths):
    suite = worlds.make_suite(20 * twenties, 1)
    ids, old = list(suite), failing_twentieths * twenties
    history = [deterministic(suite, ids[:old], recording=True)[1]]
    assert deterministic(suite, ids[: old + twenties], history)[0].outcome == "pass"
    assert deterministic(suite, ids[: old + twenties + 1], history)[0].outcome == "regression"
