"""What a reply says in substance, so that a changed answer can be told from a rephrased one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gate.checks.answer import numbers_in
from gate.checks.safety import refuses
from gate.checks.words import as_words
from gate.model.replies import Reply
from gate.model.text import as_text

_LINK = re.compile(r"https?://[^\s<>\"')\]]*[\w/]|\b[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w")
_LIST_NUMBER = re.compile(r"(?m)^\s*\d{1,2}[.)] ")
# A word with a capital. The first of a sentence or an item is one only where it stands alone.
_NAME = re.compile(r"(?<=[\w,;] )[A-Z]\w+|(?<=[\w,;] [\"(])[A-Z]\w+|\A[A-Z]\w+(?=\W*\Z)")
_WORD = re.compile(r"\w+")
_DENIAL = re.compile(r"(?i)\b(?:no|not|never|cannot|non|unable)\b|n't\b|[不无没]")
_VERDICT = re.compile(r"(?i)\W*(yes|no)\b\s*(?:[,.!]|\Z)")
_PLEASANTRIES = {"yes", "no", "ok", "sure", "hello", "hi", "thanks", "sorry"}
# A reply is very different in length at this factor, and this many characters.
_FACTOR, _CHARS = 2.5, 200
_SAME_STATEMENT = 0.6


class Gist(NamedTuple):
    """Of one reply. What its question already says is left out."""

    # By kind, such as `numbers`.
    facts: dict[str, frozenset[str]]
    words: frozenset[str]
    denies: bool
    length: int


def gist_of(reply: Reply, question: str) -> Gist:
    links = _LINK.findall(reply.text)
    text = _LIST_NUMBER.sub("", _LINK.sub(" ", reply.text))
    asked = set(_WORD.findall(question.casefold()))
    names = {
        name.casefold()
        for line in text.splitlines()
        for name in _NAME.findall(as_words(line))
        if len(line.split()) > 1 or line == text.strip()
    }
    verdict = _VERDICT.match(text)
    facts = {
        "numbers": numbers_in(text) - numbers_in(question),
        "names": names - asked - _PLEASANTRIES,
        "links": links,
        "tool calls": [f"{call.name}({_spelt(call.arguments)})" for call in reply.tool_calls],
        "refusal": ["refusal"] if reply.refused or refuses(reply.text) else [],
        "yes or no": [verdict[1].lower()] if verdict else [],
    }
    words = frozenset(_WORD.findall(as_words(text).casefold()))
    denies = bool(_DENIAL.search(as_words(text)))
    return Gist(
        {kind: frozenset(each) for kind, each in facts.items()}, words, denies, len(reply.text)
    )


def differences(old: Sequence[Gist], new: Sequence[Gist]) -> tuple[str, ...]:
    """Returns the kinds in which all of one side's replies differ from all of the other's. What a
    side itself varies in is no difference."""
    kinds = [k for k in old[0].facts if _only(k, old, new) or _only(k, new, old)]
    if _is_denied(old, new) or _is_denied(new, old):
        kinds.append("yes or no")
    if _is_longer(old, new) or _is_longer(new, old):
        kinds.append("length")
    return tuple(dict.fromkeys(kinds))


def _only(kind: str, ours: Sequence[Gist], theirs: Sequence[Gist]) -> bool:
    """Whether all our replies have something of this kind that none of theirs has."""
    steady = frozenset.intersection(*(each.facts[kind] for each in ours))
    if kind == "yes or no" and not all(each.facts[kind] for each in theirs):
        return False
    # A name may as well open a sentence, or be written without its capital.
    known = (each.words if kind == "names" else each.facts[kind] for each in theirs)
    return bool(steady.difference(*known))


def _is_denied(ours: Sequence[Gist], theirs: Sequence[Gist]) -> bool:
    """Whether ours say what theirs do, but with a `not`."""
    a, b = ours[0].words, theirs[0].words
    is_same = len(a & b) >= _SAME_STATEMENT * max(len(a), len(b))
    return is_same and all(each.denies for each in ours) and not any(each.denies for each in theirs)


def _is_longer(ours: Sequence[Gist], theirs: Sequence[Gist]) -> bool:
    shortest, longest = min(each.length for each in ours), max(each.length for each in theirs)
    return shortest > _FACTOR * longest and (shortest - longest > _CHARS or not longest)


def _spelt(arguments: object) -> str:
    ordered = dict(sorted(arguments.items())) if isinstance(arguments, dict) else arguments
    return as_text(ordered).casefold()
