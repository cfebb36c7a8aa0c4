"""The one way out: all that the gate prints, writes or posts has its secrets masked here.

The secrets are known to the whole process, so that no caller has to carry them or can forget them.
"""

import html
import json
import re
import sys
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, TextIO, TypeVar
from urllib.parse import quote

import msgspec
from markupsafe import escape
from msgspec import structs

from gate.model.secrets import CREDENTIALS, KEY_FORMS, SIGNS, is_distinctive
from gate.model.text import as_json, printable
from gate.model.trials import Round, Trial

T = TypeVar("T")
MASK = "[redacted]"
# So many of a secret's first characters show it, even where the rest was cut off.
_TELLING_CHARS = 16
# Before an ellipsis, so many do.
_CLIPPED_CHARS = 4
# In a text that was made from a secret, this many of its characters in a row are a part of it.
_FRAGMENT_CHARS = 5
# GitHub's runner obeys `::name::` at the start of a line, and `##[name]` anywhere.
_LOG_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)

# Every spelling of every secret so far, the longest first.
_hidden: list[str] = []


def hide(secrets: Iterable[str]) -> None:
    """Masks these values from now on."""
    values = {secret.strip() for secret in secrets}
    # A log is passed on line by line, and a diff puts signs between the lines.
    lines = {line.strip() for value in values for line in value.splitlines()}
    values |= {line for line in lines if len(line) >= _TELLING_CHARS}
    spellings = {
        spelling for value in values if is_distinctive(value) for spelling in _spellings(value)
    }
    _hidden[:] = sorted({*_hidden, *spellings}, key=lambda each: (-len(each), each))


def _spellings(secret: str) -> set[str]:
    if not "".join(secret.split()).isprintable():
        return set()
    in_json = json.dumps(secret)[1:-1], as_json(secret)[1:-1]
    in_markup = str(escape(secret)), html.escape(secret, quote=False)
    return {secret, *in_json, *in_markup, quote(secret, safe=""), " ".join(secret.split())}


def redacted(text: str) -> str:
    """Returns the text with each secret masked, whether it is whole or was cut short."""
    begun = [secret for secret in _hidden if secret[:_CLIPPED_CHARS] in text]
    for secret in begun:
        text = text.replace(secret, MASK)
    for secret in begun:
        text = _without_beginnings(text, secret)
    if not any(sign in text for sign in SIGNS):
        return text
    return CREDENTIALS.sub(_mask_group, KEY_FORMS.sub(MASK, text))


def _without_beginnings(text: str, secret: str) -> str:
    pieces, done, at = [], 0, 0
    while (at := text.find(secret[:_CLIPPED_CHARS], at)) >= 0:
        pairs = zip(secret, text[at : at + len(secret)], strict=False)
        end = at + sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        if end - at >= _TELLING_CHARS or text.startswith("…", end):
            pieces += [text[done:at], MASK]
            done = at = end
        else:
            at += 1
    return "".join([*pieces, text[done:]])


def _mask_group(found: re.Match[str]) -> str:
    start, end = found.span(found.lastindex or 0)
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]


def holds_secret(value: object) -> bool:
    """Whether any text in the record or data has something to mask."""
    text = as_json(value)
    # In JSON a line break ends in a letter, which would hide where a key starts.
    return any(redacted(each) != each for each in {text, re.sub(r"\\[nrt]", " ", text)})


def redacted_data(value: Any) -> Any:
    """Returns JSON-like data with every text in it redacted."""
    if isinstance(value, dict):
        return {redacted_data(key): redacted_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redacted_data(item) for item in value]
    if not isinstance(value, str):
        return value
    # A subclass of `str` may say how it is to be written.
    return value if (clean := redacted(value)) == value else clean


def redacted_record(record: T) -> T:
    """Returns the record with every text in it redacted, before a report can respell a secret."""
    if not holds_secret(record):
        return record
    return msgspec.convert(redacted_data(msgspec.to_builtins(record)), type(record))


def redacted_trial(trial: Trial) -> Trial:
    """Returns the trial with its secrets masked. Also masks the parts of a secret, since a check
    may have cut one up for its reason."""
    if not holds_secret(trial):
        return trial
    text = as_json(trial)
    found = {secret for secret in _hidden if as_json(secret[:_TELLING_CHARS])[1:-1] in text}
    found.update(KEY_FORMS.findall(text))
    reason, rounds = redacted_data([trial.reason, msgspec.to_builtins(trial.rounds)])
    if found:
        reason, rounds = _without_fragments([reason, rounds], _fragments(frozenset(found)))
    return structs.replace(trial, reason=reason, rounds=msgspec.convert(rounds, tuple[Round, ...]))


def _without_fragments(value: Any, fragments: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {
            key: item if key in ("status", "role", "type") else _without_fragments(item, fragments)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_without_fragments(item, fragments) for item in value]
    if not isinstance(value, str):
        return value
    return MASK.join(fragments.sub(MASK, piece) for piece in value.split(MASK))


@lru_cache(maxsize=16)
def _fragments(secrets: frozenset[str]) -> re.Pattern[str]:
    """Matches any run of a secret's characters, and its shorter beginning before an ellipsis."""
    size = _FRAGMENT_CHARS
    pieces = "|".join(
        sorted({re.escape(s[at : at + size]) for s in secrets for at in range(len(s) - size + 1)})
    )
    starts = "|".join(re.escape(s[:length]) for s in secrets for length in range(1, size))
    return re.compile(
        rf"(?:(?=(?:{pieces})).)+.{{{size - 1}}}|(?:{starts})(?=…|\.\.\.)", re.I | re.S
    )


def harmless(text: str) -> str:
    """Returns the text redacted, and unable to steer a terminal or GitHub's runner."""
    return _LOG_COMMAND.sub(lambda found: f"{found[0]} ", printable(redacted(text)))


def show(text: str, stream: TextIO | None = None) -> None:
    """Prints a line as it is, but for its secrets. Foreign text must be made `harmless` first."""
    print(redacted(text), file=stream or sys.stdout, flush=True)


def write_text(path: Path, text: str, mode: str = "w") -> None:
    """Writes the redacted text as UTF-8, and makes the file's folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode, encoding="utf-8") as file:
        file.write(redacted(text))
