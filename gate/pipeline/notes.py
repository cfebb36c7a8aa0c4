"""What a reader of the result should know besides the verdict."""

import re
from collections.abc import Iterator

from gate.model.result import Note, Stability
from gate.model.snapshots import Run
from gate.model.text import counted, listing, percent, quote
from gate.pipeline.load import Setup
from gate.verdict.decide import Verdict
from gate.verdict.plan import Plan

LOW_USABLE_RATE = 0.3
_NO_LOCALHOST = re.compile(r"cannot reach (localhost|127(\.\d+){3}|0\.0\.0\.0|::1):")


def caveats(
    setup: Setup, verdict: Verdict, stability: Stability | None, cached: int
) -> Iterator[Note]:
    if untested := [name for name, each in verdict.categories.items() if each.untested]:
        text = f"The baseline of {listing(untested)} has too few trials or no cases to test against"
        yield Note(f"{text}, so reruns and the threshold alone decided. `gate record` mends that.")
    if (new := verdict.having("no_baseline")) and len(new) < len(verdict.categories):
        yield Note(f"No case of {listing(new)} has a baseline, so no drop can show there.", True)
    if cached:
        text = f"{cached:,} of the trials were cached, so they cannot show a model's drift."
        yield Note(text, True)
    if stability and stability.pass_all_k[0] and stability.usable_rate < LOW_USABLE_RATE:
        rate, steady = percent(stability.usable_rate), percent(stability.steadiness)
        text = f"The usable rate is only {rate}: {steady} of the cases that can pass always do."
        yield Note(text, True)
    if caveat := setup.project.config.target.caveat:
        was = setup.lineage.line[-1].target if setup.lineage else ""
        is_new = bool(was) and "recorded" not in was
        yield Note(caveat + f" The baseline is of the live target {quote(was)}." * is_new, is_new)


def control_notes(plan: Plan, run: Run, verdict: Verdict) -> Iterator[Note]:
    held = "old_rate" in verdict.edited.values()
    fell = any(
        each.kind in ("drop", "creep", "floor", "errors")
        for findings in (
            *(category.findings for category in verdict.categories.values()),
            *(metric.findings for metric in verdict.metrics.values()),
        )
        for each in findings
    )
    if verdict.control_state in ("absent", "down") and (held or fell):
        why = run.control_obstacle or "it fails even the cases that the change passes"
        # With an unchanged model and no commit to go by, there is no base to miss.
        if held or not plan.same_target:
            yield Note(f"The base was not run beside the change: {quote(why, 300)}.", held)
    if plan.allowed_repairs:
        cases = counted(len(plan.allowed_repairs), "case")
        yield Note(
            f"This change allows more repairs in {cases}. "
            "A pass that needed the extra ones counts as a failure.",
            True,
        )
    if verdict.regraded:
        text = f"This release may grade {listing([*verdict.regraded])} unlike the baseline's"
        yield Note(f"{text}, so the old counts do not stand. `gate record` renews them.", True)


def outcome_notes(setup: Setup, plan: Plan, run: Run, verdict: Verdict) -> Iterator[Note]:
    if verdict.outcome == "no_baseline" and plan.mode == "check":
        yield Note("Nothing was gated.", True)
    if plan.fails_on(verdict.outcome):
        yield Note(f"`fail_on` makes the verdict {quote(verdict.outcome)} fail the build.", True)
    errors = (t.reason for own in run.trials.values() for t in own if t.status == "error")
    in_action = "GITHUB_EVENT_NAME" in setup.project.env
    if in_action and any(map(_NO_LOCALHOST.search, [run.halted, *errors])):
        yield Note(
            "In the action's container, `localhost` is the container itself and not the runner. "
            "Run the server as a service of the job and use its label as the host, or run "
            "`gate action` without the container.",
            True,
        )
