"""GitHub's failure, apart from the client so that a local run need not load an HTTP library."""

from gate.model.errors import GateError


class GitHubError(GateError):
    """`status` is 0 where no answer came."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__("GitHub", f"GitHub answered {status}: {message}" if status else message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return self.cause
