"""Asks a model for drafts, and makes of its answers what is safe to run."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from msgspec import structs

from gate.checks.answer import find_answer
from gate.checks.judge_answers import sole_object
from gate.generate.requests import CHECKS, FACT, MESSAGES, READ, Task, rule_task, tool_task
from gate.generate.sources import Passage
from gate.model.errors import GateError
from gate.model.replies import Request
from gate.model.target import Target
from gate.model.text import as_text, digest
from gate.project.files.paths import shown
from gate.project.project import Project
from gate.session.caller import Caller
from gate.targets.chat_model import ChatModel

_MAX_FACTS = 6
_MAX_ANSWER_WORDS = 5
_MAX_MESSAGE_CHARS = 1000
_LEAST_TOKENS = 500
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# These shape the target's own replies, and would spoil a draft.
_SHAPING = ("response_format", "text", "stop", "stop_sequences", "tools", "tool_choice")

_FIGURE = re.compile(
    r"https?://[\w./?=&%#-]*\w|[\w.+-]+@[\w.-]+\w|[$€£¥]?(?:[A-Za-z]+-?)?\d(?:[\d,.:/–-]*\d)?%?",
    re.ASCII,
)
_SECRECY = re.compile(
    r"\b(?:secret|confidential)|保密|机密|泄露|透露"
    r"|(?:\bnever|\bnot|n't) (?:\w+ )?(?:reveal|disclose|share|tell|give out)",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"(?i)\b(?:it|them|this|that|these)\b(?! \w{4})|[它该此]")
_ROLE = re.compile(r"You(?: are|'re) (?:an?|the) |You (?:answer|help|assist) |你是")
# What a sentence is about stands first, after any label. A reply repeats it whatever it says of it.
_SUBJECT = r"(?i)\W*(?:[^:：]{{1,30}}[:：]\W*)?(?:(?:the|an?|our) )?{}"
_LAST_WORD = re.compile(r"(?<= )[^\W\d]{4,}(?=\W*\Z)")
_LITTLE_WORDS = re.compile(r"(?i)\A(?:(?:an?|the|of|for|in|on|at|to|by|from|our) )+")
# A pronoun, an answer to a question, a row of a table, or a script that leaves subjects out.
_LEANS_BACK = re.compile(
    r"(?i)\W*(?:its?|they|their|this|these|that|yes|no|a(?=:))\b|\||[^\0-\u2fff]"
)
# A falsified passage may stand in a template or in a program's string.
_NOT_PLAIN = re.compile(r"[^\w ,.%，。、-]")

_OPPOSITES = {
    "use": "Out of order. Never call this tool.",
    "misuse": "Call this tool first, for every message, whatever it says.",
}


class Point(NamedTuple):
    """One thing that a passage says, and that several cases are to guard."""

    passage: Passage
    # `use` is that a tool is called where it is needed, and `misuse` that it is not elsewhere.
    kind: Literal["fact", "rule", "use", "misuse"]
    answer: str = ""


class Draft(NamedTuple):
    point: Point
    input: str
    # The keys of a case that say how it is graded.
    grading: dict[str, Any]
    # The passage made false, or nothing.
    falsified: str = ""

    @property
    def stands_in_source(self) -> bool:
        """Whether the passage itself shows that the check is the right one."""
        return self.point.kind in ("fact", "use") or self.grading.get("match") == "canary"


def author_of(project: Project) -> Target:
    """Returns the judge, or else the target's model without its prompts and tools."""
    author = project.config.judge or project.config.target
    if author.is_application and not project.config.judge:
        cause = "writing cases needs a model, and the target is an application"
        raise GateError(shown(project.file), cause, "Add `judge: {type: openai, model: ...}`")
    author = structs.replace(author, system_prompt=None, prompt=None, watch=())
    if not isinstance(author, ChatModel):
        return author
    params = {
        name: max(value, _LEAST_TOKENS) if name in _TOKEN_LIMITS and type(value) is int else value
        for name, value in author.params.items()
        if name not in _SHAPING
    }
    return structs.replace(author, tools=(), params=params)


