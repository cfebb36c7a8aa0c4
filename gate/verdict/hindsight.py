"""What the verdict said of a recorded run's cases, worked out again from the history's counts."""

from collections.abc import Sequence

from gate.model.policy import Policy
from gate.model.result import CaseResult
from gate.model.snapshots import Snapshot
from gate.verdict.baseline import Baseline, build_baseline
from gate.verdict.decide import decide
from gate.verdict.evidence import Evidence
from gate.verdict.lineage import name_of, trace_lineage
from gate.verdict.plan import Plan


def last_cases(history: Sequence[Snapshot], policy: Policy) -> list[CaseResult]:
    """Of the last run. The history keeps no run of the base, so an edited case is not compared."""
    *earlier, run = history
    if not (suite := run.suite):
        return []
    counts = {case_id: run.counts(case_id) for case_id in suite}
    # Counts by other graders cannot say what broke or was fixed.
    baseline = None if run.regraded else _baseline(run, earlier, policy)
    plan = Plan(suite=suite, policy=policy, opening={}, baseline=baseline, only_suite=True)
    verdict = decide(plan, Evidence(counts=counts, summaries=run.results))
    fragile = set(verdict.fragile).union(*run.probes)
    return [
        CaseResult(
            case_id,
            suite[case_id].category,
            now.trials,
            now.passes,
            now.errors,
            baseline_trials=pair.before.trials if (pair := verdict.pairs.get(case_id)) else 0,
            baseline_passes=pair.before.passes if pair else 0,
            change=verdict.changes.get(case_id),
            fragile=case_id in fragile,
        )
        for case_id, now in counts.items()
    ]


def _baseline(run: Snapshot, earlier: list[Snapshot], policy: Policy) -> Baseline | None:
    """The one that the run had, which knew nothing of the runs recorded beside it."""
    known = [each for each in earlier if not run.generation or each.generation < run.generation]
    anchor = next((each.commit for each in known if (name_of(each),) == run.parents[:1]), "")
    lineage = trace_lineage(known, run.fingerprint, anchor)
    return build_baseline(lineage, run.suite or {}, policy) if lineage else None
