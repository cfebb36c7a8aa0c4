"""Finds the smallest harmful set of edits by bisection, with a sequential test at each step.

The search only proposes. A set is named once fresh trials of it alone fail an exact test against
fresh trials of the base, so the search's many looks add no wrong answers.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from math import ceil, log

from msgspec import structs

from gate.model.counts import Counts, Pair, added_up
from gate.model.errors import Halt
from gate.model.explanation import Cause, Edit, Explanation
from gate.model.text import counted
from gate.verdict.statistics import drop, p_value_of_drop

Subset = frozenset[int]
# Runs this many new trials of each case on the base with these edits.
Sample = Callable[[Subset, Sequence[str], int], Awaitable[Mapping[str, Counts]]]

MAX_CASES = 8
ALPHA = 0.01
# A case whose rate fell by this much leads the search alone, since others may have other causes.
CLEAR_DROP = 0.8
_ATTEMPTS, _PROBE_TRIALS, _MAX_LOOKS, _PROOF_LOOKS = 3, 3, 12, 3
_ODDS, _HOPELESS = 30, 0.4
_BASE: Subset = frozenset()


class Bisection:
    def __init__(
        self, edits: Sequence[Edit], worse: Mapping[str, Pair], sample: Sample, max_trials: int
    ) -> None:
        self._edits, self._sample, self._max_trials = edits, sample, max_trials
        # Among lesser drops, a failure says most where the case never used to fail.
        falls = {case: drop([pair]) for case, pair in worse.items()}
        telling = sorted(
            worse, key=lambda i: (falls[i] < CLEAR_DROP, not worse[i].before.clean, -falls[i], i)
        )[:MAX_CASES]
        self._known = {case: worse[case] for case in telling}
        self._seen: dict[Subset, dict[str, Counts]] = defaultdict(lambda: defaultdict(Counts))
        self._trials = 0
        self._causes: list[Cause] = []

    async def explain(self) -> Explanation:
        try:
            doubt = await self._find_causes()
        except Halt as halt:
            doubt = str(halt)
        sizes = len(self._edits), len(self._known), self._trials
        return Explanation(*sizes, tuple(self._causes), doubt)

    async def _find_causes(self) -> str:
        today = await self._run(_BASE, list(self._known), _PROBE_TRIALS)
        failing = [case for case in self._known if Pair(today[case], self._known[case].now).worse]
        if not failing or self._evidence(today, list(self._known)) > log(_ODDS):
            return "the base's prompt and settings fail these cases today as well"
        for case in failing:
            self._known[case] = Pair(
                self._known[case].before.plus(today[case]), self._known[case].now
            )
        remaining = list(range(len(self._edits)))
        while failing and remaining:
            clear = drop([self._known[failing[0]]]) >= CLEAR_DROP
            steady = [case for case in failing if self._known[case].before.clean]
            leads = failing[:1] if clear else steady or failing
            if not (found := await self._find_one(remaining, leads)):
                return "no edit does enough harm to stand out from the noise"
            remaining = [edit for edit in remaining if edit not in found]
            rest = (
                await self._run(frozenset(remaining), failing, _PROBE_TRIALS)
                if remaining
                else today
            )
            restored = tuple(case for case in failing if self._evidence(rest, [case]) < 0)
            self._causes[-1] = structs.replace(self._causes[-1], restored=restored)
            # A flaky case can fail three times by chance, which is no sign of a second cause.
            failing = [
                case
                for case in failing
                if case not in restored and drop([self._known[case]]) >= CLEAR_DROP
            ]
            if failing and not await self._harms(frozenset(remaining), failing[:1], _ODDS**2):
                break
        return ""

    async def _find_one(self, edits: list[int], leads: list[str]) -> Subset:
        for attempt in range(1, _ATTEMPTS + 1):
            found = await self._smallest(edits, leads, _ODDS**attempt)
            if cause := await self._proven(found, leads):
                self._causes.append(cause)
                return found
        return _BASE

    async def _smallest(self, edits: list[int], leads: list[str], odds: float) -> Subset:
        """The shortest harmful run of edits ends in one that is needed. Keep it, and look before
        it for any other that it needs."""
        found = _BASE
        while edits:
            low, high = 0, len(edits)
            while high - low > 1:
                middle = (low + high) // 2
                if await self._harms(found.union(edits[:middle]), leads, odds):
                    high = middle
                else:
                    low = middle
            found, edits = found | {edits[low]}, edits[:low]
            if await self._harms(found, leads, odds):
                break
        for edit in sorted(found):
            if len(found) > 1 and await self._harms(found - {edit}, leads, odds**2):
                found -= {edit}
        return found

    async def _proven(self, found: Subset, leads: list[str]) -> Cause | None:
        """Each edit must be shown to be needed: without it, the rest do better."""
        fall = drop([self._known[case] for case in leads])
        trials = min(20, ceil(6 / fall**2 / len(leads)), ceil(36 / len(leads)))
        subsets = [found, *(found - {edit} for edit in sorted(found))]
        fresh = [dict.fromkeys(leads, Counts()) for _ in subsets]
        for _ in range(_PROOF_LOOKS):
            for subset, counts in zip(subsets, fresh, strict=True):
                more = await self._run(subset, leads, trials)
                counts.update({case: counts[case].plus(more[case]) for case in leads})
            harmed, *spared = fresh
            p_value = max(p_value_of_drop(Pair(s[i], harmed[i]) for i in leads) for s in spared)
            if p_value <= ALPHA / _PROOF_LOOKS:
                edits = tuple(self._edits[edit] for edit in sorted(found))
                return Cause(edits, added_up(harmed.values()), added_up(spared[0].values()))
            if p_value > _HOPELESS:
                break
        return None

    async def _harms(self, subset: Subset, leads: list[str], odds: float) -> bool:
        """Wald's test: trials go on until one side is `odds` times as likely as the other."""
        for _ in range(_MAX_LOOKS):
            if abs(self._evidence(self._seen[subset], leads)) >= log(odds):
                break
            await self._run(subset, leads, 1 if leads[3:] else 2)
        return self._evidence(self._seen[subset], leads) > 0

    def _evidence(self, seen: Mapping[str, Counts], cases: list[str]) -> float:
        """The log of how much likelier these counts are at today's rates than at the base's."""
        known = zip(*(self._known[case] for case in cases), strict=True)
        # Drawn towards a half, since these cases were picked for their extreme counts.
        before, now = ((each.passes + 1) / (each.trials + 2) for each in map(added_up, known))
        passes, trials, _ = added_up(seen[case] for case in cases)
        return passes * log(now / before) + (trials - passes) * log((1 - now) / (1 - before))

    async def _run(self, subset: Subset, cases: list[str], trials: int) -> Mapping[str, Counts]:
        if self._trials + trials * len(cases) > self._max_trials:
            raise Halt(f"the budget of {counted(self._max_trials, 'call')} is used up")
        self._trials += trials * len(cases)
        fresh = await self._sample(subset, cases, trials)
        if not added_up(fresh.values()).trials:
            raise Halt("a mixture of old and new met errors only")
        for case, counts in fresh.items():
            self._seen[subset][case] = self._seen[subset][case].plus(counts)
        return fresh
