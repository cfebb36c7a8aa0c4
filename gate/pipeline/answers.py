"""What a case expects a reply to say: where else that stands, and whether an edit changed it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from gate.checks.number import Number
from gate.checks.patterns import MATCH_TIMEOUT_S, Regex, compiled
from gate.checks.phrase import Phrase
from gate.checks.strings import Contains, ContainsAll, ContainsAny, Exact, StartsWith
from gate.checks.weighted import Weighted
from gate.inputs.fingerprints import essence
from gate.model.cases import Case
from gate.model.check import Check, Not, nested
from gate.model.scored import unscored
from gate.model.text import as_text


def times_answered(case: Case, text: str) -> int:
    """Returns how often the text has what the case expects, as words or as a pattern."""
    times = 0
    for pattern in _patterns(case.checks):
        with suppress(TimeoutError, ValueError):
            times += sum(1 for _ in compiled(pattern).finditer(text, timeout=MATCH_TIMEOUT_S))
    return times


def has_new_answer(old: Case, new: Case) -> bool:
    """Whether the same question has another `expected` now, and has lost no check besides."""
    if [turn.input for turn in old.turns] != [turn.input for turn in new.turns]:
        return False
    kept = [essence(check) for check in new.checks]
    lost = [check for check in old.checks if essence(check) not in kept]
    given = set(_expected(new.checks)) - set(_expected(old.checks))
    replaced = [any(value not in _expected(new.checks) for value in _expected([c])) for c in lost]
    if not (lost and all(replaced) and len(given) >= len(lost)):
        return False
    # `days` in place of `45 days` asks for less, and for nothing else.
    is_looser = all(times_answered(new, value) for value in _expected(lost))
    return not is_looser


def _patterns(checks: Iterable[Check]) -> Iterator[str]:
    for check in map(unscored, checks):
        if isinstance(check, Regex):
            yield check.expected
        elif isinstance(check, Number):
            yield rf"(?<![\d.]){re.escape(check.expected)}(?!\.?\d)"
        elif isinstance(check, Contains | Phrase | Exact):
            yield _words(check.expected)
        elif isinstance(check, ContainsAll | ContainsAny | StartsWith):
            yield from map(_words, check.expected)
        elif isinstance(check, Weighted):
            inside = list(nested([check]))[1:]
            forbidden = [each.check for each in inside if isinstance(each, Not)]
            plain = (each for each in inside if not isinstance(each, Weighted))
            yield from _patterns(each for each in plain if each not in forbidden)


def _words(text: str) -> str:
    return "(?i)" + r"\s+".join(map(re.escape, text.split()))


def _expected(checks: Iterable[Check]) -> list[str]:
    """The values that say what is right: each `expected`, and a tool's `arguments`."""
    values = (
        getattr(each, key, None) for each in nested(checks) for key in ("expected", "arguments")
    )
    return [as_text(essence(value)) for value in values if value not in (None, {}, ())]
