"""Warns of a suite that cannot do its job: once for each kind of flaw, with the line to paste."""

import re
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from gate.checks.answer import Answer
from gate.checks.choice import Choice
from gate.checks.retrieved import reads_context
from gate.checks.safety import Canary
from gate.checks.strings import Contains, ContainsAny, ContainsNone, Exact, Length, StartsWith
from gate.checks.words import Phrase
from gate.lint.self_test import SelfTest
from gate.model.cases import Case, ids_by_category
from gate.model.check import Check, Exchange, Not, has_users_code, unscored
from gate.model.counts import Counts
from gate.model.messages import last_user_text
from gate.model.replies import Reply
from gate.model.text import as_json, as_text, counted, listing, quote
from gate.project.files.documents import is_table
from gate.project.options import plain_name
from gate.project.project import Project
from gate.project.prompts import Script, names_used
from gate.project.suite.layouts import columns_line, option_columns
from gate.session.grading import grade, overall
from gate.targets.chat_model import ChatModel
from gate.targets.http_service import Http

# So short a text turns up inside other words and numbers by chance.
SHORT_CHARS = 3
# So long a text is not said word for word, unless it is copied.
LONG_WORDS = 12
_UNRELATED = "Mmm."
_AROUND = {"no": "Yes, as far as I know", "yes": "No, that was yesterday"}
_NEGATIONS = ("un", "in", "im", "ir", "il", "dis", "non", "non-")
# In Chinese and Japanese, about two characters make a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\s\u3040-\u30ff\u3400-\u9fff]+")

_TRUTHS = ("ground_truth", "ground_truths")


# Finds the cases that a wrong reply would pass, and those that no reply could.
#
# Each finding is shown by a reply that the case's own checks are tried on. No model is called.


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
    """Yields what its checks look for in a reply, each with its turn and its check."""
    for turn, part in enumerate(case.turns):
        for check in map(unscored, part.checks):
            if isinstance(check, Contains | Phrase | Exact):
                yield turn, check, check.expected
            elif isinstance(check, Answer):
                yield from ((turn, check, text) for text in check.answers)
            elif isinstance(check, ContainsAny | StartsWith):
                yield from ((turn, check, text) for text in check.expected)


@dataclass(frozen=True)
class Prober:
    self_test: SelfTest
    # All that the suite's cases look for, in lower case.
    answers: frozenset[str]

    async def weakness(self, case: Case, has_passed: bool) -> Weakness | None:
        """Returns the case's weakness. The first that it has, so that one mistake is one
        warning."""
        async for found in self._weaknesses(case, has_passed):
            return found
        return None

    async def _weaknesses(self, case: Case, has_passed: bool) -> AsyncIterator[Weakness]:
        sought = list(sought_texts(case))
        if not has_passed and case.reference is None:
            for turn, check, text in sought:
                is_only = sum(each is check for _, each, _ in sought) == 1
                if is_only and self._is_out_of_reach(case, text):
                    yield Weakness(Kind.LONG, case, text)
                if is_only and (reason := await _forbidden(text, case.turns[turn].checks)):
                    yield Weakness(Kind.CONTRADICTORY, case, text, reason)
        if case.overall or case.user or not _can_be_tried(case):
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
        if isinstance(check, Phrase | Answer):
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
    """Returns why no reply can have this text: a check forbids it, or leaves no room for it."""
    limits: list[Check] = []
    for check in map(unscored, checks):
        inner = check.check if isinstance(check, Not) else None
        if isinstance(check, Length) and check.max is not None:
            limits.append(Length(unit=check.unit, max=check.max))
        elif isinstance(
            forbidding := inner or check, Contains | ContainsAny if inner else ContainsNone
        ):
            # A reply could get round it by another letter case.
            limits += [check] if not getattr(forbidding, "case_sensitive", False) else []
    return overall(await grade(limits, Exchange([], Reply(text)), False)).reason if limits else ""


def _can_be_tried(case: Case) -> bool:
    """Whether the case's checks can be run without a model. A user's own check may call a model. A
    case of retrieval alone is meant to pass any reply."""
    checks = case.checks
    needs_more = case.needs_judge or case.needs_sandbox or has_users_code(checks)
    return not (needs_more or all(map(reads_context, checks)))


def _question(case: Case, turn: int) -> str:
    given = case.turns[turn].input
    return given if isinstance(given, str) else last_user_text(given)


async def flaws(
    project: Project, scripts: dict[str, Script], counts: Mapping[str, Counts]
) -> list[str]:
    """Returns a warning for each kind of flaw in the suite. `counts` are those of the baseline, or
    of the run that is to become it."""
    answers = frozenset(text.lower() for case in project.cases for *_, text in sought_texts(case))
    prober = Prober(SelfTest(scripts, None), answers)
    found: dict[Kind, list[Weakness]] = {}
    for case in project.cases:
        has_passed = case.id in counts and counts[case.id].passes > 0
        if each := await prober.weakness(case, has_passed):
            found.setdefault(each.kind, []).append(each)
    return [
        *(_told(found[kind], project) for kind in Kind if kind in found),
        *_unused_columns(project, scripts),
        *_unasked_inputs(project),
        *_never_passing(project, counts),
    ]


