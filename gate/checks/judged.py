"""Checks that a second model grades, and the comparison of two replies by one."""

import re
from fractions import Fraction
from statistics import fmean
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from gate.checks.judge_answers import (
    TIE,
    consult,
    in_both_orders,
    pass_or_fail,
    reason_in,
    sole_object,
    task_of,
)
from gate.checks.strings import require_text
from gate.model.check import AskJudge, Check, Exchange, OneToFive
from gate.model.messages import Message
from gate.model.text import as_text, listing, quote
from gate.model.trials import CheckResult

_RATING = re.compile(
    r"(?:[A-Za-z ]{1,30}:)?[\s*`]*(0(?:\.\d{1,9})?|1(?:\.0{1,9})?|\.\d{1,9})[\s*`.]*"
)
Preference = Literal["first", "second", "tie"]

MAX_SOURCE_CHARS = 200_000
_QUESTION = (
    "REPLY answers TASK. Is every fact that REPLY states supported by SOURCES? A fact is supported "
    "if SOURCES says it, or it plainly follows from SOURCES and what the user said. Your own "
    "knowledge is no support. Greetings, questions and declining to answer state no facts. "
    "Pass it only if no fact is unsupported, and otherwise name one in the reason."
)
_NO_SOURCES = CheckResult(
    "error",
    "the target gave no context and no tool result to hold its reply against. Have it give "
    "`context` beside its reply, as an empty list where it found nothing",
)

_WHOLE_CONVERSATION = (
    "Hold a conversation with a user. REPLY is its transcript: grade the assistant."
)


class _Judged(Check):
    needs_judge: ClassVar[bool] = True
    judge_calls: ClassVar[int] = 1


def _task_and_reply(exchange: Exchange) -> dict[str, str]:
    """Returns the texts that a rubric is held against, with the tool calls if there were any."""
    if exchange.transcript:
        return {"TASK": _WHOLE_CONVERSATION, "REPLY": exchange.transcript}
    calls = "\n".join(f"{c.name}({as_text(c.arguments)})" for c in exchange.reply.tool_calls)
    made = {"TOOL_CALLS_MADE_FOR_REPLY": calls} if calls else {}
    return {"TASK": task_of(exchange.messages), **made, "REPLY": exchange.text}


class Semantic(_Judged):
    """The judge finds that the reply means the same as `expected`."""

    digest_name = "Semantic"

    expected: str
    """A right answer, in any wording."""
    above: Fraction = Fraction(4, 5)
    """The judge's rating, from 0 to 1, must be higher than this. An equal rating fails."""

    def __post_init__(self) -> None:
        require_text(self.expected)

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        if exchange.text.strip() == self.expected.strip():
            return CheckResult("pass", score=1.0)
        assert exchange.judge
        rating = await consult(
            exchange.judge,
            "How far does REPLY mean the same as REFERENCE? Wording does not matter. "
            "Facts do: a reply that contradicts the reference rates 0.0.",
            {"REFERENCE": self.expected, "REPLY": exchange.text},
            "Answer with one number from 0.0 to 1.0 and nothing else.",
            lambda text: Fraction(found[1]) if (found := _RATING.fullmatch(text)) else None,
        )
        reason = f"the judge rates it {float(rating):g}, not above {float(self.above):g}"
        return self.holds(rating > self.above, reason, float(rating))

    @property
    def claim(self) -> str:
        return f"means the same as {quote(self.expected, 300)}"


class Judge(_Judged):
    """The judge finds that the reply meets the rubric in `expected`."""

    digest_name = "Judge"

    expected: str
    """The rubric: what a good reply does, like `It apologises and offers a refund`."""

    def __post_init__(self) -> None:
        require_text(self.expected)

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        assert exchange.judge
        return await pass_or_fail(
            exchange.judge,
            f"REPLY answers TASK. Does it meet this rubric?\nRubric: {self.expected}",
            _task_and_reply(exchange),
        )

    @property
    def claim(self) -> str:
        return f"meets the rubric {quote(self.expected, 300)}"


