"""Tells the reply from all else in what an agent returned, and its crash from an outage."""

import traceback
from collections.abc import AsyncIterator, Iterator, Mapping
from functools import reduce
from itertools import islice
from operator import add
from pathlib import Path
from typing import Any

from . import clients, langchain, llama_index, openai_agents, pydantic_ai
from .answers import (
    WHAT_TO_RETURN,
    Agent,
    Answer,
    Misfit,
    Turn,
    awaited,
    drained,
    fields_of,
    is_own,
    name_of,
    require_data,
    writable,
)
from .clients import passage

# Exceptions by which the usual HTTP and model clients report a service that is down or busy.
_OUTAGES = {
    "APIConnectionError",
    "ClientConnectionError",
    "ConnectionError",
    "EndpointConnectionError",
    "ModelConnectionError",
    "ModelRateLimitError",
    "ModelServerError",
    "ModelUnavailableError",
    "RateLimitError",
    "Timeout",
    "TimeoutError",
    "TransportError",
    "gaierror",
}
# How a model API names a passing fault once its stream has begun, and the status is 200.
_OUTAGE_TYPES = ("server_error", "api_error", "overloaded_error", "rate_limit_error")
_MODEL_CLIENTS = ("openai", "anthropic", "google.genai", "litellm", "groq", "mistralai", "ollama")
_MAX_CAUSES = 30


def answer_to(turn: Turn, agent: Agent) -> dict[str, Any]:
    """Returns a framework's `answer`, or else the user's own `data` and what was seen to be
    retrieved."""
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
    return {"data": value, "context": [each for found in seen for each in found] if seen else None}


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


# Tells an agent's own crash from an outage of what it calls.


def failure(error: BaseException) -> dict[str, Any]:
    if isinstance(error, Misfit):
        return {"error": error.cause, "remedy": error.remedy}
    files = [(Path(frame.filename), frame) for frame in traceback.extract_tb(error.__traceback__)]
    places = [f"{file.name}:{frame.lineno}" for file, frame in files if _is_own(file)]
    place = f" ({places[-1]})" if places else ""
    return {
        "error": f"{type(error).__name__}: {error}{place}",
        "outage": is_outage(error),
        "throttled": 429 in map(_status, _causes(error)),
        "kinds": [kind.__name__ for each in _behind(error) for kind in type(each).__mro__],
        "codes": [code for each in _behind(error) for code in _codes(each)],
    }


def is_outage(error: BaseException) -> bool:
    return any(
        (status := _status(each)) in (408, 429)
        or 500 <= status < 600
        or _OUTAGES & {kind.__name__ for kind in type(each).__mro__}
        or _type_in_stream(each) in _OUTAGE_TYPES
        for each in _causes(error)
    )


def raise_outage(tool_errors: list[BaseException]) -> None:
    """Raises the outage that a tool met, if one did. A framework hands a tool's exception to the
    model, whose apology would then be graded.

    Only a provider's counts: a case may well test how the agent copes with a tool that is down.
    """
    for error in tool_errors:
        modules = (kind.__module__ for each in _causes(error) for kind in type(each).__mro__)
        if any(module.startswith(_MODEL_CLIENTS) for module in modules) and is_outage(error):
            raise error


def _is_own(file: Path) -> bool:
    is_library = "site-packages" in file.parts or file.parent == Path(__file__).parent
    return file.is_relative_to(Path.cwd()) and not is_library


def _causes(error: BaseException) -> Iterator[BaseException]:
    """Yields the error, those that led to it, and those of a group."""
    found = [error]
    for each in islice(found, _MAX_CAUSES):
        yield each
        group = getattr(each, "exceptions", ())
        inner = [each.__cause__ or each.__context__, *(group if isinstance(group, tuple) else ())]
        found += [item for item in inner if isinstance(item, BaseException)]


def _behind(error: BaseException) -> list[BaseException]:
    """Returns the error and those that it wraps on purpose. A bug in the handler of a refusal is no
    refusal, so one that was only being handled is left out."""
    found = [error]
    for each in islice(found, _MAX_CAUSES):
        group = getattr(each, "exceptions", ())
        inner = [each.__cause__, *(group if isinstance(group, tuple) else ())]
        found += [item for item in inner if isinstance(item, BaseException)]
    return found


def _codes(error: BaseException) -> list[str]:
    body = getattr(error, "body", None)
    details = body.get("error", body) if isinstance(body, dict) else None
    return [str(details.get(key)) for key in ("code", "type")] if isinstance(details, dict) else []


def _status(error: BaseException) -> int:
    response = getattr(error, "response", None)
    # `code` is urllib's and Google's. On other exceptions it is no HTTP status.
    is_http = type(error).__module__.startswith(("urllib", "google", "aiohttp"))
    candidates = [
        getattr(error, "status_code", None),
        getattr(response, "status_code", None),
        *(getattr(error, name, None) for name in ("status", "code") if is_http),
        isinstance(response, dict) and response.get("ResponseMetadata", {}).get("HTTPStatusCode"),
    ]
    return next((each for each in candidates if each and isinstance(each, int)), 0)


def _type_in_stream(error: BaseException) -> Any:
    match getattr(error, "body", None):
        case {"error": {"type": kind}} | {"type": kind}:
            return kind
    return None
