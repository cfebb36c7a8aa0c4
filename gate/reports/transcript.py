"""A trial as a reader follows it: who said what, in order."""

from itertools import islice

from gate.model.messages import ToolCall
from gate.model.metrics import figure
from gate.model.replies import Reply, Step
from gate.model.text import as_text
from gate.model.trials import Round, Trial


def transcript(trial: Trial) -> list[tuple[str, str]]:
    """Pairs of a speaker and a text."""
    lines = [line for each in trial.rounds for line in _lines(each)]
    if trial.reason and not (trial.rounds and trial.rounds[-1].checks):
        lines.append(("error", trial.reason))
    return lines


def _lines(round_: Round) -> list[tuple[str, str]]:
    lines = [
        ("repair" if round_.repair else message["role"], as_text(message.get("content") or message))
        for message in round_.messages
    ]
    if reply := round_.reply:
        lines += [*_steps(reply), ("reply", reply.text or "(empty)")]
    lines += [("score", f"{name}: {figure(score)}") for name, score in round_.scores]
    return lines + [(check.status, check.reason) for check in round_.checks if check.reason]


def _steps(reply: Reply) -> list[tuple[str, str]]:
    """All that came before the reply's text."""
    lines, calls = [], iter(reply.tool_calls)
    for step in (*reply.earlier, Step("", reply.thinking, len(reply.tool_calls))):
        lines += [("thinking", step.thinking), ("says", step.text)]
        lines += [("tool call", _spelled(call)) for call in islice(calls, step.calls)]
    return [(speaker, text) for speaker, text in lines if text.strip()]


def _spelled(call: ToolCall) -> str:
    outcome = "" if call.result is None else f"\n→ {call.result}"
    return f"{call.name}({as_text(call.arguments)}){outcome}"
