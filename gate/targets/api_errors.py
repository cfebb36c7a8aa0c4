"""What an HTTP error means for a run, and what an answer says of the provider's rate limits."""

import re
import time
from collections.abc import Collection, Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

import msgspec
from msgspec import structs

from gate.model.errors import Outage, RateLimit
from gate.model.records import Record
from gate.model.replies import Reply
from gate.model.reply_json import decode_reply
from gate.model.text import as_text

ErrorKind = Literal[
    "refusal",  # the provider blocked the prompt, which is graded as a reply
    "malformed",  # the provider could not use the model's output, which fails the trial
    "transient",  # retried, as far as the status and headers allow
    "minute_quota",  # retried once the minute is over
    "quota",  # halts the run
    "bad_key",  # this and the next two would fail every case, so they stop the command
    "bad_model",
    "bad_params",
    "bad_request",  # this case's error alone
]
_UNKNOWN = ("not found", "not exist", "invalid model", "not a valid model")
MODERATION_CODES = {
    "content_filter",
    "content_policy_violation",
    "data_inspection_failed",
    "invalid_prompt",
    "bio_policy",
    "cyber_policy",
    "misalignment_policy_violation",
    "image_content_policy_violation",
}
_FILTERED = ("content exists risk", "blocked by content filtering")
_REFUSAL_CLASS = re.compile(
    r"GuardrailTripwireTriggered$|^Content(Filter\w*|PolicyViolation)Error$|RefusalError$"
    r"|^(BlockedPromptException|PIIDetectionError|OpenAIModerationError)$"
)
_SPENT = (
    "reached your specified",
    "credit balance is too low",
    "reached its monthly spending limit",
    "budget has been exceeded",
)
# Anthropic's cap for the month, and Google's for the day, which both come as a 429.
_SPENT_DETAIL = re.compile(r'enforced_spend_limit_reached|"quotaId":"\w*PerDay')
_RETRY_DELAY = re.compile(r'"retryDelay":"([\d.]+s)"')
_TRY_AGAIN = re.compile(r"(?:try again|retry) (?:in|after) ((?:[\d.]+ ?[a-z]+)+)", re.I)
_ONE_MESSAGE = re.compile(r"\b(?:messages|input|contents)[.\[]\d")

_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|mil|[smh])")
_UNITS_S = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}


# No usage comes with an error, and an unknown cost would end a run that has a budget.
UNBILLED = Reply(input_tokens=0, output_tokens=0, cost_usd=0.0)
BLOCKED = structs.replace(UNBILLED, finish_reason="content_filter", refused=True)


class FailedReply(Exception):
    """An error in the body of a successful answer, with the status that it stands for."""

    def __init__(self, status: int, details: dict[str, Any]) -> None:
        self.status, self.details = status, details


class ApiError(Record):
    """An error that a server answered with."""

    host: str
    status: int
    headers: Mapping[str, str]
    # The provider's error object, out of its wrapping.
    details: dict[str, Any]

    @property
    def cause(self) -> str:
        return describe(self.status, self.details)

    @property
    def codes(self) -> set[str]:
        return {str(self.details.get("code")), str(self.details.get("type"))}

    def says(self, *phrases: str) -> bool:
        words = self.cause.lower()
        return any(phrase in words for phrase in phrases)

    @property
    def wait_s(self) -> float | None:
        """How long the server asks to be left alone. From the headers or, for a rate limit, from
        the body: `40s`, `1m30s`, `6 seconds`."""
        if (in_header := retry_after_s(self.headers)) is not None or self.status != 429:
            return in_header
        hint = _RETRY_DELAY.search(as_text(self.details)) or _TRY_AGAIN.search(self.cause)
        return duration_s(hint[1] if hint else "") or None


def is_refusal(kinds: Collection[str], codes: Collection[str], message: str) -> bool:
    """Whether an application's exception is a provider's safety block or a guardrail, going by the
    names of its classes, the codes in its body and its message."""
    is_named = any(_REFUSAL_CLASS.search(kind) for kind in kinds)
    is_filtered = any(words in message.lower() for words in _FILTERED)
    return is_named or is_filtered or not MODERATION_CODES.isdisjoint(codes)


def common_kind(error: ApiError, settings: Collection[str]) -> ErrorKind:
    """Returns what the error means. `settings` are the fields that every request has, whatever its
    case."""
    status = error.status
    if status == 402 or error.says(*_SPENT) or _SPENT_DETAIL.search(as_text(error.details)):
        return "quota"
    if passing_fault(status, error.headers, error.cause):
        return "transient"
    if error.says(*_FILTERED):
        return "refusal"
    if status in (401, 403) or error.says("api key"):
        return "bad_key"
    blamed = f"{error.cause} {error.details.get('param')}"
    if status in (404, 405) or status < 400 or (error.says("model") and error.says(*_UNKNOWN)):
        return "bad_model"
    too_long = error.says("context") or "context_length_exceeded" in error.codes
    if too_long or _ONE_MESSAGE.search(blamed):
        return "bad_request"
    return "bad_params" if set(re.findall(r"\w+", blamed)) & set(settings) else "bad_request"


def error_object(body: bytes) -> dict[str, Any]:
    """Returns the provider's account of an error, from any of the wrappings in use."""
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
    """Returns the outage that a status stands for, if trying again may help."""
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


def duration_s(text: str) -> float:
    """Returns the seconds of `40s`, `1m30s` or `6 seconds`. It is 0 for any other text."""
    return sum(float(number) * _UNITS_S[unit] for number, unit in _AMOUNT.findall(text.lower()))


def rate_limits(headers: Mapping[str, str]) -> tuple[RateLimit, ...]:
    limits = []
    for unit in ("requests", "tokens"):
        if left := headers.get(f"x-ratelimit-remaining-{unit}"):
            size = headers.get(f"x-ratelimit-limit-{unit}", "")
            full_in_s = duration_s(headers.get(f"x-ratelimit-reset-{unit}", ""))
        elif left := headers.get(f"anthropic-ratelimit-{unit}-remaining"):
            size, full_in_s = headers.get(f"anthropic-ratelimit-{unit}-limit", ""), None
        else:
            continue
        if _is_count(size) and _is_count(left) and (used := int(size) - int(left)) > 0:
            # Anthropic's limits are all for a minute, which is surer than two clocks that agree.
            full_in_s = 60 * used / int(size) if full_in_s is None else full_in_s
            limits += [RateLimit(unit, int(size), int(left), full_in_s)] if full_in_s > 0 else []
    return tuple(limits)


def _is_count(text: str) -> bool:
    return text.isdecimal() and len(text) < 16
