"""A pool whose trials come from runs of a test tool, each of which tries many cases at once."""

from collections.abc import Collection, Mapping
from secrets import token_hex
from typing import Any

from gate.model.errors import Halt
from gate.model.messages import MessageDict
from gate.model.trials import CheckResult, Round, Status, Trial
from gate.pipeline.own_tests.supply import Supply
from gate.runner.pool import OUTAGES_IN_A_ROW, Pool, TrialKey
from gate.targets.own_tests.tool import NoResults
from gate.tool_reports.results import Attempt

Work = list[tuple["ToolPool", list[TrialKey]]]


class ToolPool(Pool):
    def __init__(self, supply: Supply, is_today: bool, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._supply, self._is_today = supply, is_today
        self._lost_rounds: list[int] = []
        # Some tests, and the other checkout that they are run in.
        self.detour: tuple[Collection[str], Supply] | None = None

    async def fill(
        self,
        wanted: Mapping[str, int],
        purpose: str,
        fresh: bool,
        beside: tuple[Pool, Mapping[str, int]] | None = None,
    ) -> None:
        work: Work = [(self, self._missing(wanted, fresh))]
        if beside and isinstance(other := beside[0], ToolPool):
            work.append((other, other._missing(beside[1], fresh)))
        await self._take_turns(work, purpose)
        outages = [(pool, list(filter(pool._met_outage, keys))) for pool, keys in work]
        await self._take_turns(outages, "Retrying errors")

    async def _take_turns(self, work: Work, purpose: str) -> None:
        """One run of each side after the other, so that both meet the provider in one state."""
        if not (total := sum(len(keys) for _, keys in work)):
            return
        self._progress.begin(purpose, total)
        sides = [(pool, _rounds(keys)) for pool, keys in work]
        while any(rounds and not pool.failure for pool, rounds in sides):
            for pool, rounds in sides:
                if rounds and not pool.failure:
                    with self._sparing(pool):
                        await pool._round(rounds.pop(0))

    async def _round(self, numbers: dict[str, int]) -> None:
        attempts = await self._take(numbers)
        trials = [self._keep(self._trial_of(i, n, attempts[i])) for i, n in numbers.items()]
        for trial in trials:
            self._progress.advance(trial)
        is_lost = all(map(self._met_outage, numbers.items()))
        self._lost_rounds = [*self._lost_rounds, len(trials)] if is_lost else []
        if self._lost_rounds[1:] and (lost := sum(self._lost_rounds)) >= OUTAGES_IN_A_ROW:
            raise Halt(f"{lost:,} trials in a row met errors ({trials[-1].reason})")

    async def _take(self, ids: Collection[str]) -> dict[str, Attempt | None]:
        diverted, other = self.detour or ((), self._supply)
        # A test and its old version may draw on the same attempts, so they take turns.
        old = [i for i in ids if self._cases[i].original and i not in diverted]
        attempts = await self._supply.take([i for i in ids if i not in diverted and i not in old])
        attempts |= await self._supply.take(old)
        try:
            return attempts | await other.take([i for i in ids if i in diverted])
        except NoResults:
            if self._is_today:
                raise
            # New tests may need what only the change has.
            return dict.fromkeys(ids) | attempts

    def _trial_of(self, case_id: str, number: int, attempt: Attempt | None) -> Trial:
        case = self._cases[case_id]
        if attempt is None or attempt.status == "skip":
            reason = f"it was skipped: {attempt.reason}" if attempt else "the tool did not run it"
            # A version that lacks the test has met no outage, and another try would not help.
            return Trial(
                case_id,
                number,
                self._runner.key(case),
                "error",
                reason,
                (Round([]),),
                crashed=not self._is_today,
                of_base=bool(case.original),
                id=token_hex(8),
            )
        status: Status = attempt.status
        scores = {name: n for name, n in attempt.numbers.items() if name in case.metrics}
        result = CheckResult(status, attempt.reason)
        if stray := next((name for name, score in scores.items() if not 0 <= score <= 1), None):
            scores = {name: score for name, score in scores.items() if 0 <= score <= 1}
            # That leaves the score unknown, and the test's own result as it is.
            checks = (result, CheckResult("error", f"its {stray} is not from 0 to 1"))
        asked: list[MessageDict] = [{"role": "user", "content": attempt.input}] * attempt.is_data
        round_ = Round(
            asked,
            None if status == "error" else attempt.reply,
            checks if stray else (result,),
            scores=tuple(scores.items()),
        )
        key = self._runner.key(case)
        return Trial(
            case_id,
            number,
            key,
            status,
            attempt.reason,
            (round_,),
            id=token_hex(8),
            of_base=bool(case.original),
        )


def _rounds(keys: list[TrialKey]) -> list[dict[str, int]]:
    """Each has at most one trial of a case, by its number."""
    rounds: list[dict[str, int]] = []
    taken: dict[str, int] = {}
    for case, number in keys:
        taken[case] = position = taken.get(case, -1) + 1
        if position == len(rounds):
            rounds.append({})
        rounds[position][case] = number
    return rounds
