"""What an HTTP error means for a run: wait and retry, give up on the case, or stop."""

import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from gate.model.errors import Outage
from gate.model.reply_json import decode_reply


def error_object(body: bytes) -> dict[str, Any]:
    """The provider's account of an error, from any of the wrappings in use."""
    try:
        error = decode_reply(body)
    except msgspec.DecodeError:
        error = body.decode(errors="replace")
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error
    return error if isinstance(error, dict) else {"message": error}


def describe(status: int, error: Mapping[str, Any]) -> str:
    message = " ".join(str(error.get("message") or error.get("detail") or error or "").split())
    return f"HTTP {status}: {message}".removesuffix(": ")


def passing_fault(status: int, headers: Mapping[str, str], cause: str) -> Outage | None:
    """The outage that a status stands for, if trying again may help."""
    advice = headers.get("x-should-retry")
    if advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500)):
        return Outage(cause, wait_s=retry_after_s(headers), throttled=status == 429)
    if status == 429 or status >= 500:
        return Outage(cause, retry=False)
    return None


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if (value := headers.get(name, "").strip()).replace(".", "", 1).isdecimal():
            return float(value) * unit_s
    try:
        return max(
            0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
        )
    except ValueError:
        return None
