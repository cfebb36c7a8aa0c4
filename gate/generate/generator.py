"""From passages to proven cases: read, draft, prove, and draft again where too few were kept."""

import logging
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from math import ceil
from typing import Any, TypeVar

from msgspec import structs

from gate.audit.auditor import words_of
from gate.audit.guards import FAILURES, PASSES, WORD, likeness
from gate.audit.sampler import VariantSampler
from gate.checks.answer import find_answer
from gate.generate.author import Author, Draft, Point, author_of
from gate.generate.proof import KEPT, Prover, Tried
from gate.generate.requests import FACT, MESSAGES
from gate.generate.sources import Passage, Sources
from gate.model.cases import Case
from gate.model.errors import Crash, GateError, Halt, Outage
from gate.model.policy import Policy
from gate.model.text import digest, quote
from gate.output import holds_secret
from gate.project.checkouts.versions import Version
from gate.project.files.documents import as_yaml
from gate.project.files.yaml_text import parse_yaml
from gate.project.fingerprints import fingerprint
from gate.project.project import Project, suite_reader
from gate.project.prompts import scripts_for
from gate.project.setup import Setup
from gate.session.journal import ReplyStore
from gate.session.pool import side_by_side
from gate.session.session import Session

T = TypeVar("T")
R = TypeVar("R")
# A point is drafted again until it has this many cases, which is what blocks in a full category.
ENOUGH = 2
AUTHOR_CALLS_A_PASSAGE = 2
TRIALS_A_PASSAGE = MESSAGES * (PASSES + FAILURES)
# So many passages are finished together. What is finished is kept, however the run ends.
_BATCH = 8
_FILLERS = {"a", "an", "the", "please", "s"}
log = logging.getLogger(__name__)


@dataclass
class Generated:
    """What has come of the passages that are finished."""

    finished: list[Passage] = field(default_factory=list)
    tried: list[Tried] = field(default_factory=list)
    # The drafts that were never run, by why not.
    skipped: Counter[str] = field(default_factory=Counter)
    # For a case whose passage has changed: the draft that has its new answer.
    new_answers: dict[str, Draft] = field(default_factory=dict)
    # Why some passages are not finished.
    obstacle: str = ""

    @property
    def kept(self) -> list[Tried]:
        return [each for each in self.tried if each.worth in KEPT]


def row_of(draft: Draft, project: Project) -> dict[str, Any]:
    """Returns the keys that decide how the draft's case does."""
    grading = draft.grading
    if project.config.defaults.match and "expected" in grading:
        grading = {"match": "answer"} | grading
    name = re.sub(r"\W+", "-", draft.point.passage.section.lower()).strip("-")[:24] or "generated"
    row = {"id": f"{name}-{digest([draft.input, grading])[:6]}", "input": draft.input, **grading}
    return row | ({"vars": variables} if (variables := _variables(draft, project)) else {})


def _variables(draft: Draft, project: Project) -> dict[str, Any]:
    """Returns the variables of the case that is most like the draft, for the prompt's template."""
    if not (cases := [case for case in project.cases if case.vars and not case.source]):
        cases = [case for case in project.cases if case.vars][:1]
    scores = likeness({case.id: words_of(case) for case in cases}, {0: draft.point.passage.text})
    nearest = max(cases, key=lambda case: scores[case.id].get(0, 0), default=None)
    # One named `input` would stand in for the message.
    return {
        name: value for name, value in (nearest.vars if nearest else {}).items() if name != "input"
    }


def require_fit(project: Project, passage: Passage) -> None:
    """Raises GateError if the target's templates need more than a draft has."""
    draft = Draft(Point(passage, "fact"), "Hello", {"expected": "Hello"})
    try:
        scripts_for([_case_of(row_of(draft, project), project)], project.config.target)
    except GateError as error:
        if "does not fit the prompt" not in error.cause:
            raise
        remedy = "Write one case that has that value under `vars`, and new cases will borrow it"
        cause = "a new case " + error.cause[error.cause.index("does not fit") :]
        raise GateError(project.file.name, cause, remedy) from None


def _case_of(row: dict[str, Any], project: Project) -> Case:
    """Returns the row's case as it will be read from the file."""
    [[fields]] = parse_yaml(as_yaml([row]), "a draft")
    return suite_reader(project.file, project.config).read_case(fields)


