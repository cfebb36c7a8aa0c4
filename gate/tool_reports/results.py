"""What a tool's report says, whatever its format."""

import re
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

_MAX_READ_CHARS = 20_000
_STATUS = r"(?:401|408|429|5\d\d)\b"
# An assertion may quote a reply, and a reply may say anything.
_ASSERTION = re.compile(
    r"(?:[\w.]*Assertion\w*(?:Error|Exception)|assert|Failed:|(?:Error: )?expect\()", re.I
)
_ASSERTED_STATUS = re.compile(r"(?:AssertionError: )?assert (?:429|502|503|504|529) == 200\b")
# How pytest, Python itself, Node and Java mark an exception, or one that led to it.
_RAISED = re.compile(r"^[ \t]*(?:E {3,}|\[?cause\]?: |Caused by: )(\S.*)|^([\w.]+Error\b.*)", re.M)
_FIXTURE = re.compile(r'^failed on (?:setup|teardown) with "')
_NAMES = (
    "APIConnectionError|APITimeoutError|AuthenticationError|RateLimitError|InternalServerError|"
    "OverloadedError|ServiceUnavailable(?:Error)?|ResourceExhausted|ThrottlingException|"
    "(?:Client|Endpoint|Model)?Connect(?:ion|or)?(?:Refused|Reset|Aborted)?(?:Error|Exception)|"
    "(?:Connect|Read)Timeout(?:Error)?|RemoteDisconnected|RemoteProtocolError|gaierror"
)
_OUTAGE = re.compile(
    "|".join(
        [
            # The exception's own name, also where a retrying library wraps it.
            rf"^(?:[\w.]+\.)?(?:{_NAMES})\b",
            rf"^[\w.]*RetryError\b.{{0,200}}\b(?:{_NAMES})\b",
            # The openai and anthropic clients, urllib, requests, httpx and Google's client.
            rf"^[\w.]+: (?:Error code:|HTTP Error|status_code:|\w+ error) '?{_STATUS}",
            rf"^(?:[\w.]*(?:HTTP|Client|Server|Api|API)|)Error: {_STATUS}",
            r"^[\w.]*OpenAIError: (?:The api_key|Missing credentials)",
            # Node's fetch, and the clients that are built on it.
            r"^(?:\w*Error(?: \[\w+\])?: )?(?:fetch failed|Connection error\.|Request timed out\.)",
            r"^\w*Error: \w+ E(?:CONNREFUSED|CONNRESET|TIMEDOUT|NOTFOUND|AI_AGAIN|NETUNREACH)\b",
            r"""^TypeError: ["']*Could not resolve authentication method""",
            # The Vercel AI SDK, which retries only what may pass.
            r"^(?:\w*RetryError(?: \[\w+\])?: )?Failed after \d+ attempts\. Last error: ",
            r"^\w*LoadAPIKeyError\b",
            r"^(?:\w*APICallError(?: \[\w+\])?: )(?:Cannot connect|Rate limit|Overloaded)",
            # promptfoo's providers and graders.
            rf"^(?:Error: )*(?:API error: {_STATUS}|API call error: |API key is not set)",
            r"^(?:\w*Error: )*(?:Rate limit exceeded|Quota exceeded|Request failed after \d)",
        ]
    )
)

_LINES = (
    # TAP, and Node's and Mocha's lists.
    r"(?P<status>ok|not ok) \d+ (?:- )?(?P<name>.*)",
    r"(?P<status>[✔✓✖✕]) (?P<name>.*)",
    # Go; and Rust and unittest.
    r"--- (?P<status>PASS|FAIL): (?P<name>.*)",
    r"(?P<name>test.*) \.\.\. (?P<status>ok|FAIL|FAILED|ERROR)",
)
_PASSING = ("ok", "✔", "✓", "PASS")
_DURATION = re.compile(r" \([\d.]+ ?m?s\)$| # time=\S+$")
_SKIPPED = re.compile(r"# (?:SKIP|TODO)\b", re.IGNORECASE)
_RAN = re.compile(r"^Ran (\d+) tests?|(\d+) pass(?:ed|ing)\b|^Tests run: (\d+)", re.MULTILINE)
_NOT_RUN = re.compile(r"(?:skipped=|Skipped: )(\d+)")
_MAX_LINE = 500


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
    """Returns the times that a report states. One without a zone is in ours or in UTC, and is given
    the benefit of the doubt."""
    moments = []
    for text in texts:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            in_utc = moment.replace(tzinfo=moment.tzinfo or UTC)
            moments.append(max(moment.timestamp(), in_utc.timestamp()))
    return moments


def is_outage(message: str, details: str = "") -> bool:
    message = _FIXTURE.sub("", message.lstrip())
    if _ASSERTION.match(message):
        return bool(_ASSERTED_STATUS.match(message))
    raised = [a or b for a, b in _RAISED.findall(details[-_MAX_READ_CHARS:])]
    if any(map(_ASSERTION.match, raised)):
        return False
    return any(_OUTAGE.match(line[:500]) for line in [message, *raised])


def listed_tests(output: str) -> list[Attempt]:
    attempts = []
    for line in (each.strip()[:_MAX_LINE] for each in output.splitlines()):
        found = next(filter(None, (re.fullmatch(pattern, line) for pattern in _LINES)), None)
        if found and not _SKIPPED.search(line) and found["name"] != "failing tests:":
            status: Status = "pass" if found["status"] in _PASSING else "fail"
            attempts.append(Attempt(id=_DURATION.sub("", found["name"]), status=status))
    return attempts


def counted_tests(output: str) -> int:
    """Returns how many tests its summaries say that it ran or passed."""
    ran = sum(int("".join(groups)) for groups in _RAN.findall(output))
    return max(0, ran - sum(map(int, _NOT_RUN.findall(output))))


def last_line(output: str) -> str:
    """Returns the output's last line. Without its numbers, which may be times."""
    return re.sub(r"[\d.]*\d", "0", output.strip().rpartition("\n")[2].strip())
