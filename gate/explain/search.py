"""After the verdict, if asked: reruns what broke with some of the edits, to find the cause."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, aclosing, suppress
from functools import partial

from msgspec import structs

from gate.explain.bisection import Bisection, Subset
from gate.explain.change import Change, options_change, whole_change
from gate.explain.fix import with_prompts, write_fix
from gate.explain.mixtures import Mixtures
from gate.model.counts import Counts, Pair
from gate.model.errors import GateError, Halt
from gate.model.explanation import Edit, Explanation
from gate.model.snapshots import Run
from gate.model.target import Target
from gate.project.checkouts.base import base_target
from gate.project.checkouts.checkout import NoPatch
from gate.project.checkouts.dependencies import with_todays_tools
from gate.project.checkouts.versions import Version
from gate.project.files.paths import shown
from gate.project.setup import Setup
from gate.session.session import Session
from gate.verdict.decide import Verdict
from gate.verdict.plan import Plan


async def explain(
    setup: Setup, plan: Plan, run: Run, verdict: Verdict, session: Session
) -> Explanation | None:
    """Returns the edits that did the harm. Nothing, unless cases got worse."""
    if not (setup.base and plan.mode == "check") or run.halted:
        return None
    suspect = [name for name in verdict.having("suspect") if not verdict.categories[name].excuse]
    doubted = verdict.having("regression") or suspect
    worse = {
        case: pair
        for case, pair in verdict.pairs.items()
        if pair.worse
        # The mixtures of a team's own tests have today's tests only.
        and (case in plan.suite or not setup.project.config.tests)
        and plan.category_of(case) in doubted
        and not plan.policy.is_quarantined(case)
    }
    if not worse:
        return None
    measured = plan.baseline.latest.fingerprint if plan.baseline else ""
    old = base_target(setup.base, setup.project, measured)
    if old is None or type(old) is not type(setup.project.config.target):
        return Explanation(doubt="the old version has no target of the same type")
    today = {i: trials for i, trials in run.all_trials.items() if i in worse}
    async with aclosing(Mixtures(setup, session, today)) as mixtures:
        search = _Search(setup, worse, mixtures)
        await session.supervised(search.run(old))
    return structs.replace(search.found, trials=mixtures.trials)


class _Search:
    """`found` holds what is known so far, in case a signal or the deadline ends the search."""

    def __init__(
        self,
        setup: Setup,
        worse: Mapping[str, Pair[Counts]],
        mixtures: Mixtures,
    ) -> None:
        self._setup, self._worse, self._mixtures = setup, worse, mixtures
        self.found = Explanation(doubt="the search was cut short")

    async def run(self, old: Target) -> None:
        base, project = self._setup.base, self._setup.project
        assert base
        obstacle = ""
        if not (old.exists_once or (old.self_contained and project.config.target.self_contained)):
            try:
                change = whole_change(base, project, old, self._setup.options.out)
                if not (obstacle := await self._explain(change)):
                    return
            except GateError as error:
                obstacle = error.cause
        await self._explain(options_change(base, project, old))
        if obstacle and not self.found.causes:
            doubt = f"the agent's files cannot be mixed: {obstacle}"
            self.found = structs.replace(self.found, doubt=doubt)

    async def _explain(self, change: Change) -> str:
        """Returns why the base cannot be run, if that is so."""
        if not change.edits:
            what = "prompt, setting or file" if change.has_files else "prompt or setting"
            self.found = Explanation(doubt=f"no {what} differs from the old version's")
            return ""
        bisection = Bisection(
            [self._for_report(change, edit) for edit in change.edits],
            self._worse,
            partial(self._sample, change),
            self._setup.options.explain_calls,
            change.groups,
            spent=self._mixtures.trials,
        )
        self.found = await bisection.explain()
        if self.found.causes:
            await self._fix(change, bisection.reverts())
        return bisection.base_obstacle

    async def _fix(self, change: Change, reverts: list[Subset]) -> None:
        found = self.found
        self.found = structs.replace(found, no_fix="its proof was cut short")
        try:
            fix = await write_fix(self._setup, change, reverts, self._worse, self._mixtures)
            self.found = structs.replace(found, fix=fix)
        except (NoPatch, Halt, GateError, OSError) as obstacle:
            self.found = structs.replace(found, no_fix=str(obstacle))

    async def _sample(
        self, change: Change, subset: Subset, cases: Sequence[str], trials: int
    ) -> Mapping[str, Counts]:
        def build(_: ExitStack) -> Version:
            # Watched files only go into the fingerprint, and a mixture may lack some.
            target = structs.replace(change.options.with_edits(subset), watch=())
            workspace = self._setup.project.workspace
            target = with_todays_tools(target, self._setup.project.config.target)
            if not change.has_files:
                return Version(target, workspace, "mixture")
            files = change.files.with_edits(subset)
            # An agent may also read its prompt's file by itself.
            with suppress(NoPatch):
                files = with_prompts(change, subset, files)
            return Version(target, workspace, "mixture", files)

        purpose = f"Trying {len(subset)} of {len(change.edits)} edits"
        return await self._mixtures.sample((change, subset), build, cases, trials, purpose)

    def _for_report(self, change: Change, edit: Edit) -> Edit:
        file = edit.file and shown(change.root / edit.file).encode(errors="replace").decode()
        return structs.replace(edit, file=file)
