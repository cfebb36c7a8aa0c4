"""Which trials the first release would have graded otherwise. Asking costs no call."""

from collections.abc import Iterable, Mapping

from gate.model.cases import Case
from gate.model.check import Exchange
from gate.model.counts import Counts
from gate.model.trials import Trial
from gate.runner.grading import evaluate, nested


async def is_disputed(trial: Trial, case: Case, before: Counts | None) -> bool:
    """`before` is the case's baseline, if that release graded it."""
    if before is None or trial.status == "error":
        return False
    # Where every trial passed, a pass can be no gain, so a right reply may count as one.
    if trial.status == "pass" and before.clean:
        return False
    for reply in trial.replies:
        if reply.former:
            return True
        for check in (each for each in nested(case.checks) if each.regraded):
            now = await evaluate(check, Exchange([], reply))
            then = await evaluate(check, Exchange([], reply, former=True))
            if now.status != then.status:
                return True
    return False


async def rightly_graded(
    saved: Iterable[Trial], cases: Iterable[Case], formerly_graded: Mapping[str, Counts]
) -> list[Trial]:
    """Those of another run's trials that have the grades which this run would give them."""
    by_id = {case.id: case for case in cases}

    async def stands(trial: Trial) -> bool:
        before = formerly_graded.get(trial.case)
        if trial.regraded:
            return before is not None
        return trial.case in by_id and not await is_disputed(trial, by_id[trial.case], before)

    return [trial for trial in saved if await stands(trial)]
