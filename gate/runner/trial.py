"""One trial: for each turn, ask, answer any tool calls, check, and feed a failure back."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from secrets import token_hex

from msgspec import structs

from gate.model.cases import Case
from gate.model.check import Exchange
from gate.model.errors import Crash, Outage
from gate.model.messages import Message
from gate.model.replies import Reply, Request, ToolCall, total
from gate.model.sandbox import Sandbox
from gate.model.text import as_text
from gate.model.trials import CheckResult, Round, Trial
from gate.runner.caller import Caller
from gate.runner.grading import grade, overall

_FAULT_RESULTS = {
    "timeout": "Error: the tool timed out.",
    "out_of_memory": "Error: the tool ran out of memory.",
    "error": "Error: the tool failed with an internal error.",
}
_REPAIR = "Your reply did not pass.\n\n{}\n\nSend a corrected reply, in the same form."


@dataclass(frozen=True)
class TrialRunner:
    """Puts cases to one target."""

    caller: Caller
    judge: Caller | None
    fingerprint: str
    # By case: for each turn, the messages that it adds.
    scripts: dict[str, list[list[Message]]]
    allow_truncated: bool
    sandbox: Sandbox | None = None

    def key(self, case: Case) -> str:
        return f"{self.fingerprint}:{case.digest}"

    async def trial(self, case: Case, number: int, fresh: bool) -> Trial:
        return await _Conversation(self, case, number, fresh).run()


class _Conversation:
    def __init__(self, runner: TrialRunner, case: Case, number: int, fresh: bool) -> None:
        self._runner, self._case, self._number, self._fresh = runner, case, number, fresh
        self._messages: list[Message] = []
        self._rounds: list[Round] = []
        self._tool_uses: Counter[str] = Counter()
        self._judged_from_cache = False

    async def run(self) -> Trial:
        case, result, crashed, turn = self._case, CheckResult("pass"), False, 0
        try:
            for turn, added in enumerate(self._runner.scripts[case.id]):
                if (result := await self._turn(turn, added)).status != "pass":
                    break
        except (Crash, Outage) as error:
            result, crashed = CheckResult("error", str(error)), isinstance(error, Crash)
        place = f"turn {turn + 1}: " if len(case.turns) > 1 and result.reason else ""
        return Trial(
            case.id,
            self._number,
            self._runner.key(case),
            result.status,
            place + result.reason,
            tuple(self._rounds),
            crashed,
            id=token_hex(8),
            repairable=case.repairs > 0,
        )

    async def _turn(self, turn: int, added: list[Message]) -> CheckResult:
        """Every round of a turn meets all its checks, so that a repair cannot drop a constraint."""
        for repair in range(self._case.repairs + 1):
            checks = await self._round(turn, added, bool(repair))
            feedback = [each.feedback for each in checks if each.status == "fail" and each.feedback]
            if not feedback:
                break
            added = [{"role": "user", "content": _REPAIR.format("\n".join(feedback))}]
        return overall(checks)

    async def _round(
        self, turn: int, added: list[Message], repair: bool
    ) -> tuple[CheckResult, ...]:
        runner = self._runner
        self._messages += added
        # Stands as it is if the target fails to answer.
        self._rounds.append(Round(added, repair=repair))
        asked = list(self._messages)
        reply, finished = await self._answer(len(self._rounds))
        checks: tuple[CheckResult, ...]
        if finished:
            judge = self._ask_judge if runner.judge else None
            exchange = Exchange(asked, reply, judge, runner.sandbox)
            checks = await grade(self._case.turns[turn].checks, exchange, runner.allow_truncated)
        else:
            steps = runner.caller.connection.max_steps
            checks = (CheckResult("fail", f"was still calling tools after {steps} steps"),)
        self._messages.append({"role": "assistant", "content": reply.text})
        reply = structs.replace(reply, cached=True) if self._judged_from_cache else reply
        self._rounds[-1] = Round(added, reply, checks, repair)
        return checks

    async def _ask_judge(self, messages: list[Message], usable: Callable[[Reply], bool]) -> Reply:
        assert self._runner.judge
        request = Request(self._case.id, self._number, messages)
        reply = await self._runner.judge.ask(request, self._fresh, usable)
        self._judged_from_cache |= reply.cached
        return reply

    async def _answer(self, turn: int) -> tuple[Reply, bool]:
        """The turn's replies as one, and whether they came to an end within the step limit."""
        caller, case = self._runner.caller, self._case
        steps: list[Reply] = []
        while len(steps) < caller.connection.max_steps:
            request = Request(case.id, self._number, list(self._messages), case.vars, turn)
            reply = await caller.ask(request, self._fresh)
            if not (reply.tool_calls and caller.connection.answer_tool) or reply.cut_off:
                return _joined([*steps, reply]), True
            calls = tuple([await self._use_tool(call) for call in reply.tool_calls])
            steps.append(structs.replace(reply, tool_calls=calls))
            if any(call.result is None for call in calls):
                return _joined(steps), True
            self._messages += _tool_messages(steps[-1])
        return _joined(steps), False

    async def _use_tool(self, call: ToolCall) -> ToolCall:
        answer_tool = self._runner.caller.connection.answer_tool
        assert answer_tool
        faults = self._case.tool_faults.get(call.name, ())[self._tool_uses[call.name] :]
        self._tool_uses[call.name] += 1
        result = (
            _FAULT_RESULTS[faults[0]] if faults and faults[0] != "ok" else await answer_tool(call)
        )
        return structs.replace(call, result=result, id=call.id or f"call_{self._tool_uses.total()}")


def _tool_messages(reply: Reply) -> list[Message]:
    calls = [
        {
            "id": c.id,
            "type": "function",
            "function": {"name": c.name, "arguments": as_text(c.arguments)},
        }
        for c in reply.tool_calls
    ]
    results = [
        {"role": "tool", "tool_call_id": c.id, "content": c.result} for c in reply.tool_calls
    ]
    return [{"role": "assistant", "content": reply.text or None, "tool_calls": calls}, *results]


def _joined(steps: list[Reply]) -> Reply:
    if len(steps) == 1:
        return steps[0]
    return structs.replace(
        steps[-1],
        tool_calls=tuple(call for step in steps for call in step.tool_calls),
        thinking="\n\n".join(step.thinking for step in steps if step.thinking),
        input_tokens=total([step.input_tokens for step in steps]),
        output_tokens=total([step.output_tokens for step in steps]),
        cost_usd=total([step.cost_usd for step in steps]),
        latency_s=round(sum(step.latency_s for step in steps), 4),
        steps=len(steps),
        cached=any(step.cached for step in steps),
    )
