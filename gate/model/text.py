"""Small pieces of wording and digests that every stage shares."""

import difflib
import hashlib
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

import chardet
import msgspec

_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]"
)
# What `quote` makes: its backticks, and the text between them.
CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")

# Below this, the detector has found no language in which the bytes make sense.
_LEAST_CONFIDENCE = 0.01


def digest(value: object) -> str:
    """Returns a short name for JSON-like data that is the same on every machine and in every
    release."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def as_text(value: object) -> str:
    """Returns text as it is, anything else as JSON."""
    return value if isinstance(value, str) else as_json(value)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def printable(text: str) -> str:
    """Returns the text with control characters spelled out, so that it cannot steer what shows
    it."""
    if text.isprintable():
        return str(text)
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def backticks_around(text: str, at_least: int) -> str:
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)


def fenced(text: str, language: str = "text") -> str:
    fence = backticks_around(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def quote(text: str, limit: int = 120) -> str:
    """Returns foreign text as a one-line code span, which reads well in markdown and in a
    terminal."""
    line = clip(" ".join(printable(text).split()), limit) or " "
    if "`" not in line:
        return f"`{line}`"
    ticks = backticks_around(line, 1)
    return f"{ticks} {line} {ticks}"


def listing(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(quote(name, 60) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def hundredths(share: Fraction | float) -> str:
    return f"{float(share) * 100:.1f}".removesuffix(".0")


def percent(share: Fraction | float) -> str:
    """Returns the share as a percentage. 100% and 0% mean all and none, so nothing else is rounded
    to them."""
    is_between = 1e-9 < share < 1 - 1e-9
    return hundredths(min(max(share, 0.001), 0.999) if is_between else share) + "%"


def points(share: Fraction | float) -> str:
    number = hundredths(share)
    return f"{number} point" + ("" if number == "1" else "s")


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    matches = difflib.get_close_matches(word[:100].lower(), list(known), n=1, cutoff=cutoff)
    return matches[0] if matches else None


def suggestion(word: str, known: Iterable[str]) -> str:
    names = sorted(known)
    if match := nearest(word, names):
        return f"Did you mean {quote(match)}?"
    return f"Choose from {listing(names, 30)}."


def encoding_of(content: bytes, errors: str = "replace") -> str:
    """Returns the encoding that the content is most likely in. UTF-8 stands for ASCII too."""
    # Of the older eras, a short file is too often taken for one that nobody saves any more.
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(content, encoding_era=era, max_bytes=len(content) + 1)
    if errors == "strict" and found["confidence"] < _LEAST_CONFIDENCE:
        raise UnicodeError("no encoding fits")
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


def decoded(content: bytes, errors: str = "strict") -> str:
    """Returns the content's text, with plain line ends."""
    text = content.decode(encoding_of(content, errors), errors)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def spoken_lines(said: Iterable[tuple[str, str]]) -> str:
    """Returns each speaker with their text. Indented, so that no line can pass for another's."""
    return "\n".join(f"{speaker}: " + "\n  ".join(text.splitlines()) for speaker, text in said)
