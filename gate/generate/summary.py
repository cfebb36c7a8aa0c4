"""What `gate generate` says before it starts, and of what it found."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gate.explain.prompt_files import prompts_of
from gate.generate.author import author_of
from gate.generate.generator import (
    AUTHOR_CALLS_A_PASSAGE,
    TRIALS_A_PASSAGE,
    Generated,
    category_sizes,
)
from gate.generate.sources import Passage
from gate.model.text import clip, counted, listing, printable, quote
from gate.project.project import Project
from gate.reports.markdown import labelled
from gate.reports.sentences import dollars
from gate.session.costs import budget_sentence, cost_of_calls

_MAX_SHOWN = 5
# About what the author reads in a call, with the examples.
_AUTHOR_CHARS = 1600
_DROPPED = {
    "failing": "failed today",
    "flaky": "passed only at times",
    "idle": "could not be made to fail",
    "duplicate": "repeated another",
    "unusable": "came in an unusable form",
}


def cost_sentence(project: Project, passages: int) -> str:
    target, trials = project.config.target, passages * TRIALS_A_PASSAGE
    prompt = sum(len(each.text) for each in prompts_of(target).values())
    calls = passages * AUTHOR_CALLS_A_PASSAGE
    costs = [
        cost_of_calls(project, author_of(project), calls, _AUTHOR_CHARS),
        cost_of_calls(project, target, trials, prompt),
    ]
    known = [cost for cost in costs if cost is not None]
    price = f"for about {dollars(sum(known))}" if known == costs else "at an unknown cost"
    return (
        f"Writing cases for {counted(passages, 'passage')} takes about {counted(calls, 'call')} to "
        f"the author and {counted(trials, 'trial')}, {price}. {budget_sentence(project)}"
    )


def possible_bugs(found: Generated) -> list[str]:
    """Returns a block for the first few points on which the target failed a draft."""
    by_point = {each.draft.point: each for each in found.tried if each.worth == "failing"}
    return [
        labelled(
            {
                "Source": draft.point.passage.text,
                "Input": draft.input,
                "Expected": "; ".join(check.claim for check in case.checks),
                "Reply": reply or "(none)",
            },
            200,
        )
        for draft, case, _, reply in list(by_point.values())[:_MAX_SHOWN]
    ]


def tally(found: Generated, project: Project) -> Iterator[str]:
    """Yields sentences on the drafts that were dropped, and on what is left unguarded."""
    counts = found.skipped + Counter(each.worth for each in found.tried)
    if dropped := [f"{counts[name]:,} {why}" for name, why in _DROPPED.items() if counts[name]]:
        yield f"Of the drafts, {', '.join(dropped)}."
    if counts["unproven"]:
        files = dict.fromkeys(
            t.draft.point.passage.file for t in found.kept if t.worth == "unproven"
        )
        yield (
            f"{counted(counts['unproven'], 'case is', 'cases are')} unproven: no version could be "
            f"run in which an edit to {listing([*files], 3)} reaches the target."
        )
    cases = Counter(each.draft.point for each in found.kept)
    guarded = {point.passage for point in cases}
    if bare := [each for each in found.finished if each not in guarded]:
        yield f"{counted(len(bare), 'passage')} got no case: {_listed(bare)}."
    facts = dict.fromkeys(t.draft.point for t in found.tried if t.draft.point.kind == "fact")
    if missed := [p.answer for p in facts if not cases[p] and p.passage in guarded]:
        yield f"In the others, no case asks for {listing(missed, _MAX_SHOWN)}."
    is_large = len(found.kept) >= category_sizes(project.config.threshold)[0]
    if is_large and (thin := [p.answer for p in cases if p.answer and cases[p] == 1]):
        yield f"Only one case asks for {listing(thin, _MAX_SHOWN)}, which warns but may not block."


def _listed(passages: Sequence[Passage]) -> str:
    return listing([clip(printable(each.text), 60) for each in passages], _MAX_SHOWN)


def answer_changes(found: Generated, old: dict[str, str]) -> list[str]:
    """Returns each change of an answer once. `old` has the answers by case."""
    pairs = ((old[i], draft.point.answer) for i, draft in found.new_answers.items())
    return [f"{quote(was)} → {quote(now)}" for was, now in dict.fromkeys(pairs)]
