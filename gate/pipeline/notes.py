"""What a reader of the result should know besides the verdict."""

import re
from collections.abc import Iterator

from gate.model.result import CategoryResult, MetricResult, Note, Stability
from gate.model.snapshots import Run
from gate.model.text import counted, listing, percent, quote
from gate.pipeline.setup import Setup
from gate.targets.replay import is_replay_label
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
        if was and not is_replay_label(was):
            yield Note(f"{caveat} The baseline is of the live target {quote(was)}.", True)
        else:
            yield Note(caveat)


def control_notes(plan: Plan, run: Run, verdict: Verdict) -> Iterator[Note]:
    held = "old_rate" in verdict.stand_ins.values()
    fell = any(
        each.kind in ("drop", "creep", "floor", "errors")
        for findings in (
            *(category.findings for category in verdict.categories.values()),
            *(metric.findings for metric in verdict.metrics.values()),
        )
        for each in findings
    )
    is_needed = verdict.outcome == "no_baseline" and plan.has_base
    if verdict.control_state in ("absent", "down") and (held or fell or is_needed):
        why = run.control_obstacle or "it fails even the cases that the change passes"
        # With an unchanged model and no commit to go by, there is no base to miss.
        if held or not plan.same_target:
            yield Note(f"The base was not run beside the change: {quote(why, 300)}.", held)
    results: list[CategoryResult | MetricResult] = [
        *verdict.categories.values(),
        *verdict.metrics.values(),
    ]
    if any(each.base_fails_too for each in results) and run.shared:
        text = f"The base fails too, but that proves no drift: it has {run.shared}."
        if plan.forgives_drift:
            text += (
                " If main fails these cases by itself, rerun its last gate job or wait for the "
                "scheduled one. Once a run of main has seen them fail, they block no other change."
            )
        yield Note(text, True)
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
    if verdict.outcome == "no_baseline" and plan.gating:
        yield from _why_ungated(plan, run)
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


def _why_ungated(plan: Plan, run: Run) -> Iterator[Note]:
    recorded = plan.baseline.latest.results.values() if plan.baseline else ()
    if (plan.mode == "check" or recorded) and not any(each.passes for each in run.counts.values()):
        text = (
            "No case passes, so no drop could show. Fix the target or the cases, and record again."
        )
        yield Note(text, True)
    elif recorded and not any(each.pass_rate for each in recorded) and plan.mode == "check":
        yield Note("The baseline is 0%, from which nothing can drop.", True)
    elif plan.lends_packages and run.shared:
        yield Note(f"Some cases fail, and the base is no yardstick: it has {run.shared}.", True)
    if plan.mode == "check":
        yield Note("Nothing was gated.", True)
