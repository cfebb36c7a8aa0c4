"""Reruns what broke on the base's prompt and settings: whole, to tell a bad change from drift,
and mixed with today's, to find the edit at fault."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import structs

from gate.explain.bisection import Bisection, Subset
from gate.inputs.files import shown
from gate.inputs.fingerprints import fingerprint
from gate.inputs.prompts import scripts_for
from gate.model.counts import Counts, Pair
from gate.model.errors import GateError, Halt
from gate.model.explanation import Explanation
from gate.model.replies import Request
from gate.model.snapshots import tally
from gate.model.target import Target
from gate.model.trials import Trial
from gate.pipeline.base import Bar
from gate.pipeline.project import Project
from gate.pipeline.session import Session
from gate.runner.pool import Pool
from gate.verdict.baseline import Baseline


async def rerun_base(
    session: Session, project: Project, bar: Bar, baseline: Baseline, ids: Sequence[str]
) -> dict[str, list[Trial]]:
    """Nothing, if the base cannot be rerun: the regression then stands as it is."""
    target = bar.base_target(project) if ids else None
    try:
        # Only the very target that set the baseline can show that the model has changed since.
        if not (target and target.self_contained):
            return {}
        if fingerprint(target) != baseline.latest.stamp.fingerprint:
            return {}
        pool = await _pool_for(target, session, project, ids)
        wanted = dict.fromkeys(ids, bar.policy.baseline_trials)
        await pool.fill(wanted, "Rerunning the base", answered_before=(), fresh=True)
    except (GateError, Halt):
        return {}
    return pool.trials


async def find_edits(
    session: Session, project: Project, bar: Bar, worse: Mapping[str, Pair], max_trials: int
) -> Explanation:
    old, new = bar.base_target(project), project.config.target
    if old is None or type(old) is not type(new):
        return Explanation(doubt="the base has no target of the same type")
    change, pools = Change(old, new), dict[Subset, Pool]()
    if not change.edits:
        return Explanation(doubt="no prompt or setting differs from the base's")

    async def sample(subset: Subset, cases: Sequence[str], trials: int) -> dict[str, Counts]:
        try:
            if subset not in pools:
                pools[subset] = await _pool_for(
                    change.with_edits(subset), session, project, [*worse]
                )
            pool, done = pools[subset], pools[subset].counts()
            wanted = {case: done[case].attempts + trials for case in cases}
            purpose = f"Trying {len(subset)} of {len(change.edits)} edits"
            await pool.fill(wanted, purpose, answered_before=worse, fresh=True)
        except GateError as error:
            raise Halt(f"a mixture of old and new cannot be run ({error.cause})") from None
        return {case: tally(pool.trials[case][-trials:]) for case in cases}

    clean = project.redactor.text
    edits = [
        structs.replace(e, old=clean(e.old), new=clean(e.new), file=e.file and shown(Path(e.file)))
        for e in change.edits
    ]
    found = await Bisection(edits, worse, sample, max_trials).explain()
    return structs.replace(found, doubt=clean(found.doubt))


async def _pool_for(target: Target, session: Session, project: Project, ids: Sequence[str]) -> Pool:
    wanted = set(ids)
    cases = [case for case in project.cases if case.id in wanted]
    scripts = scripts_for(cases, target)
    target.preflight([Request(c.id, 0, scripts[c.id][0], c.vars) for c in cases], project.env)
    return session.pool(await session.open(target), cases, scripts)
