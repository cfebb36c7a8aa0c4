"""Everything that is printed: a bar and colour on a terminal, plain lines in a log."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from gate.model.text import counted
from gate.model.trials import Trial
from gate.output import harmless, show

_COLOURS = {0: "1;32", 1: "1;31", 2: "1;31", 3: "1;33"}


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def say(text: str, *, error: bool = False, exit_code: int | None = None) -> None:
    """Prints a line, in the colour of `exit_code` if one is given."""
    stream, text = sys.stderr if error else sys.stdout, harmless(text)
    if exit_code is not None and _is_terminal(stream) and not os.environ.get("NO_COLOR"):
        text = f"\x1b[{_COLOURS[exit_code]}m{text}\x1b[0m"
    show(text, stream)


class _Lines:
    def tell(self, text: str) -> None:
        say(text, error=True)

    def begin(self, purpose: str, trials: int) -> None:
        self._done, self._total = 0, trials
        say(f"{purpose}: {counted(trials, 'trial')}", error=True)

    def advance(self, trial: Trial) -> None:
        self._done += 1
        say(f"[{self._done}/{self._total}] {trial.case} {trial.status}", error=True)


class _Bar:
    def __init__(self, bar: Any) -> None:
        self._bar = bar

    def tell(self, text: str) -> None:
        self._bar.clear()
        say(text, error=True)

    def begin(self, purpose: str, trials: int) -> None:
        self._bar.set_description_str(purpose, refresh=False)
        self._bar.reset(trials)

    def advance(self, trial: Trial) -> None:
        self._bar.update()


@contextmanager
def progress() -> Iterator[_Lines | _Bar]:
    if not _is_terminal(sys.stderr):
        yield _Lines()
        return
    from tqdm import tqdm

    form = "{desc} {bar:30} {n_fmt}/{total_fmt}, {remaining} left"
    with tqdm(desc="Starting", bar_format=form, leave=False, miniters=1) as bar:
        yield _Bar(bar)


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"debug: {record.getMessage()}", error=True)


@contextmanager
def debug_log() -> Iterator[None]:
    """Shows the debug log while it lasts. Only our own logger: those of HTTP libraries would show
    headers."""
    logger, handler = logging.getLogger("gate"), _ConsoleHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
