"""Tells an agent's own crash from an outage of what it calls."""

import traceback
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from .answers import Misfit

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


def failure(error: BaseException) -> dict[str, Any]:
    if isinstance(error, Misfit):
        return {"error": error.cause, "remedy": error.remedy}
    files = [(Path(frame.filename), frame) for frame in traceback.extract_tb(error.__traceback__)]
    own = [f"{file.name}:{frame.lineno}" for file, frame in files if _is_own(file)]
    place = f" ({own[-1]})" if own else ""
    return {
        "error": f"{type(error).__name__}: {error}{place}",
        "outage": is_outage(error),
        "throttled": 429 in map(_status, _causes(error)),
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
    """A framework hands a tool's exception to the model, whose apology would then be graded.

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
    """The error, those that led to it, and those of a group."""
    found = [error]
    for each in islice(found, _MAX_CAUSES):
        yield each
        group = getattr(each, "exceptions", ())
        inner = [each.__cause__ or each.__context__, *(group if isinstance(group, tuple) else ())]
        found += [item for item in inner if isinstance(item, BaseException)]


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
