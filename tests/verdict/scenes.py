"""Builds runs from plain numbers and puts them to the verdict code, whose API only this file knows.

A case's result is `(passes, trials)` or `(passes, trials, errors)`. The first letter of its id is
its category. `rules` are fields of the policy, and `options` those of the policy or the plan.
"""

import math

from msgspec import structs

from gate.model import counts as counting
from gate.model.cases import SuiteEntry
from gate.model.counts import Counts, Pair
from gate.model.policy import Limits, Policy
from gate.model.replies import Reply
from gate.model.result import CaseResult, Result
from gate.model.scorecards import Score, Scorecard
from gate.model.snapshots import Snapshot, Stamp, Summary, snapshot_of
from gate.model.trials import Round, Trial
from gate.reports.findings import worded
from gate.verdict import comparison, evidence, statistics, trends
from gate.verdict import decide as verdicts
from gate.verdict import lineage as edits
from gate.verdict import statistics as power
from gate.verdict.baseline import build_baseline
from gate.verdict.churn import Move, log_odds_of_harm
from gate.verdict.lineage import trace_lineage
from gate.verdict.measure import alpha_for
from gate.verdict.plan import Plan, opening_trials
from gate.verdict.reruns import first_batch, next_batch
from gate.verdict.series import PASS_RATES
from gate.verdict.wordings import Wording

__all__ = ["Counts", "counting", "statistics"]

_PLAN_OPTIONS = (
    "mode",
    "scope",
    "accepting",
    "scheduled",
    "also_fail_on",
    "same_target",
    "runs_code",
    "edited_critical",
    "allowed_repairs",
    "regraded",
    "only_suite",
    "pushed",
    "adds_gate",
    "lends_packages",
    "failing_on_main",
    "examined",
    "new_answers",
    "unexamined",
    "originals",
    "exam",
    "has_base",
)


def numbered(**categories):
    """`numbered(a=[(1, 1), (0, 1)])` has the cases `a0` and `a1`."""
    return {
        f"{name}{number}": Counts(*result)
        for name, results in categories.items()
        for number, result in enumerate(results)
    }


def counts_of(cases):
    return {case: Counts(*result) for case, result in cases.items()}


def pairs(*sides):
    return [Pair(Counts(*before), Counts(*now)) for before, now in sides]


def suite_of(ids, **contents):
    """`contents` gives a case a digest other than its id, or a `(category, digest)`."""
    listed = {case: contents.get(case, case) for case in ids}
    return {
        case: SuiteEntry(case[0], each) if isinstance(each, str) else SuiteEntry(*each)
        for case, each in listed.items()
    }


def policy(categories=None, **rules):
    limits = {name: Limits(**own) for name, own in (categories or {}).items()}
    return Policy(categories=limits, **rules)


def run(cases, prompt="old", *, model="m", time=0, suite=None, **fields):
    stamp = Stamp(time, target=model, fingerprint=prompt)
    return snapshot_of(stamp, suite or suite_of(cases), counts_of(cases), **fields)


def bare_run(**rates):
    """An entry with no cases. A category is a pass rate, or `(pass rate, total, passed)`."""
    results = {
        name: Summary(*each) if isinstance(each, tuple) else Summary(each)
        for name, each in rates.items()
    }
    return Snapshot(results=results)


def measured(snapshot, score=None, **usage):
    """The run with these figures in the summary of each category."""
    usage["score"] = None if score is None else Score(score, {})
    results = {name: structs.replace(each, **usage) for name, each in snapshot.results.items()}
    return structs.replace(snapshot, results=results)


def _as_run(each, prompt):
    return run(each, prompt) if isinstance(each, dict) else each


def _as_history(history):
    """Plain cases stand for a run of a prompt of their own."""
    return [_as_run(each, f"version {number}") for number, each in enumerate(history)]


def baseline(history, suite, prompt="new", **rules):
    lineage = trace_lineage(_as_history(history), prompt)
    return lineage and build_baseline(lineage, suite, policy(**rules))


def pooled(runs, suite):
    return PASS_RATES.pool(runs, suite)


def plan(history, suite, judges_change=True, **options):
    own = {name: options.pop(name) for name in _PLAN_OPTIONS if name in options}
    return Plan(
        suite=suite,
        policy=policy(**options),
        opening=dict.fromkeys(suite, 1),
        judges_change=judges_change,
        has_base=own.pop("has_base", bool(history)),
        baseline=baseline(history, suite, **options),
        recent=_as_history(history),
        **own,
    )


def _scene(
    history,
    now,
    base=None,
    halted=False,
    state=None,
    repaired=None,
    probes=None,
    first_trials=None,
    apart=True,
    facts=None,
    **options,
):
    now = _as_run(now, "new")
    found = evidence.Evidence(
        counts={case: now.counts(case) for case in now.suite},
        summaries=now.results,
        on_base=counts_of(base or {}),
        base_state=state or ("ran" if base else "unneeded"),
        repaired=repaired or {},
        probes=None if probes is None else list(map(counts_of, probes)),
        first_trials=counts_of(first_trials or {}),
        halted=halted,
        base_is_apart=apart,
        **facts or {},
    )
    return plan(history, now.suite, **options), found


