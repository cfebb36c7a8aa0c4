"""What a reader of the result should know besides the verdict."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from gate.checks.retrieved import Retrieved, reads_context
from gate.model.cases import Case
from gate.model.check import unscored
from gate.model.counts import Counts
from gate.model.result import Note, Stability
from gate.model.snapshots import Run
from gate.model.text import counted, listing, percent, quote
from gate.model.trials import Trial, shortened
from gate.project.setup import Setup
from gate.targets.replay import is_replay_label
from gate.verdict.decide import Verdict
from gate.verdict.plan import Plan

LOW_USABLE_RATE = 0.3
_NO_LOCALHOST = re.compile(r"cannot reach (localhost|127(\.\d+){3}|0\.0\.0\.0|::1):")

Sign = Literal["lost", "rarer", "changed", "same", "found"]
# The passages of each turn of a trial.
Contexts = list[tuple[str, ...]]
_CLAUSES: dict[Sign, str] = {
    "lost": "the right document was no longer found",
    "rarer": "the right document was found less often",
    "changed": "the context differed from before",
    "same": "the context was the same as before",
    "found": "the right document was still found",
}
_IN_DOUBT = ("regression", "suspect")


def caveats(
    setup: Setup, verdict: Verdict, stability: Stability | None, cached: int
) -> Iterator[Note]:
    if untested := [name for name, each in verdict.categories.items() if each.untested]:
        text = f"The baseline of {listing(untested)} has too few trials or no cases to test against"
        yield Note(f"{text}, so reruns and the threshold alone decided. `gate record` fixes that.")
    if (new := verdict.having("no_baseline")) and len(new) < len(verdict.categories):
        yield Note(f"No case of {listing(new)} has a baseline, so no drop can show there.", True)
    if cached:
        text = f"{cached:,} of the trials were cached, so they cannot show a model's drift."
        yield Note(text, True)
    if stability and stability.pass_all_k[0] and stability.usable_rate < LOW_USABLE_RATE:
        steady = percent(stability.steadiness)
        text = f"The replies vary a lot: only {steady} of the cases that can pass always do."
        yield Note(text, True)
    if caveat := setup.project.config.target.caveat:
        was = setup.lineage.line[-1].target if setup.lineage else ""
        if was and not is_replay_label(was):
            yield Note(f"{caveat} The baseline is of the live target {quote(was)}.", True)
        else:
            yield Note(caveat)


def base_notes(plan: Plan, run: Run, verdict: Verdict) -> Iterator[Note]:
    held = "old_rate" in verdict.stand_ins.values()
    fell = any(each.kind in ("drop", "creep", "floor", "errors") for each in verdict.findings)
    is_needed = verdict.outcome == "no_baseline" and plan.has_base
    if verdict.base_state in ("absent", "down") and (held or fell or is_needed):
        why = run.base_obstacle or "it fails even the cases that the change passes"
        # With an unchanged model and no commit to go by, there is no base to miss.
        if held or not plan.same_target:
            yield Note(f"The old version was not run beside the change: {quote(why, 300)}.", held)
    if any(each.base_fails_too for each in verdict.results) and run.shared:
        text = (
            f"The old version fails too, but that does not clear this change: it has {run.shared}."
        )
        if plan.forgives_drift:
            text += (
                " If main fails these cases by itself, rerun its last gate job or wait for the "
                "scheduled one. Once a run of main has seen them fail, they block no other change."
            )
        yield Note(text, True)
    elif run.lockfiles and verdict.outcome == "regression":
        yield Note(f"This change also edits its packages, in {listing(run.lockfiles, 3)}.", True)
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
    errors = (t.reason for trials in run.trials.values() for t in trials if t.status == "error")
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
        yield Note(
            f"Some cases fail, and the old version is no yardstick: it has {run.shared}.", True
        )
    if plan.mode == "check":
        yield Note("Nothing was gated.", True)


# Tells whether it was retrieval or the answer that got worse, as far as the evidence shows.


def retrieval_notes(cases: Iterable[Case], run: Run, verdict: Verdict) -> Iterator[Note]:
    on_base = run.on_base if verdict.base_state == "ran" else {}
    worse = [case for case in cases if _got_worse(case, verdict)]
    signs = Counter(
        _sign(
            case,
            run.trials[case.id],
            on_base.get(case.id, []),
            # Passes from before an edit say nothing of the document that the case names now.
            None if verdict.stand_ins.get(case.id) == "old_rate" else verdict.pairs[case.id].before,
        )
        for case in worse
    )
    if seen := {sign: signs[sign] for sign in _CLAUSES if signs[sign]}:
        # As a warning, since the comment folds other notes away.
        yield Note(f"{_headline(seen)}: {_tally(seen, len(worse))}.", True)


def _got_worse(case: Case, verdict: Verdict) -> bool:
    """Whether the case counts as having got worse. A flip that a passing verdict has put down to
    noise or the wording does not."""
    pair = verdict.pairs.get(case.id)
    if not (pair and pair.worse and verdict.measured in _IN_DOUBT):
        return False
    broken = verdict.changes.get(case.id) == "broken"
    return broken or verdict.categories[case.category].status in _IN_DOUBT


def _sign(case: Case, trials: list[Trial], base: list[Trial], before: Counts | None) -> Sign | None:
    graded = [trial for trial in trials if trial.status != "error"]
    failed = [trial for trial in graded if trial.status == "fail"]
    if not failed:
        return None
    found = [_found(case, trial) for trial in failed]
    missed = found.count(False)
    # The history has only passes, but each of them found the document: a least rate for the past.
    fell = before and (len(graded) - missed) * before.trials < before.passes * len(graded)
    if fell and 2 * missed > len(failed):
        return "lost" if missed == len(graded) else "rarer"
    now = [_contexts(trial) for trial in failed]
    # A base that passes with nothing retrieved got its facts elsewhere, as from a tool.
    good = [each for trial in base if trial.status == "pass" and any(each := _contexts(trial))]
    if good and all(now):
        return _compared(now, good)
    return "found" if all(found) else None


def _found(case: Case, trial: Trial) -> bool | None:
    """Whether the turn that failed had its documents. None where that is not known."""
    reply = trial.rounds[-1].reply
    if reply is None or reply.context is None:
        return None
    turn = sum(not each.repair for each in trial.rounds) - 1
    checks = [unscored(check) for check in case.checks_at(turn) if reads_context(check)]
    plain = [check for check in checks if isinstance(check, Retrieved)]
    if any(check.missing(reply.context) for check in plain):
        return False
    # One that is negated or weighted may be the very check that failed.
    return True if plain and plain == checks else None


def _compared(now: list[Contexts], good: list[Contexts]) -> Sign | None:
    """Returns what the retrieved passages show. The contexts of the failures, against those with
    which the base passed today."""
    # A trial ends at the turn that fails.
    known = [any(other[: len(context)] == context for other in good) for context in now]
    if all(known):
        return "same"
    # A context that varies by itself differs from the base's whatever was changed.
    repeated = good if len(good) > 1 else now
    steady = len(repeated) > 1 and all(each == repeated[0] for each in repeated)
    return "changed" if steady and not any(known) else None


def _contexts(trial: Trial) -> Contexts:
    """Returns the passages that a trial retrieved. Empty unless every turn's is known. Without the
    ids, which an index may make anew."""
    replies = [each.reply for each in trial.rounds if not each.repair]
    contexts = [reply.context for reply in replies if reply and reply.context is not None]
    if len(contexts) < len(replies):
        return []
    return [tuple(shortened(passage.text) for passage in context) for context in contexts]


def _headline(signs: dict[Sign, int]) -> str:
    answer = "same" in signs or "found" in signs
    if "lost" in signs or "rarer" in signs:
        return "Retrieval and the answer got worse" if answer else "Retrieval got worse"
    if "changed" in signs:
        return "Retrieval changed, and the answer got worse" if answer else "Retrieval changed"
    return "The answer got worse"


def _tally(signs: dict[Sign, int], worse: int) -> str:
    (sign, count), *others = signs.items()
    share = f"all {worse:,}" if count == worse else f"{count:,} of the {worse:,}"
    cases = "the one case" if worse == 1 else f"{share} cases"
    first = f"in {cases} that fell, {_CLAUSES[sign]}"
    return "; ".join([first, *(f"in {number:,}, {_CLAUSES[each]}" for each, number in others)])
