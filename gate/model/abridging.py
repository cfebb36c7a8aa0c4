"""Cuts a trial down to what verdicts and short reports need. The run's folder has all of it."""

from msgspec import structs

from gate.model.messages import ToolCall
from gate.model.replies import Passage, Reply, Step
from gate.model.text import as_text, clip, digest
from gate.model.trials import CheckResult, Round, Trial

KEPT_CHARS = 2000
# So much is kept on either side of the place where a check failed.
_NEAR_CHARS = 300


def abridged(trial: Trial, chars: int = KEPT_CHARS) -> Trial:
    if all(_is_short(each, chars) for each in trial.rounds):
        return trial
    # What a failure retrieved tells whether retrieval or the answer got worse.
    rounds = (_round(each, chars, trial.status == "fail") for each in trial.rounds)
    return structs.replace(trial, rounds=tuple(rounds))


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
    at = next((each.at for each in round_.checks if each.status == "fail" and each.at), 0)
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