class Generator:
    """`found` holds what is finished so far, in case a signal or the budget ends the work."""

    def __init__(self, setup: Setup, sources: Sources, session: Session, store: ReplyStore) -> None:
        self._project, self._session, self._store = setup.project, session, store
        self._sources = sources
        self._sampler = VariantSampler(
            setup, sources, session, session.progress, store, crash_is_miss=False
        )
        self._prover = Prover(sources, self._sampler)
        inputs = (turn.input for case in self._project.cases for turn in case.turns[-1:])
        self._asked = {_gist(each) for each in inputs if isinstance(each, str)}
        self.found = Generated()

    async def run(
        self, passages: Sequence[Passage], most: int, stale: Mapping[Passage, list[Case]]
    ) -> None:
        """Works through the passages until `most` cases are kept. `stale` has the cases that rest
        on an earlier wording of each."""
        halted = await self._session.supervised(self._run(passages, most, stale))
        self.found.obstacle = halted or self.found.obstacle

    async def _run(
        self, passages: Sequence[Passage], most: int, stale: Mapping[Passage, list[Case]]
    ) -> None:
        author, left = await self._open_author(), list(passages)
        # A small budget should see some passages through, and not all of them half way.
        affordable = (self._project.config.budget.calls or 10**6) // (4 * TRIALS_A_PASSAGE)
        while left and (room := most - len(self.found.kept)) > 0:
            size = max(1, min(_BATCH, affordable, room // MESSAGES))
            batch, left = left[:size], left[size:]
            done = len(passages) - len(left)
            self._session.progress.tell(f"Writing cases, up to passage {done} of {len(passages)}.")
            await self._finish(author, batch, stale, most, not left)

    async def _open_author(self) -> Author:
        project, session, target = self._project, self._session, author_of(self._project)
        if project.config.judge and not session.judge:
            await session.open_judge()
        if session.judge:
            session.judge.finished = self._store
        caller = await session.connect(Version(target, project.workspace, "judge"))
        caller.scope = digest([fingerprint(target), target.address(project.env)])
        caller.finished = self._store
        return Author(caller, self._sources.opening, bool(project.config.judge))

    async def _finish(
        self,
        author: Author,
        batch: list[Passage],
        stale: Mapping[Passage, list[Case]],
        most: int,
        is_last: bool,
    ) -> None:
        read = await self._each(batch, author.points)
        self.found.skipped["unusable"] += sum(points is None for points in read.values())
        points = [point for each in read.values() for point in each or ()]
        renewed = await self._renewed(points, stale)
        answered = {each.draft.point for each in renewed if each.worth in KEPT}
        points = [p for p in points if p not in answered and not _is_guarded(p, stale)]
        tried: dict[Point, list[Tried]] = {point: [] for point in points}
        # In a smaller category, any one case that a harmless edit flips would block.
        least = min(most, category_sizes(self._project.config.threshold)[0]) if is_last else 0
        have = len(self.found.kept) + sum(bool(case.source) for case in self._project.cases)
        unanswered = await self._draft(author, tried, least - have)
        lost = {point.passage for point in unanswered} | (set(batch) - read.keys())
        for each in (*renewed, *(one for group in tried.values() for one in group)):
            if each.worth == "unknown":
                lost.add(each.draft.point.passage)
                self.found.obstacle = self._sampler.last_error
        if lost.issuperset(batch):
            raise Halt(self.found.obstacle)
        for each in renewed:
            if each.worth in KEPT:
                self.found.new_answers.setdefault(each.case.asked_as, each.draft)
        for passage in (each for each in batch if each not in lost):
            if (room := most - len(self.found.kept)) <= 0:
                break
            own = [one for point in points if point.passage == passage for one in tried[point]]
            surplus = [one for one in own if one.worth in KEPT][room:]
            self.found.tried += [one for one in own if one not in surplus]
            self.found.finished.append(passage)

    async def _draft(
        self, author: Author, tried: dict[Point, list[Tried]], least: int
    ) -> set[Point]:
        """Fills in each point's drafts, if possible until `least` are kept in all. Returns the
        points for which the author was down."""
        unanswered: set[Point] = set()
        wanting = list(tried)
        for attempt in range(len(FACT)):
            answers = await self._each(wanting, partial(author.drafts, attempt=attempt))
            unanswered.update(set(wanting) - answers.keys())
            fit = []
            for drafts in answers.values():
                self.found.skipped["unusable"] += drafts is None
                fit += [(each, case) for each in drafts or () if (case := self._admitted(each))]
            for each in await self._prover.tried(fit):
                log.debug("The draft %s is %s", quote(each.draft.input), each.worth)
                tried[each.draft.point].append(each)
            kept = Counter(t.draft.point for g in tried.values() for t in g if t.worth in KEPT)
            wanting = [
                point
                for point in answers
                # A rule that is hard to test twice stays so.
                if (point.kind == "fact" or not attempt)
                and (kept[point] < ENOUGH or kept.total() < least)
            ]
        return unanswered

    async def _renewed(
        self, points: list[Point], stale: Mapping[Passage, list[Case]]
    ) -> list[Tried]:
        """Tries each case whose answer has left its passage with each answer that is new there."""
        drafts = []
        for point in (each for each in points if each.kind == "fact"):
            for case in stale.get(point.passage, ()):
                assert case.source
                is_new = find_answer(case.source.text, [point.answer]) is None
                asked, old = case.turns[0].input, answer_of(case)
                is_gone = old and find_answer(point.passage.text, [old]) is None
                if is_new and is_gone and isinstance(asked, str):
                    draft = Draft(point, asked, {"expected": point.answer}, case.source.text)
                    row = row_of(draft, self._project) | ({"vars": case.vars} if case.vars else {})
                    drafts.append((draft, _case_of(row, self._project), case.id))
        tried = await self._prover.tried([(draft, case) for draft, case, _ in drafts])
        return [
            each._replace(case=structs.replace(each.case, original=old))
            for each, (*_, old) in zip(tried, drafts, strict=True)
        ]

    def _admitted(self, draft: Draft) -> Case | None:
        """Returns the draft's case, unless it is not worth a trial."""
        stem = draft.point.answer.removesuffix("s")
        gives_away = stem and find_answer(draft.input, [stem, draft.point.answer]) is not None
        try:
            row = row_of(draft, self._project)
            case = None if gives_away or holds_secret(row) else _case_of(row, self._project)
        except (GateError, UnicodeError):
            case = None
        if case and (gist := _gist(draft.input)) not in self._asked:
            self._asked.add(gist)
            return case
        self.found.skipped["duplicate" if case else "unusable"] += 1
        return None

    async def _each(self, items: Sequence[T], ask: Callable[[T], Awaitable[R]]) -> dict[T, R]:
        """Returns the author's answer for each item that got one, in the items' order."""
        answers: dict[T, R] = {}

        async def one(item: T) -> None:
            try:
                answers[item] = await ask(item)
            except (Crash, Outage) as error:
                self.found.obstacle = f"the author failed: {quote(str(error), 300)}"

        await side_by_side(items, one, self._project.config.concurrency)
        return {item: answers[item] for item in items if item in answers}


def answer_of(case: Case) -> str:
    """Returns the one text that a case of one turn expects, if that is what its first check is."""
    expected = getattr(case.checks[0], "expected", "")
    return (
        expected
        if len(case.turns) == 1 and case.checks[0].finds_text and isinstance(expected, str)
        else ""
    )


def _is_guarded(point: Point, stale: Mapping[Passage, list[Case]]) -> bool:
    """Whether the cases of the passage's earlier wording still ask for this."""
    cases = stale.get(point.passage, ())
    if point.kind != "fact":
        return any(not answer_of(case) for case in cases)
    return any(find_answer(answer_of(case), [point.answer]) is not None for case in cases)


def _gist(message: str) -> frozenset[str]:
    """Returns what near duplicates share: their words, whatever the order, case and plurals."""
    words = WORD.findall(message.casefold())
    return frozenset(word.removesuffix("s") for word in words if word not in _FILLERS)


def category_sizes(threshold: Fraction) -> tuple[int, int]:
    """Returns the least size at which one case that flips is within the threshold, and the greatest
    at which a point that loses its cases is past it."""
    threshold = threshold or Policy().threshold
    return ceil(1 / threshold), max(1, ceil(ENOUGH / threshold) - 1)
