"""Reads what a test runner prints, for one that writes no report."""

import re

from gate.tool_reports.results import Attempt, Status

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


def listed_tests(output: str) -> list[Attempt]:
    attempts = []
    for line in (each.strip()[:_MAX_LINE] for each in output.splitlines()):
        found = next(filter(None, (re.fullmatch(pattern, line) for pattern in _LINES)), None)
        if found and not _SKIPPED.search(line) and found["name"] != "failing tests:":
            status: Status = "pass" if found["status"] in _PASSING else "fail"
            attempts.append(Attempt(id=_DURATION.sub("", found["name"]), status=status))
    return attempts


def counted_tests(output: str) -> int:
    """How many tests its summaries say that it ran or passed."""
    ran = sum(int("".join(groups)) for groups in _RAN.findall(output))
    return max(0, ran - sum(map(int, _NOT_RUN.findall(output))))


def last_line(output: str) -> str:
    """Without its numbers, which may be times."""
    return re.sub(r"[\d.]*\d", "0", output.strip().rpartition("\n")[2].strip())
