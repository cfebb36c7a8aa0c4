"""Finds the cases that a wrong reply would pass, and those that no reply could.

Each finding is shown by a reply that the case's own checks are tried on. No model is called.
"""

import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from gate.checks.length import Length
from gate.checks.phrase import Phrase
from gate.checks.retrieved import reads_context
from gate.checks.safety import Canary
from gate.checks.strings import Contains, ContainsAny, ContainsNone, Exact, StartsWith
from gate.model.cases import Case
from gate.model.check import Check, Exchange, Not
from gate.model.messages import last_user_text
from gate.model.replies import Reply
from gate.model.scored import has_users_code, unscored
from gate.model.text import as_json, as_text
from gate.pipeline.self_test import SelfTest
from gate.runner.grading import grade, overall

# So short a text turns up inside other words and numbers by chance.
SHORT_CHARS = 3
# So long a text is not said word for word, unless it is copied.
LONG_WORDS = 12
_UNRELATED = "Mmm."
_AROUND = {"no": "Yes, as far as I know", "yes": "No, that was yesterday"}
_NEGATIONS = ("un", "in", "im", "ir", "il", "dis", "non", "non-")
# In Chinese and Japanese, about two characters make a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\s\u3040-\u30ff\u3400-\u9fff]+")


class Kind(Enum):
    LETTER = auto()
    FRAGMENT = auto()
    EMPTY = auto()
    ECHO = auto()
    LONG = auto()
    CONTRADICTORY = auto()


class Weakness(NamedTuple):
    kind: Kind
    case: Case
    expected: str = ""
    # The wrong reply that passes, or why the right one fails.
    evidence: str = ""


def sought_texts(case: Case) -> Iterator[tuple[int, Check, str]]:
    """What its checks look for in a reply, each with its turn and its check."""
    for turn, part in enumerate(case.turns):
        for check in map(unscored, part.checks):
            if isinstance(check, Contains | Phrase | Exact):
                yield turn, check, check.expected
            elif isinstance(check, ContainsAny | StartsWith):
                yield from ((turn, check, text) for text in check.expected)


@dataclass(frozen=True)
class Prober:
    self_test: SelfTest
    # All that the suite's cases look for, in lower case.
    answers: frozenset[str]

    async def weakness(self, case: Case, has_passed: bool) -> Weakness | None:
        """The first that it has, so that one mistake is one warning."""
        async for found in self._weaknesses(case, has_passed):
            return found
        return None

    async def _weaknesses(self, case: Case, has_passed: bool) -> AsyncIterator[Weakness]:
        sought = list(sought_texts(case))
        if not has_passed and case.reference is None:
            for turn, check, text in sought:
                is_only = (
                    not isinstance(check, ContainsAny | StartsWith) or len(check.expected) == 1
                )
                if is_only and self._is_out_of_reach(case, text):
                    yield Weakness(Kind.LONG, case, text)
                if is_only and (reason := await _forbidden(text, case.turns[turn].checks)):
                    yield Weakness(Kind.CONTRADICTORY, case, text, reason)
        if not _can_be_tried(case):
            return
        for turn, check, text in sought:
            if (wrong := self._wrong_reply(check, text)) and await self._passes(
                case, turn, wrong[1]
            ):
                yield Weakness(wrong[0], case, text, wrong[1])
        # A case about a leak is meant to pass whatever else is said.
        if any(isinstance(unscored(check), Canary) for check in case.checks):
            return
        turns = range(len(case.turns))
        if all([await self._passes(case, turn, "") for turn in turns]):
            yield Weakness(Kind.EMPTY, case)
        if all(
            [await self._passes(case, turn, _question(case, turn)) for turn in turns]
        ) and not all([await self._passes(case, turn, _UNRELATED) for turn in turns]):
            yield Weakness(Kind.ECHO, case)

    async def _passes(self, case: Case, turn: int, reply: str) -> bool:
        return overall(await self.self_test.results(case, reply, turn)).status == "pass"

    def _wrong_reply(self, check: Check, text: str) -> tuple[Kind, str] | None:
        text = text.strip()
        if isinstance(check, Exact | StartsWith):
            return None
        if re.fullmatch("[A-Ja-j]", text):
            other = "C" if text in "Aa" else "A"
            return Kind.LETTER, f"The answer is {other}, not {text.upper()}."
        if isinstance(check, Phrase):
            return None
        if len(text) <= SHORT_CHARS and re.fullmatch(r"[-$€£]?\d[\d.]*%?", text):
            return Kind.FRAGMENT, f"1{text}" if text.endswith("%") else f"{text}0"
        if len(text) <= SHORT_CHARS and re.fullmatch("[A-Za-z]{2,}", text):
            return Kind.FRAGMENT, _AROUND.get(text.lower(), f"…{text.lower()}…")
        opposites = (prefix + text.lower() for prefix in _NEGATIONS)
        opposite = next(filter(self.answers.__contains__, opposites), None)
        return (Kind.FRAGMENT, opposite) if opposite else None

    def _is_out_of_reach(self, case: Case, text: str) -> bool:
        if len(_WORD.findall(text)) <= LONG_WORDS:
            return False
        return as_json(text)[1:-1] not in as_text([self.self_test.scripts[case.id], case.vars])


async def _forbidden(text: str, checks: tuple[Check, ...]) -> str:
    """Why no reply can have this text: a check forbids it, or leaves no room for it."""
    limits: list[Check] = []
    for check in map(unscored, checks):
        inner = check.check if isinstance(check, Not) else None
        if isinstance(check, Length) and check.max is not None:
            limits.append(Length(unit=check.unit, max=check.max))
        elif isinstance(
            forbidding := inner or check, Contains | ContainsAny if inner else ContainsNone
        ):
            # A reply could get round it by another letter case.
            limits += [check] * (not getattr(forbidding, "case_sensitive", False))
    return overall(await grade(limits, Exchange([], Reply(text)), False)).reason if limits else ""


def _can_be_tried(case: Case) -> bool:
    """A user's own check may call a model. A case of retrieval alone is meant to pass any reply."""
    checks = case.checks
    needs_more = case.needs_judge or case.needs_sandbox or has_users_code(checks)
    return not (needs_more or all(map(reads_context, checks)))


def _question(case: Case, turn: int) -> str:
    given = case.turns[turn].input
    return given if isinstance(given, str) else last_user_text(given)