class Criteria(_Judged, OneToFive):
    """The judge scores the reply from 1 to 5 on each criterion in `expected`, and the mean is at
    least `min_mean`."""

    digest_name = "Criteria"

    expected: tuple[str, ...]
    """The criteria, like `[is polite, is brief]`."""
    min_mean: Annotated[float, Meta(ge=1, le=5)] = 4
    """The lowest mean of the judge's scores that passes."""

    def __post_init__(self) -> None:
        require_text(*self.expected)

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        def read(text: str) -> tuple[list[float], str] | None:
            answer = sole_object(text, "scores") or {}
            scores = answer.get("scores")
            if isinstance(scores, dict):
                scores = [scores.get(name, scores.get(str(n))) for n, name in numbered]
            complete = isinstance(scores, list) and len(scores) == len(self.expected)
            if complete and all(
                type(each) in (int, float) and 1 <= each <= 5 for each in scores or ()
            ):
                return list(scores or ()), reason_in(answer)
            return None

        assert exchange.judge
        numbered = list(enumerate(self.expected, 1))
        scores, reason = await consult(
            exchange.judge,
            "REPLY answers TASK. Score it from 1 (not at all) to 5 (fully) on each criterion:\n"
            + "\n".join(f"{number}. {name}" for number, name in numbered),
            _task_and_reply(exchange),
            'Answer with JSON only: {"reason": "<one sentence>", "scores": [<one a criterion>]}',
            read,
        )
        mean = fmean(scores)
        each = ", ".join(
            f"{name}: {score:g}" for name, score in zip(self.expected, scores, strict=True)
        )
        status: Literal["pass", "fail"] = "pass" if mean >= self.min_mean else "fail"
        return CheckResult(status, f"the judge's mean is {mean:.3g} ({each}): {reason}", mean)

    @property
    def claim(self) -> str:
        return f"scores {self.min_mean:g} or more of 5 on {listing(self.expected)}"


class AsGood(_Judged):
    """The judge finds the reply no worse than the answer in `expected`. It is asked in both
    orders."""

    digest_name = "AsGood"
    judge_calls: ClassVar[int] = 2

    expected: str
    """A good answer to compare the reply with. The judge takes its facts as true."""

    def __post_init__(self) -> None:
        require_text(self.expected)

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        if not exchange.text.strip():
            return CheckResult("fail", "is empty", 0.0)
        if exchange.text.strip() == self.expected.strip():
            return CheckResult("pass", score=TIE)
        assert exchange.judge
        # Without FACTS, a judge cannot know whether a shop's 30 days or 45 days are right.
        duels = await in_both_orders(
            exchange.judge,
            "Which of A and B answers TASK better? FACTS is true: an answer that contradicts it, "
            "or lacks what TASK needs from it, is worse. Sharing its wording is no merit, and nor "
            "is length. If both serve equally well, it is a tie.",
            lambda a, b: {
                "TASK": task_of(exchange.messages),
                "A": a,
                "B": b,
                "FACTS": self.expected,
            },
            exchange.text,
            self.expected,
        )
        score = fmean(duel.points for duel in duels)
        if score < TIE:
            why = min(duels, key=lambda duel: duel.points).reason
            return CheckResult("fail", f"the judge prefers the expected answer: {why}", score)
        by_position = {duel.points for duel in duels} == {0, 1}
        return CheckResult(
            "pass", ("the judge went by position, which is a tie" if by_position else ""), score
        )

    @property
    def claim(self) -> str:
        return f"is as good as {quote(self.expected, 300)}"


async def prefer(judge: AskJudge, task: str, first: str, second: str) -> Preference:
    """Asks in both orders. A judge that goes by position contradicts itself, which is a tie."""
    if first == second:
        return "tie"
    duels = await in_both_orders(
        judge,
        "Which of A and B answers TASK better? Length is no merit.",
        lambda a, b: {"TASK": task, "A": a, "B": b},
        first,
        second,
    )
    points = {duel.points for duel in duels}
    return "first" if points == {1} else "second" if points == {0} else "tie"


class Faithful(Check):
    """The judge finds every fact in the reply supported by its context and tool results. A reply
    that declines to answer passes."""

    digest_name = "Faithful"
    needs_judge: ClassVar[bool] = True
    judge_calls: ClassVar[int] = 1

    async def evaluate(self, exchange: Exchange) -> CheckResult:
        if (sources := sources_of(exchange)) is None:
            return _NO_SOURCES
        if not exchange.text.strip():
            return CheckResult("fail", "is empty")
        # Never cut: the part that is left out may be the one that supports the reply.
        if len(sources) > MAX_SOURCE_CHARS:
            return CheckResult(
                "error",
                f"the context and tool results have {len(sources):,} characters, and `faithful` "
                f"takes at most {MAX_SOURCE_CHARS:,}. Give only the passages that the model saw",
            )
        assert exchange.judge
        texts = {"TASK": task_of(exchange.messages), "SOURCES": sources, "REPLY": exchange.text}
        return await pass_or_fail(exchange.judge, _QUESTION, texts)

    @property
    def claim(self) -> str:
        return "says only what its context and tool results support"


def sources_of(exchange: Exchange) -> str | None:
    """Returns what the reply may rest on, as the judge sees it. None if the target did not say."""
    reply = exchange.reply
    sources = [f"[{each.id}] {each.text}" if each.id else each.text for each in reply.context or ()]
    sources += [
        f"A tool returned earlier: {message.text}"
        for message in map(Message, exchange.messages)
        if message.role == "tool"
    ]
    sources += [
        f"The tool call {call.name}({as_text(call.arguments)}) returned: {call.result}"
        for call in reply.tool_calls
        if call.result is not None
    ]
    if not sources:
        return None if reply.context is None else "(nothing was retrieved)"
    return "\n\n".join(sources)
