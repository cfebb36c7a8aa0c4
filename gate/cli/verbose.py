"""`--verbose`: shows gate's own log, which goes through the standard `logging` module."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from gate.cli import console
from gate.model.secrets import Redactor, secrets_in


class _ConsoleHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._redactor = Redactor(secrets_in(os.environ))

    def emit(self, record: logging.LogRecord) -> None:
        console.say(f"debug: {self._redactor.text(record.getMessage())}", error=True)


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
