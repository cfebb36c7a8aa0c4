"""Speaks to the runner: annotations, outputs and the job summary."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from gate.model.text import clip, printable
from gate.output import redacted, show, write_text

# The runner shows no more than this many of each level in a step.
MAX_ANNOTATIONS = 10
_MAX_MESSAGE_CHARS = 4000


def annotate(level: Literal["error", "warning"], message: str, **properties: object) -> None:
    pairs = (
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    head = f"{level} {','.join(pairs)}".strip()
    show(f"::{head}::{_escaped(clip(message, _MAX_MESSAGE_CHARS))}")


def _escaped(text: str) -> str:
    return printable(redacted(text)).replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")


@contextmanager
def commands_paused() -> Iterator[None]:
    """For the time in which a user's agent can print, perhaps what a model said."""
    token = secrets.token_hex(16)
    show(f"::stop-commands::{token}")
    try:
        yield
    finally:
        show(f"\n::{token}::")


def set_outputs(env: Mapping[str, str], outputs: Mapping[str, str]) -> None:
    end = secrets.token_hex(16)
    lines = (f"{n}<<{end}\n{v}\n{end}\n" if "\n" in v else f"{n}={v}\n" for n, v in outputs.items())
    _append(env.get("GITHUB_OUTPUT"), "".join(lines))


def add_summary(env: Mapping[str, str], markdown: str) -> None:
    _append(env.get("GITHUB_STEP_SUMMARY"), markdown)


def _append(file: str | None, text: str) -> None:
    if file:
        write_text(Path(file), text, "a")
