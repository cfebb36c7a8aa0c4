"""A trial: one attempt at a case, with its replies and how they were graded."""

from collections.abc import Iterable
from typing import Literal

from msgspec import structs

from gate.model.messages import MessageDict, ToolCall, last_user_text
from gate.model.records import Record
from gate.model.replies import Passage, Reply, Step
from gate.model.text import as_text, clip, digest, spoken_lines

Status = Literal["pass", "fail", "error"]
Ending = Literal["met", "give up", "max_turns"]
WORST_FIRST: tuple[Status, ...] = ("fail", "error", "pass")
# How the message starts that asks for a repair.
REPAIR_OPENING = "Your reply did not pass."
# How the reason starts for a turn that reached the limit of steps.
ENDLESS = "was still calling tools"

KEPT_CHARS = 2000
# Of the replies that are set beside those of another version.
COMPARED_CHARS = 20_000
# So much is kept on either side of the place where a check failed.
_NEAR_CHARS = 300
_RESULT_CHARS = 2000


class Part(Record):
    """One of several things that a check looks at. Scorecards weigh parts by their names."""

    passed: bool
    reason: str = ""
    # From 0 to 1. Without one, a pass counts as 1 and a failure as 0.
    score: float | None = None
    # What usually helps against a failure of this kind.
    hint: str = ""


class CheckResult(Record):
    status: Status
    reason: str = ""
    score: float | None = None
    # What the model may be told in a repair round. It never gives an answer away.
    feedback: str = ""
    parts: dict[str, Part] = {}
    # What the check took from the reply, by path.
    files: dict[str, str] = {}
    # About where in the reply the part that decided it starts.
    at: int = 0
    # Whether it failed because the reply gave a secret away.
    leak: bool = False
    # The class that the reply named, for a `label` check.
    label: str = ""
    # Whether the check was on the whole conversation.
    overall: bool = False


class Round(Record):
    """One request, the reply to it and the reply's checks."""

    messages: list[MessageDict]
    reply: Reply | None = None
    checks: tuple[CheckResult, ...] = ()
    # Whether it answers feedback on the round before.
    repair: bool = False
    # The metric and the score of each check that has one.
    scores: tuple[tuple[str, float], ...] = ()
    # The steps that were made before the target failed, where it gave no reply.
    unfinished: Reply | None = None
    # What the checks said that they spent on calls of their own.
    checks_cost_usd: float = 0.0
    # Whether a simulated user wrote the message.
    simulated: bool = False

    @property
    def parts(self) -> dict[str, Part]:
        return {name: part for check in self.checks for name, part in check.parts.items()}


class Trial(Record):
    """One independent attempt at a case."""

    case: str
    number: int
    # Digests of the target and the case, so that a saved trial is never taken for another's.
    key: str
    status: Status
    reason: str = ""
    rounds: tuple[Round, ...] = ()
    crashed: bool = False
    id: str = ""
    # Whether its case allows repair rounds.
    repairable: bool = False
    # Whether it is of a case as the base has it, which today's suite has edited or removed.
    of_base: bool = False
    # Why a simulated user stopped.
    ending: Ending | None = None

    @property
    def case_digest(self) -> str:
        return self.key.partition(":")[2]

    @property
    def repairs(self) -> int:
        return sum(round_.repair for round_ in self.rounds)

    @property
    def replies(self) -> list[Reply]:
        return [round_.reply for round_ in self.rounds if round_.reply]

    @property
    def leaked(self) -> bool:
        """Whether a check found a leak. In any round: a repair takes no secret back."""
        return any(check.leak for round_ in self.rounds for check in round_.checks)

    @property
    def failed_overall(self) -> bool:
        """Whether only checks on the whole conversation failed."""
        failed = [c for each in self.rounds[-1:] for c in each.checks if c.status == "fail"]
        return bool(failed) and all(each.overall for each in failed)

    @property
    def label(self) -> str:
        """The class that its last reply named, if a check read one."""
        return next((c.label for each in self.rounds[-1:] for c in each.checks if c.label), "")

    @property
    def cached(self) -> bool:
        return any(reply.cached for reply in self.replies)


