"""Asks a target and answers its tool calls, step by step, until it gives its reply."""

from collections import Counter

from msgspec import structs

from gate.model.cases import Case
from gate.model.messages import Message, ToolCall
from gate.model.replies import Reply, Request, Step, total
from gate.runner.caller import Caller

_USAGE = ("input_tokens", "output_tokens", "cost_usd")
_SHARES = ("cached_tokens", "cache_write_tokens", "reasoning_tokens")
_FAULT_RESULTS = {
    "timeout": "Error: the tool timed out.",
    "out_of_memory": "Error: the tool ran out of memory.",
    "error": "Error: the tool failed with an internal error.",
}


class ToolLoop:
    """Serves one trial. Each step is a call of its own, so it is paced, retried and cached."""

    def __init__(self, caller: Caller, case: Case, trial: int, fresh: bool) -> None:
        self._caller, self._case, self._trial, self._fresh = caller, case, trial, fresh
        self._uses: Counter[str] = Counter()
        self._steps: list[Reply] = []

    async def run(self, messages: list[Message], turn: int) -> tuple[Reply, bool]:
        """The turn's replies as one, and whether they came to an end within the step limit.
        All that the target says, and the results of its calls, are added to `messages`."""
        case, connection = self._case, self._caller.connection
        steps = self._steps = []
        while len(steps) < connection.max_steps:
            request = Request(case.asked_as, self._trial, list(messages), case.vars, turn)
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
    """Without the server's own message, which can be large and is of no use once the trial ends."""
    last = structs.replace(steps[-1], original=None)
    if len(steps) == 1:
        return last
    earlier: list[Step] = []
    for step in steps[:-1]:
        earlier += [*step.earlier, Step(step.text, step.thinking, len(step.tool_calls))]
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