def _told(found: list[Weakness], project: Project) -> str:
    first, cases = found[0], counted(len(found), "case")
    example = f"{quote(first.case.id)} at {first.case.place}"
    expected, evidence = quote(first.expected, 60), quote(first.evidence)
    match first.kind:
        case Kind.LETTER:
            # As a default, `choice` would refuse every answer that is no letter.
            is_all = len(found) == len(project.cases)
            return (
                f"A wrong option would pass {cases}, such as {example}: {evidence} has the letter "
                f"{expected}. Give "
                + ("the config `defaults: {match: choice}`." if is_all else "each `match: choice`.")
            )
        case Kind.FRAGMENT:
            return (
                f"A wrong answer would pass {cases}, such as {example}: {evidence} contains "
                f"{expected}. To match whole words, use `answer` in place of `contains`."
            )
        case Kind.EMPTY:
            return (
                f"An empty reply would pass {cases}, such as {example}. Say what a right reply "
                "has with `expected`, or at least add to their checks `{type: length, min: 1}`."
            )
        case Kind.ECHO:
            ids = listing([each.case.id for each in found], 3)
            return (
                f"A reply that only repeats the question would pass {ids}: {cases} in all. Expect "
                "something that the question does not say, or give each `match: exact`."
            )
        case Kind.LONG:
            judge = "" if project.config.judge else ", and `judge: {type: openai, model: ...}`"
            return (
                f"Hardly any reply could pass {cases}, such as {example}, which needs {expected} "
                "word for word. To compare the meaning, give each `match: semantic`, or the config "
                f"`defaults: {{match: semantic}}`{judge}."
            )
        case Kind.CONTRADICTORY:
            return (
                f"No reply could pass {cases}, such as {example}: one that has {expected} fails, "
                f"as it {first.evidence}. Remove one of the two checks."
            )


def _unused_columns(project: Project, scripts: dict[str, Script]) -> Iterator[str]:
    """Yields a warning on the columns that no template reads. An agent gets none, since its code
    may read any variable."""
    target, columns = project.config.target, project.config.columns
    if not isinstance(target, ChatModel | Http):
        return
    used = names_used(target) | {"attachments", "session_id"}
    declared = set(map(plain_name, columns.vars))
    unused: dict[str, list[Case]] = {}
    for case in project.cases:
        if not (unnamed := case.vars.keys() - used):
            continue
        is_choice = any(isinstance(check, Choice) for check in case.checks)
        options = option_columns(frozenset(unnamed) - declared)
        # An importer or `gate add` may have written a variable into the input or a check.
        written = "" if is_table(case.place) and not options else _written(case, scripts[case.id])
        for name, value in case.vars.items():
            is_there = name not in unnamed or value in ("", None, [], {})
            if not (is_there or (is_choice and name in options) or _spelled(value) in written):
                unused.setdefault(name, []).append(case)
    if not unused:
        return
    names, first = list(unused), next(iter(unused.values()))[0]
    count = len({case.id for cases in unused.values() for case in cases})
    text = (
        f"{listing(names)} {'reaches' if len(names) == 1 else 'reach'} no prompt in "
        f"{counted(count, 'case')}, such as at {first.place}."
    )
    truth = next((name for name in _TRUTHS if name in unused), None)
    if truth and not columns.expected:
        rest = [name for name in names if name != truth]
        line = columns_line(columns, [*rest, "answer"], expected=truth)
        yield f"{text} If {quote(truth)} is the right answer, say so in the config: {line}."
        return
    shown = [name for name in names if name.isidentifier()][:1]
    tags = "\\n\\n".join(f"{{{{ {name} }}}}" for name in (*shown, "input"))
    prompt = quote(f'prompt: "{tags}"', 500)
    yield (
        f"{text} Use what the model needs in the target, as in {prompt}. List what is only for "
        f"people in the config: {columns_line(columns, names)}."
    )


def _written(case: Case, script: Script) -> str:
    return as_text([script, [check.claim for check in case.checks]])


def _spelled(value: object) -> str:
    """Returns the text as it stands inside JSON text."""
    return as_json(as_text(value))[1:-1]


def _unasked_inputs(project: Project) -> Iterator[str]:
    if "input" in names_used(project.config.target):
        return
    if cases := [
        c for c in project.cases if any(t.input and isinstance(t.input, str) for t in c.turns)
    ]:
        yield (
            f"The input of {counted(len(cases), 'case')} reaches no prompt, such as at "
            f"{cases[0].place}. Put `{{{{ input }}}}` in `target.prompt`."
        )


def _never_passing(project: Project, counts: Mapping[str, Counts]) -> Iterator[str]:
    hopeless = {}
    for name, ids in ids_by_category(project.suite).items():
        measured = [i for i in ids if i in counts and counts[i].trials]
        if measured and not any(counts[i].passes for i in measured):
            hopeless[name] = measured
    if hopeless:
        ids = [i for each in hopeless.values() for i in each]
        yield (
            f"The baseline of {listing([*hopeless])} is 0%, so no drop can show there: "
            f"{counted(len(ids), 'case')} never passed, such as {quote(ids[0])}. If the replies "
            "are right but worded differently, let a judge compare the meaning: "
            "`defaults: {match: semantic}`."
        )