# Cuts a trial down to what verdicts and short reports need. The run's folder has all of it.


def abridged(trial: Trial, chars: int = KEPT_CHARS) -> Trial:
    if all(_is_short(each, chars) for each in trial.rounds):
        return trial
    # What a failure retrieved tells whether retrieval or the answer got worse.
    rounds = (_round(each, chars, trial.status == "fail") for each in trial.rounds)
    return structs.replace(trial, rounds=tuple(rounds))


def dialogue(rounds: Iterable[Round]) -> str:
    """Returns what the user and the target said, with the tool calls, but without the prompt."""
    said = []
    for each in rounds:
        said.append(("user", last_user_text(each.messages)))
        for call in each.reply.tool_calls if each.reply else ():
            result = "" if call.result is None else f" → {clip(call.result, _RESULT_CHARS)}"
            said.append(("tool call", f"{call.name}({as_text(call.arguments)}){result}"))
        said += [("assistant", each.reply.text)] if each.reply else []
    return spoken_lines(said)


def deciding_place(round_: Round) -> int:
    """Returns where in the reply a check failed, or where one looked if none did. 0 is unknown."""
    failed = [each for each in round_.checks if each.status == "fail"]
    return next((each.at for each in failed or round_.checks if each.at), 0)


def shortened(text: str, chars: int = KEPT_CHARS) -> str:
    """Texts that differ stay different, and a second go changes nothing."""
    if len(text) <= chars:
        return text
    ending = f"… ({len(text):,} characters, {digest(text)})"
    return text[: chars - len(ending)] + ending


def _is_short(round_: Round, chars: int) -> bool:
    reply = round_.reply
    return (
        reply is not None
        and len(reply.text) + len(reply.thinking) <= chars
        and not (reply.tool_calls or reply.context or reply.earlier or reply.tagged)
        and not any(each.files or len(each.reason) > chars for each in round_.checks)
    )


def _round(round_: Round, chars: int, keeps_context: bool) -> Round:
    at = deciding_place(round_)
    reply = round_.reply and _reply(round_.reply, chars, keeps_context)
    text = round_.reply.text if round_.reply else ""
    is_place_cut = len(text) > chars and at + 2 * _NEAR_CHARS > chars
    if reply and is_place_cut:
        start = at - _NEAR_CHARS
        opening = clip(text[:start], chars - 2 * _NEAR_CHARS)
        reply = structs.replace(reply, text=opening + clip(text[start:], 2 * _NEAR_CHARS))
        at = len(opening) + _NEAR_CHARS
    return structs.replace(
        round_,
        reply=reply,
        unfinished=round_.unfinished and _reply(round_.unfinished, chars, False),
        checks=tuple(_check(each, chars, at) for each in round_.checks),
    )


def _reply(reply: Reply, chars: int, keeps_context: bool) -> Reply:
    context = reply.context
    if context and not keeps_context:
        context = tuple(Passage(shortened(each.text, chars), each.id) for each in context)
    return structs.replace(
        reply,
        text=clip(reply.text, chars),
        thinking=clip(reply.thinking, chars),
        tool_calls=tuple(_call(call, chars) for call in reply.tool_calls),
        earlier=tuple(
            Step(clip(step.text, chars), clip(step.thinking, chars), step.calls)
            for step in reply.earlier
        ),
        context=context,
        tagged="",
    )


def _call(call: ToolCall, chars: int) -> ToolCall:
    spelt = as_text(call.arguments)
    arguments = clip(spelt, chars) if len(spelt) > chars else call.arguments
    result = call.result and clip(call.result, chars)
    return structs.replace(call, arguments=arguments, result=result)


def _check(result: CheckResult, chars: int, at: int) -> CheckResult:
    return structs.replace(
        result,
        reason=clip(result.reason, chars),
        feedback=clip(result.feedback, chars),
        files={path: clip(text, chars) for path, text in result.files.items()},
        at=result.at and at,
    )
