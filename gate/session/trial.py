"""One trial: for each turn, scripted or simulated, ask, answer any tool calls, and check."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from secrets import token_hex
from weakref import WeakValueDictionary

from msgspec import structs

from gate.model.cases import Case
from gate.model.check import Check, Exchange
from gate.model.errors import Crash, Outage
from gate.model.messages import Message, MessageDict, ToolCall, as_dicts, last_user_text
from gate.model.replies import Reply, Request, Step, total
from gate.model.sandbox import Sandbox
from gate.model.text import digest
from gate.model.trials import (
    ENDLESS,
    REPAIR_OPENING,
    CheckResult,
    Ending,
    Round,
    Status,
    Trial,
    dialogue,
)
from gate.project.prompts import Script
from gate.session.caller import Caller
from gate.session.grading import grade, overall
from gate.session.simulated_user import next_move

_PASSES_TO_SETTLE = 2

_REPAIR = REPAIR_OPENING + "\n\n{}\n\nSend a corrected reply, in the same form."

_USAGE = ("input_tokens", "output_tokens", "cost_usd")
_SHARES = ("cached_tokens", "cache_write_tokens", "reasoning_tokens")
_FAULT_RESULTS = {
    "timeout": "Error: the tool timed out.",
    "out_of_memory": "Error: the tool ran out of memory.",
    "error": "Error: the tool failed with an internal error.",
}


class Judgements:
    """A reply that passed twice passes again, as long as the judge has never wavered in this run.

    A failure is always judged afresh. It can block a build, and one bad draw that was counted ten
    times would look like proof.
    """

    def __init__(self, judge: Caller) -> None:
        self._judge = judge
        # By the digest of a case and what the judge was asked.
        self._passes: dict[str, list[Reply]] = {}
        self._failures: set[str] = set()
        self._has_wavered = False
        self._turns: WeakValueDictionary[tuple[str, int], asyncio.Lock] = WeakValueDictionary()

    async def ask(
        self,
        request: Request,
        fresh: bool,
        usable: Callable[[Reply], bool],
        drawn: dict[str, Reply],
    ) -> Reply:
        """Returns the judge's answer. A fresh answer goes into `drawn`, for `note`."""
        subject = digest([request.case, request.digested])
        passes = self._passes.get(subject, [])
        if len(passes) >= _PASSES_TO_SETTLE and not self._has_wavered:
            return passes[-1]
        # Where the base and the change gave the same reply, the second gets the first one's answer.
        async with self._turns.setdefault((subject, request.trial), asyncio.Lock()):
            reply = await self._judge.ask(request, fresh, usable)
        if not reply.cached and usable(reply):
            drawn[subject] = reply
        return reply

    def note(self, drawn: Mapping[str, Reply], status: Status) -> None:
        """Notes how the reply did that these answers were about."""
        for subject, reply in drawn.items():
            passes = self._passes.get(subject, [])
            if status == "fail":
                self._failures.add(subject)
            elif status == "pass" and all(reply is not each for each in passes):
                self._passes[subject] = [*passes, reply]
            self._has_wavered |= subject in self._failures and subject in self._passes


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
    scripts: dict[str, Script]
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
        self._id = token_hex(8)
        self._messages: list[Message] = []
        # The messages that the last reply answered.
        self._asked: list[MessageDict] = []
        self._rounds: list[Round] = []
        # As a user sees it: what they typed, without the prompt around it, and the replies.
        self._said: list[tuple[str, str]] = []
        self._ending: Ending | None = None
        self._tool_loop = ToolLoop(source.caller, case, number, fresh, self._id)
        self._judgements = source.base_judgements if case.original else source.judgements
        self._judged_from_cache = False

    async def run(self) -> Trial:
        case, result, crashed, turn = self._case, CheckResult("pass"), False, 0
        try:
            while result.status == "pass" and (added := await self._next_messages(turn)):
                turn += 1
                result = await self._turn(turn - 1, added)
            is_over = result.status == "pass"
            if case.user or case.overall:
                result = overall(await self._close(is_over))
        except (Crash, Outage) as error:
            result, crashed = CheckResult("error", str(error)), isinstance(error, Crash)
            is_over = False
        finally:
            if end := self._source.caller.connection.end:
                end(self._id)
        has_turns = len(case.turns) > 1 or case.user
        place = f"turn {turn}: " if has_turns and result.reason and not is_over else ""
        return Trial(
            case.id,
            self._number,
            self._source.key(case),
            result.status,
            place + result.reason,
            tuple(self._rounds),
            crashed,
            id=self._id,
            repairable=case.repairs > 0,
            of_base=bool(case.original),
            ending=self._ending,
        )

    async def _next_messages(self, turn: int) -> list[MessageDict]:
        """Returns what opens this turn: the script's messages, or else the simulated user's.
        Nothing, once the conversation is over."""
        script, user = self._source.scripts[self._case.id], self._case.user
        if turn < len(script):
            typed = self._case.turns[turn].input or script[turn]
            self._said.append(("user", typed if isinstance(typed, str) else last_user_text(typed)))
            return script[turn]
        if user is None:
            return []
        if turn >= user.max_turns:
            self._ending = "max_turns"
            return []
        move = await next_move(self._ask_user, user.goal, self._said)
        if move.status != "continue":
            self._ending = move.status
            return []
        self._said.append(("user", move.message))
        return [script.message_for(move.message)]

    async def _turn(self, turn: int, added: list[MessageDict]) -> CheckResult:
        """Runs one turn, with its repairs. Every round of a turn meets all its checks, so that a
        repair cannot drop a constraint."""
        for repair in range(self._case.repairs + 1):
            checks = await self._round(turn, added, bool(repair))
            feedback = [each.feedback for each in checks if each.status == "fail" and each.feedback]
            if not feedback:
                break
            added = [{"role": "user", "content": _REPAIR.format("\n".join(feedback))}]
        self._said.append(("assistant", self._replies[-1].text))
        return overall(checks)

    async def _round(
        self, turn: int, added: list[MessageDict], repair: bool
    ) -> tuple[CheckResult, ...]:
        case = self._case
        opened = Round(added, repair=repair, simulated=turn >= len(case.turns))
        start = len(self._messages)
        self._messages += map(Message, added)
        self._asked = as_dicts(self._messages)
        try:
            reply, finished = await self._tool_loop.run(self._messages, start)
        except (Crash, Outage):
            self._rounds.append(structs.replace(opened, unfinished=self._tool_loop.unfinished))
            raise
        self._rounds.append(structs.replace(opened, reply=reply))
        if not finished:
            steps = self._source.caller.connection.max_steps
            checks = (CheckResult("fail", f"{ENDLESS} after {steps} steps"),)
            self._rounds[-1] = structs.replace(self._rounds[-1], checks=checks)
            return checks
        is_last = turn == len(case.turns) - 1 and not case.user
        await self._grade(
            case.checks_at(turn), reply, reference=case.reference if is_last else None
        )
        return self._rounds[-1].checks

    async def _close(self, is_over: bool) -> tuple[CheckResult, ...]:
        """Grades the last reply and the whole conversation, and returns all of the last round's
        results. One that has failed already is still held to what it must never say."""
        case, replies = self._case, self._replies
        if case.user and case.user.closing and is_over:
            await self._grade(case.user.closing, replies[-1], reference=case.reference)
        is_open = overall(self._rounds[-1].checks).status == "pass"
        if checks := [check for check in case.overall if is_open or check.covers_steps]:
            await self._grade(checks, _as_one(replies), transcript=dialogue(self._rounds))
        return self._rounds[-1].checks

    @property
    def _replies(self) -> list[Reply]:
        return [each.reply for each in self._rounds if each.reply]

    async def _grade(
        self,
        checks: Iterable[Check],
        reply: Reply,
        reference: str | None = None,
        transcript: str = "",
    ) -> None:
        """Adds the checks' results to the last round."""
        source, meter = self._source, self._source.caller.meter
        asides = tuple(step.text for step in reply.earlier if step.text.strip())
        drawn: dict[str, Reply] = {}
        judge = partial(self._ask_judge, drawn) if self._judgements else None
        exchange = Exchange(
            self._asked,
            reply,
            judge,
            source.sandbox,
            asides=asides,
            reference=reference,
            transcript=transcript,
        )
        meter.allow_checks()
        try:
            results = await grade(checks, exchange, source.allow_truncated)
        finally:
            meter.charge_checks(cost_usd := float(sum(exchange.costs_usd)))
        # A score is a measurement, which each further opinion makes surer.
        if self._judgements and drawn and not self._case.metrics:
            self._judgements.note(drawn, overall(results).status)
        last = self._rounds[-1]
        assert last.reply
        self._rounds[-1] = structs.replace(
            last,
            reply=structs.replace(last.reply, cached=True)
            if self._judged_from_cache
            else last.reply,
            checks=(*last.checks, *(map(_of_the_whole, results) if transcript else results)),
            scores=(*last.scores, *exchange.scores),
            checks_cost_usd=last.checks_cost_usd + cost_usd,
        )

    async def _ask_judge(
        self, drawn: dict[str, Reply], messages: list[MessageDict], usable: Callable[[Reply], bool]
    ) -> Reply:
        assert self._judgements
        request = Request.of(self._case.asked_as, self._number, messages)
        reply = await self._judgements.ask(request, self._fresh, usable, drawn)
        self._judged_from_cache |= reply.cached
        return reply

    async def _ask_user(
        self, messages: list[MessageDict], usable: Callable[[Reply], bool]
    ) -> Reply:
        # What it draws is never noted, so that no trial takes over another's user.
        return await self._ask_judge({}, messages, usable)


