"""Asks a target and answers its tool calls, step by step, until it gives its reply."""

from collections import Counter

from msgspec import structs

from gate.model.cases import Case
from gate.model.messages import Message, ToolCall
from gate.model.replies import Reply, Request, Step, total
from gate.runner.caller import Caller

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

    async def run(self, messages: list[Message], turn: int) -> tuple[Reply, bool]:
        """The turn's replies as one, and whether they came to an end within the step limit.
        The tool calls and their results are added to `messages`."""
        case, connection = self._case, self._caller.connection
        steps: list[Reply] = []
        while len(steps) < connection.max_steps:
            request = Request(case.id, self._trial, list(messages), case.vars, turn)
            reply = await self._caller.ask(request, self._fresh)
            if not (reply.tool_calls and connection.answer_tool) or reply.cut_off:
                return _joined([*steps, reply]), True
            calls = tuple([await self._answer(call) for call in reply.tool_calls])
            steps.append(structs.replace(reply, tool_calls=calls))
            if any(call.result is None for call in calls):
                return _joined(steps), True
            messages.append(Message.of_tool_calls(reply.text, calls, reply.provider_items))
            messages += map(Message.of_tool_result, calls)
        return _joined(steps), False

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
    if len(steps) == 1:
        return steps[0]
    return structs.replace(
        steps[-1],
        tool_calls=tuple(call for step in steps for call in step.tool_calls),
        earlier=tuple(Step(step.text, step.thinking, len(step.tool_calls)) for step in steps[:-1]),
        input_tokens=total([step.input_tokens for step in steps]),
        output_tokens=total([step.output_tokens for step in steps]),
        cost_usd=total([step.cost_usd for step in steps]),
        latency_s=round(sum(step.latency_s for step in steps), 4),
        steps=len(steps),
        cached=any(step.cached for step in steps),
    )
