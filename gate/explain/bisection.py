"""Finds the smallest harmful set of edits by bisection, with a sequential test at each step.

The search only proposes. A set is named once fresh trials of it alone fail an exact test against
fresh trials of the base, so the search's many looks add no wrong answers.

Edits that need each other are bisected as a group. A harmful group is then narrowed down to the
edits whose undoing is enough.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice, product
from math import ceil, log

from msgspec import structs

from gate.model.counts import Counts, Pair, added_up
from gate.model.errors import Halt
from gate.model.explanation import Cause, Edit, Explanation
from gate.model.text import counted
from gate.verdict.statistics import drop, p_value_of_drop

Subset = frozenset[int]
# Runs this many new trials of each case on the base with these edits, or raises Unrunnable.
Sample = Callable[[Subset, Sequence[str], int], Awaitable[Mapping[str, Counts]]]

MAX_CASES = 8
ALPHA = 0.01
# Past this p-value, more trials are not worth their cost.
HOPELESS = 0.4
# A case whose rate fell by this much leads the search alone, since others may have other causes.
CLEAR_DROP = 0.8
_ATTEMPTS, _PROBE_TRIALS, _MAX_LOOKS, _PROOF_LOOKS = 3, 3, 12, 3
_ODDS, _MAX_NARROWING, _TRIALS_TO_LEAD = 30, 40, 10
_BASE: Subset = frozenset()


class Unrunnable(Exception):
    """A mixture cannot be loaded, or crashes as today's target does not. It shows no harm."""


def most_telling(worse: Mapping[str, Pair[Counts]]) -> list[str]:
    # Among lesser drops, a failure says most where the case never used to fail.
    falls = {case: drop([pair]) for case, pair in worse.items()}
    return sorted(
        worse, key=lambda i: (falls[i] < CLEAR_DROP, not worse[i].before.clean, -falls[i], i)
    )


def check_budget(trials: int, max_trials: int) -> None:
    if trials > max_trials:
        raise Halt(f"the budget of {counted(max_trials, 'call')} is used up")