def decide(history, now, **options):
    """`base=` says how the base's own prompt does today, and `halted=` that the run ended early."""
    return with_texts(verdicts.decide(*scene(history, now, **options)))


def with_exam(today, history, old, intended=()):
    """The plan with the base's cases. The version of each `old` case that the base has is `id-old`,
    and those that are `intended` have a new answer."""
    then = _as_history(history)[-1].suite
    versions = {i: f"{i}-old" for i in old}
    today = structs.replace(
        today,
        originals={name: i for i, name in versions.items()},
        examined=frozenset(versions.keys() & today.suite.keys()),
        new_answers={i: versions[i] for i in intended},
    )
    suite = {i: then[was] for i, was in edits.former_ids(then, today.suite).items()}
    suite |= {name: then[i] for i, name in versions.items()}
    second = structs.replace(
        today,
        suite=suite,
        opening=dict.fromkeys(suite, 1),
        baseline=build_baseline(today.baseline.lineage, suite, today.policy),
        mode="check",
        scope="base",
    )
    return structs.replace(today, exam=second)


def scene(history, now, old=None, intended=(), **options):
    """The plan and the evidence. `old` says how the change does on cases as the base has them."""
    today, found = _scene(history, now, **options)
    if old is None:
        return today, found
    counts = {**found.counts, **counts_of({f"{i}-old": each for i, each in old.items()})}
    return with_exam(today, history, old, intended), structs.replace(found, counts=counts)


def reruns(history, now, **options):
    return next_batch(*scene(history, now, **options)).change


def first_reruns_of_base(history, suite, **options):
    return first_batch(plan(history, suite, **options)).on_base


def reruns_of_base(history, now, **options):
    return next_batch(*scene(history, now, **options)).on_base


def probe_trials(history, now, **options):
    return list(next_batch(*_scene(history, now, **options)).probes)


def odds_of_harm(moves, *wordings):
    """A move is `(passed before, flipped)`, and a wording names the cases that it flipped."""
    groups = {}
    for case, move in moves.items():
        groups.setdefault(case[0], {})[case] = Move(*move)
    known = [Wording(frozenset(each.split()), moves) for each in wordings]
    return {name: math.exp(each) for name, each in log_odds_of_harm(groups, known).items()}


def opening(ids, least=1, recording=False, pooled=None, **rules):
    return opening_trials(suite_of(ids), least, recording, policy(**rules), counts_of(pooled or {}))


def fails_on(outcome, **options):
    return plan([], {}, **options).fails_on(outcome)


def alpha(categories, **rules):
    return alpha_for(categories, policy(**rules))


def scorecard():
    return Scorecard(weights={"passed": 1})


def suite_edits(before, now):
    """The kinds of edit that there were, with their cases."""
    found = structs.asdict(edits.suite_edits(before, now))
    return {kind: list(ids) for kind, ids in found.items() if ids}


def former_ids(before, now):
    return edits.former_ids(before, now)


def detectable_drop(cases, known=(), alpha=0.02, **rules):
    counts, own = [Counts(*each) for each in known], policy(**rules)
    return power.detectable_drop(cases, counts, own, own.threshold, alpha)


def timeline(history):
    return trends.timeline_of(_as_history(history))


def course(series):
    return trends.course_of([Counts(*each) for each in series])


def advice(history, suite=None):
    runs = _as_history(history)
    notes = trends.advice_for(runs, runs[-1].suite if suite is None else suite)
    return [(note.text, note.warning) for note in notes]


def trial(status, *texts, repaired=False, **usage):
    """A trial with a round for each reply's text."""
    rounds = tuple(Round([], Reply(text, **usage), repair=repaired) for text in texts)
    return Trial("", 0, "", status, rounds=rounds, repairable=repaired)


def candidate(name, cases, card=None, suite=None):
    """A case is a list of trials, or a string with a letter for each: pass, fail or error."""
    statuses, suite = {"p": "pass", "f": "fail", "e": "error"}, suite or suite_of(cases)
    trials, results = {}, []
    for case, given in cases.items():
        own = [trial(statuses[each]) if isinstance(each, str) else each for each in given]
        if own:
            trials[case] = [structs.replace(t, key=f"{name}:{suite[case].digest}") for t in own]
        passes, errors = (sum(t.status == status for t in own) for status in ("pass", "error"))
        results.append(CaseResult(case, suite[case].category, len(own) - errors, passes, errors))
    result = Result(verdict="pass", exit_code=0, scorecard=card, cases=tuple(results))
    return comparison.Candidate(name, result, trials)


def shared_cases(*candidates):
    return comparison.shared_cases(candidates)


def duels(wins, ties, losses):
    return comparison.Duels(wins, ties, losses)


def standings(*candidates, by_judge=None):
    shared = shared_cases(*candidates)
    return [comparison.standing(each, candidates[0], shared, by_judge) for each in candidates]


def with_texts(verdict):
    """The verdict with its findings worded, as a result has them."""
    texts = {"categories": worded(verdict.categories), "metrics": worded(verdict.metrics)}
    return structs.replace(verdict, **texts)
