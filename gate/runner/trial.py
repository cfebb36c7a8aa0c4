"""One trial: for each turn, ask, answer any tool calls, check, and feed a failure back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from secrets import token_hex

from msgspec import structs

from gate.model.cases import Case
from gate.model.check import Exchange
from gate.model.errors import Crash, Outage
from gate.model.messages import Message, MessageDict, as_dicts
from gate.model.replies import Reply, Request
from gate.model.sandbox import Sandbox
from gate.model.text import digest
from gate.model.trials import REPAIR_OPENING, CheckResult, Round, Trial
from gate.runner.caller import Caller
from gate.runner.grading import grade, overall
from gate.runner.judgements import Judgements
from gate.runner.tool_loop import ToolLoop

_ENDLESS = "was still calling tools after {} steps"
_REPAIR = REPAIR_OPENING + "\n\n{}\n\nSend a corrected reply, in the same form."


def trial_key(fingerprint: str, case: Case) -> str:
    """Returns what tells a saved trial of this target and case from any other."""
    # A trial that was saved before a check got its `metric` has no score for it.
    scored = f"+{digest(case.metrics)}" if case.metrics else ""
    return f"{fingerprint}{scored}:{case.digest}"


@dataclass(frozen=True)
class SuiteSource:
    """The source of a suite's trials: it puts each case to one version of the target."""

    caller: Caller
    judgements: Judgements | None
    fingerprint: str
    # By case: for each turn, the messages that it adds.
    scripts: dict[str, list[list[MessageDict]]]
    allow_truncated: bool
    concurrency: int
    sandbox: Sandbox | None = None
    # For the cases of the base.
    base_judgements: Judgements | None = None
    can_crash = True

    def key(self, case: Case) -> str:
        return trial_key(self.fingerprint, case)

    def batches(self, keys: list[tuple[str, int]]) -> list[list[tuple[str, int]]]:
        return [[key] for key in keys]

    async def trials(self, batch: Sequence[tuple[Case, int]], fresh: bool) -> list[Trial]:
        return [await self.trial(case, number, fresh) for case, number in batch]

    async def trial(self, case: Case, number: int, fresh: bool) -> Trial:
        trial = await _Conversation(self, case, number, fresh).run()
        if trial.status != "error":
            self.caller.forget(case.id, number)
            self.caller.trials += 1
        return trial


class _Conversation:
    def __init__(self, source: SuiteSource, case: Case, number: int, fresh: bool) -> None:
        self._source, self._case, self._number, self._fresh = source, case, number, fresh
        self._messages: list[Message] = []
        self._rounds: list[Round] = []
        self._tool_loop = ToolLoop(source.caller, case, number, fresh)
        self._judgements = source.base_judgements if case.original else source.judgements
        self._judged_from_cache = False

    async def run(self) -> Trial:
        case, result, crashed, turn = self._case, CheckResult("pass"), False, 0
        try:
            for turn, added in enumerate(self._source.scripts[case.id]):
                if (result := await self._turn(turn, added)).status != "pass":
                    break
        except (Crash, Outage) as error:
            result, crashed = CheckResult("error", str(error)), isinstance(error, Crash)
        place = f"turn {turn + 1}: " if len(case.turns) > 1 and result.reason else ""
        return Trial(
            case.id,
            self._number,
            self._source.key(case),
            result.status,
            place + result.reason,
            tuple(self._rounds),
            crashed,
            id=token_hex(8),
            repairable=case.repairs > 0,
            of_base=bool(case.original),
        )

    async def _turn(self, turn: int, added: list[MessageDict]) -> CheckResult:
        """Every round of a turn meets all its checks, so that a repair cannot drop a constraint."""
        for repair in range(self._case.repairs + 1):
            checks = await self._round(turn, added, bool(repair))
            feedback = [each.feedback for each in checks if each.status == "fail" and each.feedback]
            if not feedback:
                break
            added = [{"role": "user", "content": _REPAIR.format("\n".join(feedback))}]
        return overall(checks)

    async def _round(
        self, turn: int, added: list[MessageDict], repair: bool
    ) -> tuple[CheckResult, ...]:
        self._messages += map(Message, added)
        asked = as_dicts(self._messages)
        try:
            reply, finished = await self._tool_loop.run(self._messages, len(self._rounds) + 1)
        except (Crash, Outage):
            self._rounds.append(Round(added, repair=repair, unfinished=self._tool_loop.unfinished))
            raise
        if finished:
            graded = await self._graded(turn, asked, reply)
        else:
            steps = self._source.caller.connection.max_steps
            graded = Round([], checks=(CheckResult("fail", _ENDLESS.format(steps)),))
        reply = structs.replace(reply, cached=True) if self._judged_from_cache else reply
        self._rounds.append(structs.replace(graded, messages=added, reply=reply, repair=repair))
        return graded.checks

    async def _graded(self, turn: int, asked: list[MessageDict], reply: Reply) -> Round:
        source, checks = self._source, self._case.turns[turn].checks
        meter = source.caller.meter
        asides = tuple(step.text for step in reply.earlier if step.text.strip())
        drawn: dict[str, Reply] = {}
        judge = partial(self._ask_judge, drawn) if self._judgements else None
        exchange = Exchange(
            asked,
            reply,
            judge,
            source.sandbox,
            asides=asides,
            reference=self._case.reference if turn == len(self._case.turns) - 1 else None,
        )
        meter.allow_checks()
        try:
            results = await grade(checks, exchange, source.allow_truncated)
        finally:
            meter.charge_checks(cost_usd := float(sum(exchange.costs_usd)))
        # A score is a measurement, which each further opinion makes surer.
        if self._judgements and drawn and not self._case.metrics:
            self._judgements.note(drawn, overall(results).status)
        scores = tuple(exchange.scores)
        return Round([], checks=results, scores=scores, checks_cost_usd=cost_usd)

    async def _ask_judge(
        self, drawn: dict[str, Reply], messages: list[MessageDict], usable: Callable[[Reply], bool]
    ) -> Reply:
        assert self._judgements
        request = Request.of(self._case.asked_as, self._number, messages)
        reply = await self._judgements.ask(request, self._fresh, usable, drawn)
        self._judged_from_cache |= reply.cached
        return reply