class Bisection:
    def __init__(
        self,
        edits: Sequence[Edit],
        worse: Mapping[str, Pair[Counts]],
        sample: Sample,
        max_trials: int,
        groups: Sequence[Subset] = (),
        spent: int = 0,
    ) -> None:
        """Sets up a search among the edits. With no `groups` each edit stands alone. `spent` trials
        are gone from the budget."""
        self._edits, self._sample, self._max_trials = edits, sample, max_trials
        self._groups = list(groups) or [frozenset([edit]) for edit in range(len(edits))]
        self._known = {case: worse[case] for case in most_telling(worse)[:MAX_CASES]}
        self._seen: dict[Subset, dict[str, Counts]] = defaultdict(lambda: defaultdict(Counts))
        self._unrunnable: dict[Subset, str] = {}
        self._trials = spent
        self._causes: list[Cause] = []
        # For each cause, the sets of edits of which undoing any one ends its harm.
        self._cures: list[list[Subset]] = []

    @property
    def base_obstacle(self) -> str:
        reason = self._unrunnable.get(_BASE)
        return "" if reason is None else f"the old version cannot be run ({reason})"

    def reverts(self) -> list[Subset]:
        """Returns the edits to undo, the least first. The last takes in all that is tied to a
        cause."""
        least = sorted(map(_union, islice(product(*self._cures), 4)), key=len)
        blamed = _union(cure for cures in self._cures for cure in cures)
        tied = _union(group for group in self._groups if group & blamed)
        return list(dict.fromkeys([*least, blamed, tied]))

    async def explain(self) -> Explanation:
        try:
            doubt = await self._find_causes()
        except Halt as halt:
            doubt = str(halt)
        sizes = len(self._edits), len(self._known), self._trials
        return Explanation(*sizes, tuple(self._causes), doubt)

    async def _find_causes(self) -> str:
        today = await self._run(_BASE, list(self._known), _PROBE_TRIALS)
        if self.base_obstacle:
            return self.base_obstacle
        failing = [case for case in self._known if Pair(today[case], self._known[case].now).worse]
        if not failing or self._evidence(today, list(self._known)) > log(_ODDS):
            return "with every edit undone, trials fail these cases today as well"
        for case in failing:
            self._known[case] = Pair(
                self._known[case].before.plus(today[case]), self._known[case].now
            )
        remaining, harmed = self._groups, failing
        while failing and remaining:
            leads = await self._leads(_union(remaining), failing)
            if not (leads and (found := await self._find_one(remaining, leads))):
                if obstacle := self._unrunnable.get(_union(remaining)):
                    return f"the edits cannot be run in a copy of the project: {obstacle}"
                return "no edit does enough harm to stand out from the noise"
            remaining = [group - found for group in remaining if group - found]
            others = _union(remaining)
            rest = await self._run(others, failing, _PROBE_TRIALS) if others else today
            restored = tuple(case for case in failing if self._evidence(rest, [case]) < 0)
            self._causes[-1] = structs.replace(self._causes[-1], restored=restored)
            # A flaky case can fail three times by chance, which is no sign of a second cause.
            failing = [case for case in failing if case not in restored and self._is_clear(case)]
            if failing and not await self._harms(others, failing[:1], _ODDS**2):
                break
        if not all(cause.restored for cause in self._causes[:-1]):
            await self._clear_innocents(harmed)
        return ""

    async def _leads(self, edits: Subset, failing: list[str]) -> list[str]:
        """Returns one case that has clearly dropped, or else all the steady ones."""
        for case in failing:
            if self._is_clear(case):
                await self._remeasure(edits, [case])
            if self._is_clear(case):
                return [case]
        leads = [case for case in failing if self._known[case].before.clean] or failing
        await self._remeasure(edits, leads)
        return [case for case in leads if self._known[case].worse]

    def _is_clear(self, case: str) -> bool:
        return drop([self._known[case]]) >= CLEAR_DROP

    async def _remeasure(self, edits: Subset, cases: list[str]) -> None:
        """Measures the lead cases afresh. Where replies vary, a case picked for a few bad trials
        looks worse than it is."""
        if not any(pair.now.mixed for pair in self._known.values()):
            return
        few = [case for case in cases if self._known[case].now.trials < _TRIALS_TO_LEAD]
        fresh = await self._run(edits, few, _TRIALS_TO_LEAD // 2) if few else {}
        for case in few:
            before, now = self._known[case]
            self._known[case] = Pair(before, now.plus(fresh[case]))

    async def _clear_innocents(self, harmed: list[str]) -> None:
        """Rules out the edits that do no harm. Each half of a harmless change may do harm without
        the other. Such a cause is dropped if the cases pass with only the other causes undone."""
        restored = [i for i in harmed if any(i in cause.restored for cause in self._causes)]
        positions = range(len(self._causes))
        fewer = (each for size in positions[1:] for each in combinations(positions, size))
        for kept in islice(fewer, _MAX_NARROWING) if restored else ():
            rest = _union(self._groups) - _union(c for at in kept for c in self._cures[at])
            for case in restored:
                if await self._harms(rest, [case], _ODDS**2) or rest in self._unrunnable:
                    break
            else:
                self._cures = [self._cures[at] for at in kept]
                *earlier, last = (self._causes[at] for at in kept)
                newly_restored = tuple(
                    i for i in restored if not any(i in e.restored for e in earlier)
                )
                self._causes = [*earlier, structs.replace(last, restored=newly_restored)]
                return

    async def _find_one(self, groups: list[Subset], leads: list[str]) -> Subset:
        for attempt in range(1, _ATTEMPTS + 1):
            odds = _ODDS**attempt
            found = await self._smallest(groups, leads, odds)
            harmful = _union(found)
            # A group that the others cannot run without is needed, but not to blame.
            blamed = [group for group in found if harmful - group not in self._unrunnable]
            cures = [await self._narrowed(harmful, g, leads, odds) for g in blamed or [harmful]]
            if cause := await self._proven(harmful, cures, leads):
                self._causes.append(cause)
                self._cures.append(cures)
                return _union(cures)
        return _BASE

    async def _smallest(self, groups: list[Subset], leads: list[str], odds: float) -> list[Subset]:
        """Returns the smallest set of groups that does harm. The shortest harmful run of groups
        ends in one that is needed. Keep it, and look before it for any other that it needs."""
        found: list[Subset] = []
        while groups:
            low, high = 0, len(groups)
            while high - low > 1:
                middle = (low + high) // 2
                if await self._harms(_union(found + groups[:middle]), leads, odds):
                    high = middle
                else:
                    low = middle
            found, groups = [groups[low], *found], groups[:low]
            if await self._harms(_union(found), leads, odds):
                break
        for group in list(found):
            if len(found) > 1 and await self._harms(_union(found) - group, leads, odds**2):
                found.remove(group)
        return found

    async def _narrowed(
        self, harmful: Subset, group: Subset, leads: list[str], odds: float
    ) -> Subset:
        """Returns a part of the group whose undoing is enough. Only passing trials can show
        that."""
        cure, tried = group, set[Subset]()
        while part := next((each for each in _parts(cure) if each not in tried), None):
            # A wide answer that is proven is worth more than a narrow one that is not.
            if len(tried) == _MAX_NARROWING or 2 * self._trials > self._max_trials:
                break
            tried.add(part)
            rest = harmful - part
            harms = await self._harms(rest, leads, odds) or await self._harms(rest, leads, odds**2)
            if not harms and rest not in self._unrunnable:
                cure = part
        return cure

    async def _proven(self, harmful: Subset, cures: list[Subset], leads: list[str]) -> Cause | None:
        """Returns the cause, if fresh trials prove it. Each cure must be shown to be needed:
        without it, the rest do better."""
        fall = drop([self._known[case] for case in leads])
        trials = min(20, ceil(6 / fall**2 / len(leads)), ceil(36 / len(leads)))
        subsets = [harmful, *(harmful - cure for cure in cures)]
        fresh = [dict.fromkeys(leads, Counts()) for _ in subsets]
        for _ in range(_PROOF_LOOKS):
            for subset, counts in zip(subsets, fresh, strict=True):
                more = await self._run(subset, leads, trials)
                if subset in self._unrunnable:
                    return None
                counts.update({case: counts[case].plus(more[case]) for case in leads})
            harmed, *spared = fresh
            p_value = max(p_value_of_drop(Pair(s[i], harmed[i]) for i in leads) for s in spared)
            if p_value <= ALPHA / _PROOF_LOOKS:
                named = sorted(_union(cures))
                return Cause(
                    tuple(self._edits[edit] for edit in named),
                    added_up(harmed.values()),
                    added_up(spared[0].values()),
                    tied=len(cures) == 1 < len(named),
                    beside=len(harmful) - len(named),
                )
            if p_value > HOPELESS:
                break
        return None

    async def _harms(self, subset: Subset, leads: list[str], odds: float) -> bool:
        """Whether these edits do the harm. Wald's test: trials go on until one side is `odds` times
        as likely as the other."""
        for _ in range(_MAX_LOOKS):
            if abs(self._evidence(self._seen[subset], leads)) >= log(odds):
                break
            await self._run(subset, leads, 1 if leads[3:] else 2)
        return subset not in self._unrunnable and self._evidence(self._seen[subset], leads) > 0

    def _evidence(self, seen: Mapping[str, Counts], cases: list[str]) -> float:
        """Returns the log of how much likelier these counts are at today's rates than at the
        base's."""
        known = zip(*(self._known[case] for case in cases), strict=True)
        # Drawn towards a half, since these cases were picked for their extreme counts.
        before, now = ((each.passes + 1) / (each.trials + 2) for each in map(added_up, known))
        passes, trials, _ = added_up(seen[case] for case in cases)
        return passes * log(now / before) + (trials - passes) * log((1 - now) / (1 - before))

    async def _run(self, subset: Subset, cases: list[str], trials: int) -> Mapping[str, Counts]:
        nothing = dict.fromkeys(cases, Counts())
        if subset in self._unrunnable:
            return nothing
        check_budget(self._trials + trials * len(cases), self._max_trials)
        self._trials += trials * len(cases)
        try:
            fresh = await self._sample(subset, cases, trials)
        except Unrunnable as error:
            self._unrunnable[subset] = str(error)
            return nothing
        if not added_up(fresh.values()).trials:
            raise Halt("a mixture of old and new met errors only")
        for case, counts in fresh.items():
            self._seen[subset][case] = self._seen[subset][case].plus(counts)
        return fresh


def _union(subsets: Iterable[Subset]) -> Subset:
    return _BASE.union(*subsets)


def _parts(group: Subset) -> Iterator[Subset]:
    """Yields its halves, its quarters and so on down to each edit, and then all but each edit."""
    edits, size = sorted(group), len(group)
    while size > 1:
        size = ceil(size / 2)
        yield from (frozenset(edits[at : at + size]) for at in range(0, len(edits), size))
    yield from (group - {edit} for edit in edits if len(edits) > 2)
