"""The check that a reply says only what its sources do."""

from typing import ClassVar

from gate.checks.judging import pass_or_fail, task_of
from gate.model.check import Check, Exchange
from gate.model.messages import Message
from gate.model.text import as_text
from gate.model.trials import CheckResult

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
    """What the reply may rest on, as the judge sees it. None if the target did not say."""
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
