"""The errors of model APIs: what each means for a run, and how long it asks to be left alone."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Literal

from gate.model.records import Record
from gate.model.text import as_text
from gate.targets.rate_limits import duration_s
from gate.targets.statuses import describe, passing_fault, retry_after_s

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
_FILTERED = ("content exists risk", "blocked by content filtering")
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
        """From the headers or, for a rate limit, from the body: `40s`, `1m30s`, `6 seconds`."""
        if (in_header := retry_after_s(self.headers)) is not None or self.status != 429:
            return in_header
        hint = _RETRY_DELAY.search(as_text(self.details)) or _TRY_AGAIN.search(self.cause)
        return duration_s(hint[1] if hint else "") or None


def common_kind(error: ApiError, settings: Collection[str]) -> ErrorKind:
    """`settings` are the fields that every request has, whatever its case."""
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
