"""What a tool's report says, whatever its format."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from math import isfinite
from typing import Literal

from gate.model.records import Record
from gate.model.replies import Reply

MAX_REPORT_BYTES = 64 * 2**20
MAX_TESTS = 100_000
MAX_DEPTH = 100
Status = Literal["pass", "fail", "error", "skip"]


class BadReport(Exception):
    """Its text continues a sentence that starts with "the report"."""


class Attempt(Record, kw_only=True):
    """One run of one test."""

    id: str
    status: Status
    reason: str = ""
    # Its file or class, and the category that it names itself.
    group: str = ""
    category: str = ""
    # What stands for it in `{ids}` and in `{pattern}`. Empty if it cannot be chosen that way.
    argument: str = ""
    title: str = ""
    # From the command's folder, and the classes and function in it if it is Python's.
    file: str = ""
    path: tuple[str, ...] = ()
    # What tells it from the other tests that the same code defines.
    parameters: str = ""
    # Its code does not define it, so `parameters` is all that there is to it.
    is_data: bool = False
    # It failed before or after the test itself, as in a fixture.
    in_setup: bool = False
    numbers: dict[str, float] = {}
    input: str = ""
    reply: Reply = Reply()


class Report(Record):
    # An id that comes twice is a test that was tried twice, whatever the first try gave.
    attempts: list[Attempt]
    # When the tool says that it ran.
    timestamps: list[float]


def numbers_in(properties: Iterable[tuple[str, object]]) -> dict[str, float]:
    numbers = {}
    for name, value in properties:
        with suppress(ValueError):
            if isfinite(number := float(str(value))):
                numbers[name] = number
    return numbers


def moments_in(texts: Iterable[str]) -> list[float]:
    """One without a zone is in ours or in UTC, and is given the benefit of the doubt."""
    moments = []
    for text in texts:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            in_utc = moment.replace(tzinfo=moment.tzinfo or UTC)
            moments.append(max(moment.timestamp(), in_utc.timestamp()))
    return moments
