"""Tells whether it was retrieval or the answer that got worse, as far as the evidence shows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from gate.checks.retrieved import Retrieved, reads_context
from gate.model.abridging import shortened
from gate.model.cases import Case
from gate.model.counts import Counts
from gate.model.result import Note
from gate.model.scored import unscored
from gate.model.snapshots import Run
from gate.model.trials import Trial
from gate.verdict.decide import Verdict

Sign = Literal["lost", "rarer", "changed", "same", "found"]
# The passages of each turn of a trial.
Contexts = list[tuple[str, ...]]
_CLAUSES: dict[Sign, str] = {
    "lost": "the right document was no longer found",
    "rarer": "the right document was found less often",
    "changed": "the context differed from the base's",
    "same": "the context was the same as the base's",
    "found": "the right document was still found",
}
_IN_DOUBT = ("regression", "suspect")


def retrieval_notes(cases: Iterable[Case], run: Run, verdict: Verdict) -> Iterator[Note]:
    control = run.control if verdict.control_state == "ran" else {}
    worse = [case for case in cases if _got_worse(case, verdict)]
    signs = Counter(
        _sign(
            case,
            run.trials[case.id],
            control.get(case.id, []),
            # Passes from before an edit say nothing of the document that the case names now.
            None if verdict.stand_ins.get(case.id) == "old_rate" else verdict.pairs[case.id].before,
        )
        for case in worse
    )
    if seen := {sign: signs[sign] for sign in _CLAUSES if signs[sign]}:
        # As a warning, since the comment folds other notes away.
        yield Note(f"{_headline(seen)}: {_tally(seen, len(worse))}.", True)


def _got_worse(case: Case, verdict: Verdict) -> bool:
    """Not the flips that a passing verdict has put down to noise or the wording."""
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
    turn = case.turns[sum(not each.repair for each in trial.rounds) - 1]
    checks = [unscored(check) for check in turn.checks if reads_context(check)]
    plain = [check for check in checks if isinstance(check, Retrieved)]
    if any(check.missing(reply.context) for check in plain):
        return False
    # One that is negated or weighted may be the very check that failed.
    return True if plain and plain == checks else None


def _compared(now: list[Contexts], good: list[Contexts]) -> Sign | None:
    """The contexts of the failures, against those with which the base passed today."""
    # A trial ends at the turn that fails.
    known = [any(other[: len(own)] == own for other in good) for own in now]
    if all(known):
        return "same"
    # A context that varies by itself differs from the base's whatever was changed.
    repeated = good if len(good) > 1 else now
    steady = len(repeated) > 1 and all(each == repeated[0] for each in repeated)
    return "changed" if steady and not any(known) else None


def _contexts(trial: Trial) -> Contexts:
    """Empty unless every turn's is known. Without the ids, which an index may make anew."""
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
