"""A trial as a reader follows it: who said what, in order."""

from gate.model.metrics import figure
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
        lines += [("thinking", reply.thinking)] if reply.thinking else []
        for call in reply.tool_calls:
            outcome = "" if call.result is None else f"\n→ {call.result}"
            lines.append(("tool call", f"{call.name}({as_text(call.arguments)}){outcome}"))
        lines.append(("reply", reply.text or "(empty)"))
    lines += [("score", f"{name}: {figure(score)}") for name, score in round_.scores]
    return lines + [(check.status, check.reason) for check in round_.checks if check.reason]
