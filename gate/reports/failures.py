"""Picks the cases that a reader should look at, each with one trial that shows why."""

from collections.abc import Mapping, Set

from gate.model.messages import last_user_text
from gate.model.records import Record
from gate.model.replies import Reply
from gate.model.result import PRECEDENCE, CaseResult, Kind, Result
from gate.model.text import as_text
from gate.model.trials import Round, Trial, deciding_place, dialogue
from gate.reports.changes import SHOWN_CHARS, before_and_after, remark
from gate.reports.word_diff import around

Trials = Mapping[str, list[Trial]]
ENDINGS = {
    "met": "The simulated user found the goal met.",
    "give up": "The simulated user gave up.",
    "max_turns": "The conversation reached `max_turns`.",
}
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
        now += " (rewordings have flipped it before)" if case.fragile else ""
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
        if self.case.pair and self.trial.status == "fail":
            details |= {"Input": self.case.pair.asked} | before_and_after(self.case)
        elif self.trial.failed_overall:
            whole = dialogue(self.trial.rounds)
            details["Input"] = last_user_text(self.trial.rounds[0].messages)
            details["Reply"] = around(whole, len(whole), SHOWN_CHARS)[0]
        elif last.reply:
            shown = graded_part(last) or spoken(last.reply)
            before = self.case.base_reply
            details |= {"Reply": shown} if before is None else {"Before": before, "After": shown}
        outcome |= {"Ended": ENDINGS[self.trial.ending]} if self.trial.ending else {}
        return details | outcome | ({"Hint": self.hint} if self.hint else {})

    @property
    def hint(self) -> str:
        """What usually helps, where the failure is of a known kind."""
        first, last = self.trial.rounds[0].parts, self.trial.rounds[-1].parts
        for name, part in last.items():
            if part.hint:
                return _DRIFT if name in first and first[name].passed else part.hint
        return _VARIANCE if last and self.case.change == "flaky" else ""


class ChangedReply(Record):
    """A case that is shown for how its reply has changed, and not for a failure."""

    case: CaseResult

    @property
    def tally(self) -> str:
        return remark(self.case)

    @property
    def details(self) -> dict[str, str]:
        assert self.case.pair
        return {"Input": self.case.pair.asked} | before_and_after(self.case)


def spoken(reply: Reply) -> str:
    """Returns the reply with the tool calls that led to it."""
    calls = [f"→ {call.name}({as_text(call.arguments)})" for call in reply.tool_calls]
    silence = "(blocked by the provider's filter)" if reply.refused else "(empty)"
    return "\n".join([*calls, reply.text]).strip() or silence


def graded_part(round_: Round) -> str:
    """Returns, of a reply that is too long to show whole, the part that failed a check, if that is
    known."""
    at = deciding_place(round_)
    if not (at and round_.reply) or len(spoken(round_.reply)) <= SHOWN_CHARS:
        return ""
    # On one line, since line breaks take up more room in some reports.
    return " ".join(around(round_.reply.text.rstrip(), at, SHOWN_CHARS)[0].split())


def failures(result: Result, trials: Trials) -> dict[str, list[Failure]]:
    """Returns the cases to look at, by kind, most pressing first. Cases that fail as they always
    did are no news."""
    kinds = ("newly failing", "with errors", "failing", "flaky and worse", "flaky")
    groups: dict[str, list[Failure]] = {kind: [] for kind in kinds}
    for case in result.all_cases:
        kind = _kind(case, {each.kind for each in result.categories[case.category].findings})
        # A run that was stopped has confirmed nothing.
        if kind and (kind == "with errors" or not (result.halted and result.is_compared)):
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
