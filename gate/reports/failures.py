"""Picks the cases that a reader should look at, each with one trial that shows why."""

from collections.abc import Mapping

from gate.model.messages import last_user_text
from gate.model.records import Record
from gate.model.replies import Reply
from gate.model.result import CaseResult, Result
from gate.model.text import as_text
from gate.model.trials import Trial

Trials = Mapping[str, list[Trial]]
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
        now += " (fragile)" * case.fragile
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
        details = {"Input": last_user_text(asked.messages), "Expected": self.case.expected}
        if last.reply:
            details["Reply"] = spoken(last.reply)
        if self.case.base_reply is not None:
            details["Base"] = self.case.base_reply
        details["Error" if self.trial.status == "error" else "Reason"] = self.trial.reason
        return details | ({"Hint": self.hint} if self.hint else {})

    @property
    def hint(self) -> str:
        """What usually helps, where the failure is of a known kind."""
        first, last = self.trial.rounds[0].parts, self.trial.rounds[-1].parts
        for name, part in last.items():
            if part.hint:
                return _DRIFT if name in first and first[name].passed else part.hint
        return _VARIANCE if last and self.case.change == "flaky" else ""


def spoken(reply: Reply) -> str:
    """The reply with the tool calls that led to it."""
    calls = [f"→ {call.name}({as_text(call.arguments)})" for call in reply.tool_calls]
    silence = "(blocked by the provider's filter)" if reply.refused else "(empty)"
    return "\n".join([*calls, reply.text]).strip() or silence


def failures(result: Result, trials: Trials) -> dict[str, list[Failure]]:
    """By kind, most pressing first. Cases that fail as they always did are no news."""
    groups: dict[str, list[Failure]] = {"newly failing": [], "with errors": [], "failing": []}
    for case in result.cases:
        category = result.categories[case.category]
        kinds = {finding.kind for finding in category.findings}
        if case.change == "broken" or (case.worse and kinds):
            group, status = "newly failing", "fail"
        elif case.errors:
            group, status = "with errors", "error"
        elif not case.baseline_trials or kinds & {"floor", "critical", "creep"}:
            group, status = "failing", "fail"
        else:
            continue
        if example := next((t for t in trials.get(case.id, ()) if t.status == status), None):
            groups[group].append(Failure(case, example))
    groups["newly failing"].sort(
        key=lambda each: (
            result.categories[each.case.category].status != "regression",
            each.case.change != "broken",
        )
    )
    return {kind: group for kind, group in groups.items() if group}
