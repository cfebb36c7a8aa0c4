"""Reruns what broke with the base's prompt and settings, to tell a bad change from drift."""

from gate.app.bar import Bar
from gate.app.project import Project
from gate.app.session import Session
from gate.core.baseline import Baseline
from gate.core.errors import GateError, Halt
from gate.core.records import Trial
from gate.inputs.fingerprints import fingerprint
from gate.inputs.prompts import scripts_for


async def rerun_base(
    session: Session, project: Project, bar: Bar, baseline: Baseline, ids: list[str]
) -> dict[str, list[Trial]]:
    """Nothing, if the base cannot be rerun: the regression then stands as it is."""
    target = bar.base_target(project) if ids else None
    try:
        # Only the very target that set the baseline can show that the model has changed since.
        if target is None or fingerprint(target) != baseline.latest.stamp.fingerprint:
            return {}
        wanted = dict.fromkeys(ids, bar.policy.baseline_trials)
        cases = [case for case in project.cases if case.id in wanted]
        pool = session.pool(await session.open(target), cases, scripts_for(cases, target))
        await pool.fill(wanted, "Rerunning the base", answered_before=(), fresh=True)
    except (GateError, Halt):
        return {}
    return pool.trials
