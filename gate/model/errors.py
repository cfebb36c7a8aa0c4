"""What can go wrong: bad input, which stops a command, and the ways a call can fail."""

from typing import NamedTuple


class GateError(Exception):
    """Bad usage, config, suite or history: says where, what and how to fix it."""

    def __init__(self, place: object, cause: str, remedy: str = "") -> None:
        super().__init__(f"{place}: {cause}" + (f". {remedy}" if remedy else ""))
        self.place = str(place)
        self.cause = cause
        self.remedy = remedy


class Outage(Exception):
    """A call failed for a reason that may pass, and that says nothing about the target."""

    def __init__(
        self,
        cause: str,
        *,
        wait_s: float | None = None,
        throttled: bool = False,
        retry: bool = True,
    ) -> None:
        super().__init__(cause)
        self.retry = retry
        self.wait_s = wait_s
        self.throttled = throttled
        self.rate_limits: tuple[RateLimit, ...] = ()


class Crash(Exception):
    """The target broke on this input: it raised, exited, hung or refused the request."""


class Halt(Exception):
    """No further call should be made: a quota, budget or deadline is used up."""


class RateLimit(NamedTuple):
    # "requests" or "tokens".
    unit: str
    size: int
    left: int
    # When all of it is back, if nothing more is used.
    full_in_s: float


class GitHubError(GateError):
    """`status` is 0 where no answer came."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__("GitHub", f"GitHub answered {status}: {message}" if status else message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return self.cause
