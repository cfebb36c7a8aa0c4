"""Tells from a failure's text whether the provider was at fault, and not the code under test."""

import re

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
            # promptfoo's providers and graders.
            rf"^(?:Error: )*(?:API error: {_STATUS}|API call error: |API key is not set)",
            r"^(?:\w*Error: )*(?:Rate limit exceeded|Quota exceeded|Request failed after \d)",
        ]
    )
)


def is_outage(message: str, details: str = "") -> bool:
    message = _FIXTURE.sub("", message.lstrip())
    if _ASSERTION.match(message):
        return bool(_ASSERTED_STATUS.match(message))
    raised = [a or b for a, b in _RAISED.findall(details[-_MAX_READ_CHARS:])]
    if any(map(_ASSERTION.match, raised)):
        return False
    return any(_OUTAGE.match(line[:500]) for line in [message, *raised])
