"""`--verbose`: shows gate's own log, which goes through the standard `logging` module."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from gate.cli.console import say


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"debug: {record.getMessage()}", error=True)


@contextmanager
def debug_log() -> Iterator[None]:
    """Only our own logger: those of HTTP libraries would show headers."""
    logger, handler = logging.getLogger("gate"), _ConsoleHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
