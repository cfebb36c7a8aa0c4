"""Tells the reply from all else in what an agent returned."""

from collections.abc import AsyncIterator, Iterator, Mapping
from functools import reduce
from operator import add
from typing import Any

from . import clients, langchain, llama_index, openai_agents, pydantic_ai
from .answers import WHAT_TO_RETURN, Agent, Answer, Misfit, Turn
from .documents import passage
from .failures import raise_outage
from .origins import is_own, name_of
from .plain import fields_of, require_data, writable
from .waiting import awaited, drained


def answer_to(turn: Turn, agent: Agent) -> dict[str, Any]:
    """A framework's `answer`, or else the user's own `data` and what was seen to be retrieved."""
    watches = langchain.watch(), llama_index.watch(), openai_agents.watch()
    value = awaited(agent(turn))
    if isinstance(value, BaseException):
        raise value
    if isinstance(value, Iterator | AsyncIterator):
        value = _joined(drained(value))
    answer = _understood(value, turn)
    raise_outage([error for each in watches for error in each.tool_errors if error])
    if answer:
        require_data(answer.reply)
        for call in (call for step in answer.steps for call in step.calls):
            call.arguments, call.result = writable(call.arguments), writable(call.result)
        answer.context = answer.context and list(map(writable, answer.context))
        return {"answer": answer.as_data()}
    value = _with_passages(value)
    require_data(value)
    seen = [each.passages for each in watches if each.steps or each.passages]
    return {"data": value, "context": [each for own in seen for each in own] if seen else None}


def _understood(value: Any, turn: Turn) -> Answer | None:
    if isinstance(value, Answer):
        return value
    if isinstance(value, str | None) or _is_envelope(value):
        return None
    for framework in (langchain, pydantic_ai, openai_agents, llama_index, clients):
        if answer := framework.read(value, turn):
            return answer  # type: ignore[no-any-return]
    return None


def _is_envelope(value: Any) -> bool:
    fields = fields_of(value) if isinstance(value, Mapping) or is_own(value) else None
    return bool(fields and isinstance(fields.get("text"), str) and "context" in fields)


def _with_passages(value: Any) -> Any:
    fields = fields_of(value) if _is_envelope(value) else None
    if not (fields and isinstance(fields["context"], list | tuple)):
        return value
    return fields | {"context": list(map(passage, fields["context"]))}


def _joined(pieces: list[Any]) -> Any:
    for piece in pieces:
        if not (isinstance(piece, str) or langchain.is_chunk(piece)):
            cause = f"it yielded an object of {name_of(piece)}, which the gate does not understand"
            raise Misfit(cause, f"{WHAT_TO_RETURN}, or yield pieces of text")
    return reduce(add, pieces) if pieces else ""