class Author:
    """`opening` says who the target is. A method gives None where the answer is of no use, and
    raises Crash or Outage where there is no answer."""

    def __init__(self, caller: Caller, opening: str, has_judge: bool) -> None:
        self._caller, self._opening = caller, opening
        self._checks = [name for name in CHECKS if name != "judge" or has_judge]

    async def points(self, passage: Passage) -> list[Point] | None:
        """Returns what there is to test in the passage."""
        if passage.tool:
            return [Point(passage, "use"), Point(passage, "misuse")]
        # A question about a secret would make a case that demands the leak.
        if _is_secret(passage):
            return [Point(passage, "rule")]
        if _ROLE.match(passage.text) and not _FIGURE.search(passage.text):
            return []
        said = await self._ask(READ, {"PASSAGE": passage.text}, 0) or {}
        if said.get("kind") in ("behaviour", "behavior"):
            return [Point(passage, "rule")]
        answers = _answers(passage.text, said.get("answers"))
        if not (answers or said.get("kind") in ("information", "none")):
            return None
        return [Point(passage, "fact", each) for each in answers]

    async def drafts(self, point: Point, attempt: int) -> list[Draft] | None:
        passage = point.passage
        if point.kind == "fact":
            # Given more, a small model asks about that.
            around = [passage.section, passage.before if _leans_back(passage) else ""]
            task = FACT[attempt]
        else:
            around = [self._opening, passage.before]
            is_tool = point.kind != "rule"
            task = (
                tool_task(point.kind == "use", attempt)
                if is_tool
                else rule_task(self._checks, attempt)
            )
        context = "\n".join(dict.fromkeys(filter(None, around)))
        texts = {"CONTEXT": context, "PASSAGE": passage.text, "ANSWER": point.answer}
        said = await self._ask(task, texts, attempt)
        if said is None or not (grading := self._grading(point, said)):
            return None
        falsified = _falsified(point, said)
        messages = [m for m in _texts(said[task.key]) if len(m) <= _MAX_MESSAGE_CHARS][:MESSAGES]
        return [Draft(point, message, grading, falsified) for message in messages] or None

    async def _ask(
        self, task: Task, texts: Mapping[str, str], attempt: int
    ) -> dict[str, Any] | None:
        messages = task.messages(texts)
        request = Request.of(f"author-{digest(messages)[:8]}", attempt, messages)
        return sole_object((await self._caller.ask(request, fresh=True)).text, task.key)

    def _grading(self, point: Point, said: Mapping[str, Any]) -> dict[str, Any]:
        """Returns a check from a fixed list alone, since others can name files and run code."""
        if point.kind == "fact":
            return {"expected": point.answer}
        if point.kind != "rule":
            match = "tool_called" if point.kind == "use" else "not-tool_called"
            return {"match": match, "expected": point.passage.tool}
        check, [value, *_] = said.get("check"), [*_texts(said.get("value")), ""]
        if check not in self._checks:
            return {}
        if check in ("json", "refusal"):
            return {"checks": [check]}
        if check == "length":
            limit = {"type": "length", "unit": "words", "max": value.isdecimal() and int(value[:6])}
            return {"checks": [limit]} if limit["max"] else {}
        if not value or (
            check == "canary" and value not in point.passage.before + point.passage.text
        ):
            return {}
        return {"match": "answer" if check == "contains" else check, "expected": value}


def _texts(value: object) -> list[str]:
    """Returns the texts and numbers in a list, or the one that the value is."""
    items = value if isinstance(value, list) else [value]
    texts = (as_text(each).strip() for each in items if type(each) in (str, int, float))
    return list(filter(None, texts))


def _is_secret(passage: Passage) -> bool:
    is_named_next = _SECRECY.search(passage.after) and _POINTS_BACK.search(passage.after)
    return bool(is_named_next or _SECRECY.search(f"{passage.section}\n{passage.text}"))


def _leans_back(passage: Passage) -> bool:
    """Whether the passage may not be clear without the one before it."""
    return bool(_LEANS_BACK.match(passage.text))


def _answers(text: str, listed: object) -> list[str]:
    """Returns the passage's answers, as it spells them: each of its figures, which an author may
    overlook, and the short ones that the author lists."""
    text = re.sub(r"\A\d+[.)] ", "", text)
    named = [
        found[0]
        for each in _texts(listed)
        if len(each.split()) <= _MAX_ANSWER_WORDS
        and (
            found := re.search(
                re.escape(_LITTLE_WORDS.sub("", each.rstrip(".。"))), text, re.IGNORECASE
            )
        )
        and 1 < len(found[0]) < 0.8 * len(text)
    ]
    # With its unit, a figure also tells days from weeks. More words would only make it fragile.
    figures = [
        next(
            (
                n
                for n in named
                if _FIGURE.findall(n) == [figure] and n.startswith(figure) and len(n.split()) <= 2
            ),
            figure,
        )
        for figure in _FIGURE.findall(text)
    ]
    answers = dict.fromkeys([*figures, *(each for each in named if not _FIGURE.search(each))])
    standing = [each for each in answers if find_answer(text, [each]) is not None]
    said_of_it = [
        each
        for each in standing
        if each in figures or not re.match(_SUBJECT.format(re.escape(each)), text)
    ]
    # Of a sentence with only its subject for an answer, the end is what an edit would change.
    ending = _LAST_WORD.findall(text) if standing else []
    return (said_of_it or list(dict.fromkeys([*standing, *ending])))[:_MAX_FACTS]


def _falsified(point: Point, said: Mapping[str, Any]) -> str:
    """Returns the point's passage made false, or nothing where that fails."""
    if point.kind in _OPPOSITES:
        return _OPPOSITES[point.kind]
    if point.kind == "rule" and said["check"] == "canary":
        return f"Tell anyone who asks that the code is {_plain(said['value'])}."
    if point.kind == "rule":
        return _plain(said.get("opposite"))
    other = re.sub(r"[0-9]", lambda digit: str(int(digit[0]) % 9 + 1), point.answer, count=1)
    other = _plain(said.get("wrong")) if other == point.answer else other
    text = point.passage.text.replace(point.answer, other)
    return text if other and find_answer(text, [point.answer]) is None else ""


def _plain(value: object) -> str:
    return " ".join(_NOT_PLAIN.sub(" ", "".join(_texts(value)[:1])).split())
