"""The third step: runs the plan's trials, and those that the counts on the way call for."""

import logging
import time
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack
from itertools import chain
from typing import Any

from gate.git import git_line
from gate.model.errors import GateError, Halt
from gate.model.snapshots import Run, Stamp, summarise_categories
from gate.model.text import counted, listing
from gate.output import redacted
from gate.project.checkouts.differences import Differences
from gate.project.project import Project
from gate.project.prompts import scripts_for
from gate.project.setup import RunOptions, Setup
from gate.session import run_folder
from gate.session.base import Base, Probes
from gate.session.costs import estimate
from gate.session.journal import SavedTrials
from gate.session.pool import Pool
from gate.session.session import Session
from gate.verdict.evidence import Evidence, count_trials
from gate.verdict.plan import Plan
from gate.verdict.reruns import Batch, first_batch, next_batch

log = logging.getLogger(__name__)


async def execute(
    setup: Setup, differences: Differences, plan: Plan, session: Session
) -> tuple[Run, Evidence, Base]:
    """Returns the run, its counts, and the base, which can still be asked for replies to show."""
    stamp = _stamp(setup.project)
    with ExitStack() as files:
        pool = await _open_pool(setup, plan, session, files)
    base = Base(setup, differences, plan, session, pool)
    runner = _Runner(differences, plan, session, pool, base)
    halted = await session.supervised(runner.run())
    trials = {i: case_trials for i, case_trials in pool.trials.items() if i in plan.suite}
    counts = {i: each for i, each in pool.counts().items() if i in plan.suite}
    was_opened = base.state in ("ran", "same")
    run = Run(
        stamp=stamp,
        trials=trials,
        exam_trials={i: each for i, each in pool.trials.items() if i not in plan.suite},
        on_base=base.trials,
        counts=counts,
        summaries=summarise_categories(plan.suite, counts, trials, plan.policy.scorecard),
        base_obstacle=base.obstacle,
        base_is_broken=base.version is not None and base.state == "absent",
        base_is_apart=base.is_apart,
        shared=differences.shared if was_opened and not (base.is_apart or halted) else "",
        lockfiles=tuple(differences.lockfiles) if base.trials and not halted else (),
        halted=halted,
    )
    return run, runner.evidence(summaries=run.summaries, halted=bool(halted)), base


class _Runner:
    """Runs batch after batch, until the counts call for no more."""

    def __init__(
        self, differences: Differences, plan: Plan, session: Session, pool: Pool, base: Base
    ) -> None:
        self._differences, self._plan, self._pool, self._base = differences, plan, pool, base
        self._probes = Probes(session)
        # The cases for which it is not yet known whether the change took their answer out.
        self._unknown = {} if plan.same_target else {case.id: case for case in session.cases}
        self._removed_answers: set[str] = set()

    def evidence(self, **facts: Any) -> Evidence:
        return count_trials(
            self._plan,
            self._pool.trials,
            self._base.trials,
            self._base.state,
            base_is_apart=self._base.is_apart,
            removed_answers=self._removed_answers,
            probes=self._probes.counts,
            **facts,
        )

    async def run(self) -> None:
        plan, base = self._plan, self._base
        try:
            await self._fill(first_batch(plan), "Running", fresh=False)
            while plan.gating:
                if plan.has_base:
                    self._find_removed_answers()
                if not (batch := next_batch(plan, self.evidence())):
                    break
                if batch.probes and base.version:
                    await self._probes.run(base.version, batch.probes)
                else:
                    await self._confirm(batch)
        except GateError as error:
            if not any(counts.trials for counts in self._pool.counts().values()):
                raise
            raise Halt(str(error)) from None

    async def _fill(self, batch: Batch, purpose: str, fresh: bool) -> None:
        pool = self._pool
        on_base = await self._base.pool() if batch.on_base else None
        await pool.fill(batch.change, purpose, fresh, (on_base, batch.on_base) if on_base else None)
        if pool.crashes and self._plan.has_base and (on_base := await self._base.pool()):
            await pool.fail_crashes_unlike(on_base)

    async def _confirm(self, batch: Batch) -> None:
        doubted = set(map(self._plan.category_of, batch.change | batch.on_base))
        log.debug(
            "Rerunning %s of %s, up to %s, and %s on the base",
            counted(len(batch.change), "case"),
            listing(sorted(doubted)),
            counted(max((batch.change | batch.on_base).values()), "trial"),
            len(batch.on_base),
        )
        cached = {
            case: len(trials)
            for case, trials in self._pool.trials.items()
            if any(t.cached for t in trials) and self._plan.category_of(case) in doubted
        }
        await self._fill(Batch(cached | batch.change, batch.on_base), "Confirming", fresh=True)

    def _find_removed_answers(self) -> None:
        """Looks for a case's answer in the change, once that case keeps failing."""
        marks, new_answers = self._plan.marks.before, self._plan.new_answers
        failing = [
            self._unknown.pop(i)
            for i, now in self._pool.counts().items()
            if i in self._unknown and i not in new_answers and now.trials > 1
            if not now.mostly_passes and (i not in marks or now.is_below(marks[i]))
        ]
        self._removed_answers |= self._differences.removed_answers(failing)


