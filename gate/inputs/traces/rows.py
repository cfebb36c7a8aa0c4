"""Writes a conversation as a case."""

import re
from typing import Any

from gate.inputs.traces.conversations import Conversation
from gate.inputs.traces.personal_data import CONTACT_STAND_IN, Replacer
from gate.inputs.traces.turns import LoggedTurn
from gate.model.text import as_json, clip

NEEDS_REVIEW = "needs-review"
OWN_DETAILS = "The reply has a stand-in that the user did not give: put yours back if it is public."
_RUBRIC = "It deals with what the user asked, and is not an error message."
_IDENTIFIER = re.compile(r"(?=.*[\d@])\S{3,100}")


def as_row(conversation: Conversation, category: str, replacer: Replacer) -> dict[str, Any]:
    last = conversation.turns[-1]
    turns = [
        # A bad rating may be meant for any reply of the conversation.
        {"input": turn.question} if last.fault and turn is not last else _turn(turn)
        for turn in conversation.turns
    ]
    fault = last.fault.strip().partition("\n")[0]
    faulty = [_tidy(last.reply)] if last.fault and last.reply else []
    texts = [turns, fault, faulty, conversation.source]
    turns, fault, faulty, source = replacer.data(texts, conversation.details)
    # An id goes into the history, which outlives any edit of the case, so it holds no text.
    row: dict[str, Any] = {"id": f"trace-{conversation.keys[-1][:8]}"}
    row |= {"category": category} if category else {}
    row["description"] = _description(conversation, source, fault, _has_own_details(turns))
    row |= {"turns": turns} if len(turns) > 1 else turns[0]
    return row | ({"faulty": faulty} if faulty else {})


def _turn(turn: LoggedTurn) -> dict[str, Any]:
    checks: list[dict[str, Any]] = []
    for name in dict.fromkeys(call.name for call in turn.calls):
        # The last call, since an earlier one may have been a slip that the model put right.
        given = [call.arguments for call in turn.calls if call.name == name][-1]
        copied = {key: value for key, value in given.items() if _is_copied(value, turn.question)}
        checks.append(
            {"type": "tool_called", "expected": name} | ({"arguments": copied} if copied else {})
        )
    if turn.fault:
        checks.append({"type": "judge", "expected": _RUBRIC})
    elif turn.reply:
        checks.append({"type": "as_good", "expected": _tidy(turn.reply)})
    return {"input": turn.question} | ({"checks": checks} if checks else {})


def _is_copied(value: Any, question: str) -> bool:
    """An order number has one right spelling. A search query or a city has many."""
    if type(value) not in (str, int) or not _IDENTIFIER.fullmatch(text := str(value)):
        return False
    return bool(re.search(rf"(?<![\w-]){re.escape(text)}(?![\w-])", question, re.A))


def _tidy(reply: str) -> str:
    """YAML can show a text line by line only if none of them ends in a space."""
    return "\n".join(line.rstrip() for line in reply.split("\n"))


def _has_own_details(turns: list[dict[str, Any]]) -> bool:
    asked = " ".join(turn["input"] for turn in turns)
    return any(found not in asked for found in CONTACT_STAND_IN.findall(as_json(turns)))


def _description(conversation: Conversation, source: str, fault: str, own_details: bool) -> str:
    sentences = [f"From {source}."]
    if conversation.times > 1:
        wrong = f", and went wrong in {conversation.faults:,}" * bool(conversation.faults)
        sentences.append(f"Asked {conversation.times:,} times{wrong}.")
    if fault:
        sentences.append(f"Needs a right answer: {clip(fault, 200).rstrip('.')}.")
    return " ".join(sentences + [OWN_DETAILS] * own_details)
