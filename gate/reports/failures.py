"""Picks the cases that a reader should look at, each with one trial that shows why."""

from collections.abc import Mapping, Set

from gate.model.messages import last_user_text
from gate.model.records import Record
from gate.model.replies import Reply
from gate.model.result import PRECEDENCE, CaseResult, Kind, Result
from gate.model.text import as_text
from gate.model.trials import Round, Trial

Trials = Mapping[str, list[Trial]]
# Every report has room for this much of a reply, of which so much leads up to the graded part.
_SHOWN_CHARS = 190
_LEAD_CHARS = 90
_DRIFT = (
    "A rule that held in the first round was dropped later: split the task into turns, put a short "
    "brief in `target.prompt`, or try `context: short`."
)
_VARIANCE = (
    "It passes only at times: lower the temperature, pin the model's version, or use more trials."
)


class Failure(Record):
    case: CaseResult
    trial: Trial

    @property
    def tally(self) -> str:
        case = self.case
        now = f"{case.passes} of {case.trials}" + (
            f", {case.errors} more with errors" if case.errors else ""
        )
        now += " (fragile)" if case.fragile else ""
        if not case.trials:
            return "errors only"
        return (
            f"passed {case.baseline_passes} of {case.baseline_trials}, now {now}"
            if case.baseline_trials
            else f"passes {now}"
        )

    @property
    def details(self) -> dict[str, str]:
        last = self.trial.rounds[-1]
        asked = [each for each in self.trial.rounds if not each.repair][-1]
        outcome = {"Error" if self.trial.status == "error" else "Reason": self.trial.reason}
        if not asked.messages:  # a test's report has neither its input nor the reply
            return outcome
        details = {"Input": last_user_text(asked.messages)}
        details |= {"Expected": self.case.expected} if self.case.expected else {}
        if last.reply:
            shown = graded_part(last) or spoken(last.reply)
            before = self.case.base_reply
            details |= {"Reply": shown} if before is None else {"Before": before, "After": shown}
        return details | outcome | ({"Hint": self.hint} if self.hint else {})

    @property
    def hint(self) -> str:
        """What usually helps, where the failure is of a known kind."""
        first, last = self.trial.rounds[0].parts, self.trial.rounds[-1].parts
        for name, part in last.items():
            if part.hint:
                return _DRIFT if name in first and first[name].passed else part.hint
        return _VARIANCE if last and self.case.change == "flaky" else ""


def spoken(reply: Reply) -> str:
    """Returns the reply with the tool calls that led to it."""
    calls = [f"→ {call.name}({as_text(call.arguments)})" for call in reply.tool_calls]
    silence = "(blocked by the provider's filter)" if reply.refused else "(empty)"
    return "\n".join([*calls, reply.text]).strip() or silence


def graded_part(round_: Round) -> str:
    """Returns, of a reply that is too long to show whole, the part that failed a check, if that is
    known."""
    at = next((each.at for each in round_.checks if each.status == "fail" and each.at), 0)
    if not (at and round_.reply) or len(spoken(round_.reply)) <= _SHOWN_CHARS:
        return ""
    text = round_.reply.text.rstrip()
    start = max(0, min(at - _LEAD_CHARS, len(text) - _SHOWN_CHARS))
    end = start + _SHOWN_CHARS
    # On one line, since line breaks take up more room in some reports.
    return (
        ("…" if start > 0 else "")
        + " ".join(text[start:end].split())
        + ("…" if end < len(text) else "")
    )


def failures(result: Result, trials: Trials) -> dict[str, list[Failure]]:
    """Returns the cases to look at, by kind, most pressing first. Cases that fail as they always
    did are no news."""
    kinds = ("newly failing", "with errors", "failing", "flaky and worse", "flaky")
    groups: dict[str, list[Failure]] = {kind: [] for kind in kinds}
    for case in result.all_cases:
        if kind := _kind(case, {each.kind for each in result.categories[case.category].findings}):
            status = "error" if kind == "with errors" else "fail"
            if example := next((t for t in trials.get(case.id, ()) if t.status == status), None):
                groups[kind].append(Failure(case, example))
    for group in groups.values():
        group.sort(key=lambda each: PRECEDENCE.index(result.categories[each.case.category].status))
    return {kind: group for kind, group in groups.items() if group}


def _kind(case: CaseResult, findings: Set[Kind]) -> str | None:
    """Returns the heading that the case is listed under, if any. The words follow the case's
    `change`, so that every report counts alike."""
    if case.change == "broken":
        return "newly failing"
    if case.errors:
        return "with errors"
    is_news = not case.baseline_trials or findings & {"floor", "critical", "creep"}
    if case.compared_with == "new_answer" and "answer" in findings:
        return "newly failing"
    if not (is_news or (case.worse and findings)):
        return None
    if case.change == "flaky":
        return "flaky and worse" if case.worse else "flaky"
    return "failing"