def _as_one(replies: list[Reply]) -> Reply:
    """Returns a conversation's replies as one, for the checks on all of it."""
    contexts = [each.context for each in replies if each.context is not None]
    return Reply(
        "\n\n".join(each.text for each in replies if each.text),
        tuple(call for each in replies for call in each.tool_calls),
        refused=any(each.refused for each in replies),
        context=tuple(dict.fromkeys(p for each in contexts for p in each)) if contexts else None,
        earlier=tuple(step for each in replies for step in each.earlier),
    )


def _of_the_whole(result: CheckResult) -> CheckResult:
    reason = result.reason and f"the whole conversation: {result.reason}"
    return structs.replace(result, reason=reason, at=0, feedback="", overall=True)


# Asks a target and answers its tool calls, step by step, until it gives its reply.


class ToolLoop:
    """Serves one trial. Each step is a call of its own, so it is paced, retried and cached."""

    def __init__(
        self, caller: Caller, case: Case, trial: int, fresh: bool, conversation: str
    ) -> None:
        self._caller, self._case, self._trial, self._fresh = caller, case, trial, fresh
        self._conversation = conversation
        self._starts: list[int] = []
        self._uses: Counter[str] = Counter()
        self._steps: list[Reply] = []

    async def run(self, messages: list[Message], start: int) -> tuple[Reply, bool]:
        """Returns the turn's replies as one, and whether they came to an end within the step limit.
        All that the target says, and the results of its calls, are added to `messages`, in which
        the turn's own begin at `start`."""
        self._starts.append(start)
        turn, starts = len(self._starts), tuple(self._starts[1:])
        case, connection = self._case, self._caller.connection
        steps = self._steps = []
        while len(steps) < connection.max_steps:
            request = Request(
                case.asked_as,
                self._trial,
                list(messages),
                case.vars,
                turn,
                self._conversation,
                starts,
            )
            reply = await self._caller.ask(request, self._fresh, case=case.id)
            calls = reply.tool_calls
            is_whole = not (reply.cut_off or reply.refused or reply.malformed)
            if answering := bool(calls and connection.answer_tool and is_whole):
                calls = tuple([await self._answer(call) for call in calls])
            steps.append(structs.replace(reply, tool_calls=calls))
            if answering and all(call.result is not None for call in calls):
                messages.append(Message.of_tool_calls(reply.text, calls, reply.original))
                messages += map(Message.of_tool_result, calls)
                continue
            messages.append(Message.of("assistant", reply.text, reply.original))
            if not reply.paused:
                return _joined(steps), True
        return _joined(steps), False

    @property
    def unfinished(self) -> Reply | None:
        """The steps of a turn in which the target failed."""
        if not self._steps:
            return None
        return _joined([*self._steps, Reply(steps=0, input_tokens=0, output_tokens=0, cost_usd=0)])

    async def _answer(self, call: ToolCall) -> ToolCall:
        answer_tool = self._caller.connection.answer_tool
        assert answer_tool
        faults = self._case.tool_faults.get(call.name, ())[self._uses[call.name] :]
        self._uses[call.name] += 1
        result = (
            _FAULT_RESULTS[faults[0]] if faults and faults[0] != "ok" else await answer_tool(call)
        )
        return structs.replace(call, result=result, id=call.id or f"call_{self._uses.total()}")


def _joined(steps: list[Reply]) -> Reply:
    """Returns a turn's steps as one reply. Without the server's own message, which can be large and
    is of no use once the trial ends."""
    last = structs.replace(steps[-1], original=None)
    if len(steps) == 1:
        return last
    earlier: list[Step] = []
    for step in steps[:-1]:
        calls = len(step.tool_calls) - sum(each.calls for each in step.earlier)
        earlier += [*step.earlier, Step(step.text, step.thinking, calls)]
    return structs.replace(
        last,
        tool_calls=tuple(call for step in steps for call in step.tool_calls),
        earlier=(*earlier, *last.earlier),
        latency_s=round(sum(step.latency_s for step in steps), 4),
        steps=sum(step.steps for step in steps),
        cached=any(step.cached for step in steps),
        **{name: total([getattr(step, name) for step in steps]) for name in _USAGE},
        **{name: sum(getattr(step, name) or 0 for step in steps) or None for name in _SHARES},
    )
