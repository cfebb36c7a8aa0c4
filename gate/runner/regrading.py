"""Which trials the first release would have graded otherwise. Asking costs no call."""

from gate.model.cases import Case
from gate.model.check import Exchange, nested
from gate.model.counts import Counts
from gate.model.trials import Trial
from gate.runner.grading import evaluate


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


async def is_rightly_graded(trial: Trial, case: Case, before: Counts | None) -> bool:
    """Whether a trial of another run has the grade that this run would give it."""
    return before is not None if trial.regraded else not await is_disputed(trial, case, before)
