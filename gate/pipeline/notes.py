"""What a reader of the result should know besides the verdict."""

from collections.abc import Iterator

from gate.model.result import Note, Stability
from gate.model.snapshots import Run
from gate.model.text import listing, percent, quote
from gate.pipeline.load import Setup
from gate.verdict.decide import Verdict
from gate.verdict.plan import Plan

LOW_USABLE_RATE = 0.3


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
        yield Note(caveat)


def next_steps(plan: Plan, run: Run, verdict: Verdict) -> Iterator[Note]:
    if run.halted:
        yield Note("The finished trials are saved. `--resume` goes on from them.")
    if verdict.outcome == "no_baseline" and plan.mode == "check":
        yield Note(
            "Nothing was gated. `gate record` on the default branch sets the baseline.", True
        )
    if verdict.outcome == "regression":
        text = 'run `gate record --accept "the reason"` and commit the history'
        yield Note(f"If this is intended, {text}.")
    if plan.fails_on(verdict.outcome):
        yield Note(f"`fail_on` makes the verdict {quote(verdict.outcome)} fail the build.", True)
