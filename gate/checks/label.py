"""The check for a classifier: which class a reply names."""

import re

from gate.checks.judge_answers import object_at
from gate.checks.strings import require_text
from gate.checks.words import as_words
from gate.model.check import Check, Exchange
from gate.model.text import clip, quote
from gate.model.trials import CheckResult

_NAMES = "label|class|classification|category|intent|sentiment|answer|类别|分类|标签"
_NAMED_LINE = re.compile(rf"(?im)^\W*(?:final )?(?:{_NAMES})\W{{0,3}}[:：=][ \t]*(.+)")
_LEAD_IN = re.compile(r"(?i)(?:the|this|that|it|i)\b[^.\n]{0,60}?(?:\b(?:is|as)|'s):? (?:an? )?")
# What follows is an explanation, unless it goes on to name another class.
_EXPLANATION = re.compile(
    r"[.;!](?:\s|\Z)|[。；！(（]|[,，:：](?=\s*\S+ \S+ \S|\s*\w{6,}[。.])| - | because\b"
)
_HEDGE = re.compile(r"(?i)\W*(?:or|and|but|maybe|actually)\b")
_MAX_LABEL_CHARS = 200
_READ_CHARS = 5000


def class_name(text: str) -> str:
    """Returns the text without its letter case, emphasis, quotes and word separators."""
    words = re.sub(r"(?<=\w)[_-]+(?=\w)", " ", as_words(text).casefold())
    return words.strip(" \"'[]<>.。!")


def class_in(reply: str) -> str:
    """Returns the class that a reply names: alone, after a word such as `Label:`, in JSON, or in
    its first clause."""
    text = _in_json(reply[:_READ_CHARS]) or reply[:_READ_CHARS]
    lines = _NAMED_LINE.findall(text) or [line for line in text.splitlines() if line.strip("` \t")]
    line = as_words(lines[-1 if _NAMED_LINE.search(text) else 0]) if lines else ""
    line = line[lead.end() :] if (lead := _LEAD_IN.match(line)) else line
    if (end := _EXPLANATION.search(line)) and not _HEDGE.match(line, end.end()):
        line = line[: end.start()]
    return clip(class_name(line), _MAX_LABEL_CHARS)


def _in_json(reply: str) -> str:
    try:
        fields, _ = object_at(reply, reply.index("{"))
    except (ValueError, RecursionError):
        return ""
    named = [value for key, value in fields.items() if re.fullmatch(_NAMES, key.lower())]
    [value, *others] = named or [*fields.values()] or [""]
    return "" if others or isinstance(value, dict | list) else str(value)


class Label(Check):
    """The reply is the class `expected`: alone, after a word such as `Label:`, in JSON, or before
    an explanation. A suite of such cases gets each class's precision and recall."""

    digest_name = "Label"

    expected: str
    """The class, like `urgent`. Letter case, hyphens and underscores do not count."""

    def __post_init__(self) -> None:
        require_text(class_name(self.expected))

    @property
    def expected_class(self) -> str:
        return class_name(self.expected)

    def evaluate(self, exchange: Exchange) -> CheckResult:
        wanted = self.expected_class
        named = wanted if class_name(exchange.text) == wanted else class_in(exchange.text)
        if named == wanted:
            return CheckResult("pass", label=named)
        reason = f"names the class {quote(named, 60)}, not {quote(self.expected)}"
        return CheckResult("fail", reason, label=named)

    @property
    def claim(self) -> str:
        return f"names the class {quote(self.expected)}"