async def _open_pool(setup: Setup, plan: Plan, session: Session, files: ExitStack) -> Pool:
    """Opens the change's pool, with the trials that need not be run again. Nothing in the run's
    folder is touched until it is sure that the run can start."""
    options, project, cases = setup.options, setup.project, session.cases
    todays, old = [c for c in cases if not c.original], [c for c in cases if c.original]
    scripts = project.scripts(todays) | scripts_for(old, project.config.target)
    earlier = _earlier_trials(options, project, files)
    source = await session.source(session.change, scripts)
    # So that a broken test is found before a model is paid for, and blamed for it.
    if with_code := [case for case in todays if case.needs_sandbox]:
        from gate.lint.self_test import SelfTest

        await SelfTest(scripts, session.sandbox).require(with_code)
    if options.mode == "record":
        await session.try_judge(todays)
    run_folder.clear(options.out, keep_trials=options.resume)
    run_folder.identify(options.out, project)
    finished, cache = session.store(options.out / run_folder.CALLS), None
    if options.cache:
        run_folder.claim(folder := project.file.parent / ".gate" / "cache")
        cache = session.store(folder / f"{project.fingerprint}.jsonl")
    for each in session.callers:
        each.finished, each.cache = finished, cache
    keep = session.log(options.out / run_folder.TRIALS)
    pool = Pool(source, cases, keep, session.progress, _answered_before(plan))
    adopted = set[tuple[str, int]]()
    for trial in chain(*earlier):
        key = trial.case, trial.number
        if key in adopted or (trial.cached and not options.cache):
            continue
        if pool.adopt(trial):
            adopted.add(key)
            if options.merge:
                keep(trial)
    opening, done = first_batch(plan), Counter(case for case, _ in adopted)
    wanted = Counter(opening.change) - done + Counter(opening.on_base)
    if wanted and not session.own_tests:
        trials = [(case, wanted[case.id]) for case in cases]
        text = estimate(project, trials, scripts, plan.baseline.latest if plan.baseline else None)
        more = " Cases in doubt are then run again." if plan.baseline or plan.has_base else ""
        session.progress.tell(text + more)
    return pool


def _answered_before(plan: Plan) -> Collection[str]:
    marks = [exam.marks for exam in plan.exams]
    return {
        i for each in marks for i, old in (each.before | each.before_edit).items() if old.trials
    }


def _earlier_trials(options: RunOptions, project: Project, files: ExitStack) -> list[SavedTrials]:
    """Returns the trials of shards and of a run to resume, the newest first."""
    saved = run_folder.read_shards(options.merge, project, files) if options.merge else []
    if options.resume:
        saved.insert(0, SavedTrials(options.out / run_folder.TRIALS, files))
        has_work = saved[0] or (options.out / run_folder.CALLS).exists()
        if has_work and not run_folder.is_of(options.out, project):
            raise GateError(
                "--resume",
                "the saved run is of another prompt or model, or its address or code has changed",
                "Leave the flag out to start anew",
            )
    return saved


def _stamp(project: Project) -> Stamp:
    commit = project.env.get("GITHUB_SHA") or git_line(
        project.file.parent, "rev-parse", "--verify", "HEAD"
    )
    label = redacted(project.config.target.label)
    return Stamp(
        round(time.time(), 3),
        commit[:7],
        commit,
        label,
        project.fingerprint,
        project.judge_fingerprint,
    )
