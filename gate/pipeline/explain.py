"""After the verdict, if asked: reruns what broke with some of the edits, to find the cause."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from gate.explain.bisection import Bisection, Subset
from gate.explain.splitting import SplitChange
from gate.inputs.files import shown
from gate.model.counts import Counts, Pair
from gate.model.errors import GateError, Halt
from gate.model.explanation import Explanation
from gate.model.snapshots import Run, tally
from gate.model.target import Target
from gate.pipeline.commit_target import control_in
from gate.pipeline.load import Setup
from gate.pipeline.session import Session
from gate.runner.pool import Pool
from gate.verdict.decide import Verdict
from gate.verdict.plan import Plan


async def explain(
    setup: Setup, plan: Plan, run: Run, verdict: Verdict, session: Session
) -> Explanation | None:
    """Nothing, unless it was asked for and cases got worse."""
    if (
        not (setup.options.explain_calls and setup.base and plan.baseline and plan.mode == "check")
        or run.halted
    ):
        return None
    before, doubted = (
        plan.baseline.counts,
        verdict.having("regression") or verdict.having("suspect"),
    )
    pairs = {
        case_id: Pair(before[case_id], run.counts[case_id])
        for case_id, entry in plan.suite.items()
        if entry.category in doubted
        and case_id in before
        and not plan.policy.is_quarantined(case_id)
    }
    if not (worse := {case_id: pair for case_id, pair in pairs.items() if pair.worse}):
        return None
    found = [Explanation(doubt="the search was cut short")]

    async def search() -> None:
        found.append(await _find_edits(setup, session, worse))

    await session.supervised(search())
    return found[-1]


async def _find_edits(setup: Setup, session: Session, worse: Mapping[str, Pair]) -> Explanation:
    project = setup.project
    old, new = _base_target(setup), project.config.target
    if old is None or type(old) is not type(new):
        return Explanation(doubt="the base has no target of the same type")
    change, pools = SplitChange(old, new), dict[Subset, Pool]()
    if not change.edits:
        return Explanation(doubt="no prompt or setting differs from the base's")

    async def sample(subset: Subset, cases: Sequence[str], trials: int) -> dict[str, Counts]:
        try:
            if subset not in pools:
                pools[subset] = await session.pool_for(
                    change.with_edits(subset), project.workspace, worse, worse
                )
            pool, done = pools[subset], pools[subset].counts()
            wanted = {case: done[case].attempts + trials for case in cases}
            purpose = f"Trying {len(subset)} of {len(change.edits)} edits"
            await pool.fill(wanted, purpose, fresh=True)
        except GateError as error:
            raise Halt(f"a mixture of old and new cannot be run ({error.cause})") from None
        return {case: tally(pool.trials[case][-trials:]) for case in cases}

    clean = project.redactor.text
    edits = [
        structs.replace(e, old=clean(e.old), new=clean(e.new), file=e.file and shown(Path(e.file)))
        for e in change.edits
    ]
    found = await Bisection(edits, worse, sample, setup.options.explain_calls).explain()
    return structs.replace(found, doubt=clean(found.doubt))


def _base_target(setup: Setup) -> Target | None:
    with suppress(GateError):
        return (
            control_in(setup.base, setup.project, setup.project.overrides).target
            if setup.base
            else None
        )
    return None
