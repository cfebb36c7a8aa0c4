"""Finds out which sentences of a prompt a case would miss, in few trials. It calls no model itself.

A case guards a sentence if it passes steadily with the whole prompt and fails without that one
sentence. Each further trial has the prompt spelt in another way, so that the same trials rule out
both chance and churn.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import islice
from math import log
from typing import Literal, NamedTuple, TypeVar

from gate.model.trials import Status

T = TypeVar("T")
# Chinese and Japanese have no spaces, so each character counts as a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_STEM = 5

Sentences = frozenset[int]
Standing = Literal["steady", "flaky", "failing", "unknown"]
WHOLE: Sentences = frozenset()
# A guard passes this often with the whole prompt, and never fails.
PASSES = 8
# Without its sentence it fails this often. Each of a few lucky passes there calls for more.
FAILURES = 4
_LUCKY_PASSES, _FAILURES_A_PASS = 2, 3
RESPELLINGS = 4
# How many cases try each sentence alone, before the sentences that are left go out in groups.
_LIKELIEST = 2
_GROUPS = 2
# How many cases try a respelling before it is used.
_TASTERS = 3
_MAX_ERRORS = 3


def likeness(texts: Mapping[T, str], sentences: Mapping[int, str]) -> dict[T, dict[int, float]]:
    """Returns, for each text, a score for each sentence that has one of its words. Rare words weigh
    most."""
    holders = defaultdict(list)
    for position, sentence in sentences.items():
        for stem in _stems(sentence):
            holders[stem].append(position)
    stems = {key: [s for s in _stems(text) if s in holders] for key, text in texts.items()}
    spread = Counter(stem for text_stems in stems.values() for stem in text_stems)
    scores: dict[T, dict[int, float]] = {key: defaultdict(float) for key in texts}
    for key, text_stems in stems.items():
        for stem in text_stems:
            weight = log(1 + len(texts) / spread[stem]) / len(holders[stem])
            for position in holders[stem]:
                scores[key][position] += weight
    return scores


def _stems(text: str) -> list[str]:
    """Returns the stems of the text's words. Sorted, so that sums round the same way in every run,
    and a resumed one asks the same."""
    words = WORD.findall(text.casefold())
    return sorted({word.removesuffix("s")[:_STEM] or word for word in words})


class Query(NamedTuple):
    """One trial of a case, with the prompt less some sentences."""

    case: str
    without: Sentences
    # 0 is the prompt as it is written.
    spelling: int
    # Sets repeats apart.
    number: int


# Is told each trial's status and reply as soon as it ends.
Tell = Callable[[Query, Status, str], None]
Sample = Callable[[Sequence[Query], Tell], Awaitable[None]]


@dataclass(eq=False)
class _Case:
    id: str
    text: str
    # By the sentences that were out.
    asked: Counter[Sentences] = field(default_factory=Counter)
    passes: Counter[Sentences] = field(default_factory=Counter)
    failures: Counter[Sentences] = field(default_factory=Counter)
    errors: int = 0
    # The sentences that it has been seen to do without.
    cleared: set[int] = field(default_factory=set)
    # Those that it has missed since it last passed with the whole prompt.
    unchecked: set[int] = field(default_factory=set)
    likeness: Mapping[int, float] = field(default_factory=dict)

    @property
    def is_steady(self) -> bool:
        return WHOLE not in self.failures

    @property
    def is_usable(self) -> bool:
        return self.is_steady and self.errors < _MAX_ERRORS

    def failures_wanted(self, sentence: int) -> int:
        alone = frozenset([sentence])
        return FAILURES + _FAILURES_A_PASS * self.passes[alone] - self.failures[alone]

    def guards(self, sentence: int) -> bool:
        return (
            self.is_steady
            and self.passes[WHOLE] >= PASSES
            and self.failures_wanted(sentence) <= 0
            and not (sentence in self.cleared or sentence in self.unchecked)
        )


def expected_trials(sentences: int, cases: int) -> int:
    """Returns about what a search takes if some of the sentences are unguarded."""
    return cases * (1 + min(_GROUPS, sentences)) + sentences * (PASSES + FAILURES)


class Proofs:
    """Proves that cases guard the sentences that they are given for.

    `cases` give each id the case's own words. There are so many `respellings` to choose from.
    """

    def __init__(
        self,
        cases: Mapping[str, str],
        sample: Sample,
        spellings: Sequence[int] = (),
        respellings: int = RESPELLINGS,
    ) -> None:
        self._sample, self._respellings = sample, respellings
        self._cases = {case: _Case(case, text) for case, text in cases.items()}
        # Those that are fit for use, once that is known.
        self.spellings = spellings
        self._missed_by: dict[int, list[_Case]] = defaultdict(list)

    async def prove(self, leads: Mapping[str, Sequence[int]]) -> None:
        """Tries each case without its sentences in turn, until it guards one. A case that has none
        only has to pass steadily."""
        cases = {self._cases[case]: sentences for case, sentences in leads.items()}
        await self._ask([self._query(case, WHOLE) for case in cases if not case.asked])
        self.spellings = self.spellings or await self._fit_spellings()
        while batch := [q for case, each in cases.items() for q in self._next_step(case, each)]:
            await self._ask(batch)

    def guards(self, case: str, sentence: int) -> bool:
        return self._cases[case].guards(sentence)

    def standing(self, case: str) -> Standing:
        """Returns how the case has done with the whole prompt."""
        known = self._cases[case]
        if known.errors >= _MAX_ERRORS:
            return "unknown"
        if known.is_steady:
            return "steady"
        return "flaky" if known.passes[WHOLE] else "failing"

    def _next_step(self, case: _Case, sentences: Sequence[int]) -> list[Query]:
        left = [each for each in sentences if each not in case.cleared]
        if not case.is_usable or any(map(case.guards, left)):
            return []
        if sentences:
            return self._prove(case, left[0]) if left else []
        return [self._query(case, WHOLE) for _ in range(min(3, PASSES - case.passes[WHOLE]))]

    async def _fit_spellings(self) -> list[int]:
        """Returns the spellings that are fit to use. One that sinks most cases has changed the
        meaning, and would make them all look flaky."""
        passing = [case for case in self._cases.values() if case.passes[WHOLE]]
        spellings = range(1, self._respellings + 1)
        if len(passing) < _TASTERS:
            return [0, *spellings]
        tasters = passing[:: len(passing) // _TASTERS][:_TASTERS]
        passed: Counter[int] = Counter()
        await self._sample(
            [Query(case.id, WHOLE, spelling, 0) for spelling in spellings for case in tasters],
            lambda query, status, _: passed.update([query.spelling] if status == "pass" else []),
        )
        return [0, *(spelling for spelling in spellings if 2 * passed[spelling] > _TASTERS)]

    def _prove(self, case: _Case, sentence: int) -> list[Query]:
        """Returns the next trials that prove a guard. In small steps at first, since most false
        leads end there. The whole prompt comes last, so that a target that has broken down
        meanwhile proves nothing."""
        alone, passes_wanted = frozenset([sentence]), PASSES - case.passes[WHOLE]
        if not case.failures[alone]:
            wanted = [alone]
        elif case.passes[WHOLE] < 2:
            wanted = [WHOLE]
        elif (failures_wanted := case.failures_wanted(sentence)) > 0:
            wanted = [alone] * min(failures_wanted, case.failures[alone])
            wanted += [WHOLE] if passes_wanted > 1 else []
        else:
            wanted = [WHOLE] * max(1, min(2, passes_wanted))
        return [self._query(case, each) for each in wanted]

    def _query(self, case: _Case, without: Sentences) -> Query:
        number, spellings = case.asked[without], self.spellings or [0]
        case.asked[without] += 1
        return Query(case.id, without, spellings[number % len(spellings)], number)

    async def _ask(self, batch: Sequence[Query]) -> None:
        # Trials end in any order, and a resumed search must take the same turns.
        told: dict[Query, tuple[Status, str]] = {}
        try:
            await self._sample(batch, lambda query, *outcome: told.update({query: outcome}))
        finally:
            for query in sorted(filter(told.__contains__, batch), key=lambda q: len(q.without)):
                self._note(query, *told[query])

    def _note(self, query: Query, status: Status, reply: str) -> None:
        case, without = self._cases[query.case], query.without
        if status == "error":
            case.errors += 1
        elif status == "fail":
            case.failures[without] += 1
            for sentence in without if len(without) == 1 else ():
                case.unchecked.add(sentence)
                self._missed_by[sentence] += [case] if case.failures[without] == 1 else []
        else:
            case.passes[without] += 1
            if not without:
                case.unchecked.clear()
                case.text += f" {reply}" if not query.number else ""
            elif len(without) > 1 or case.passes[without] > min(
                _LUCKY_PASSES, case.failures[without]
            ):
                case.cleared |= without


class GuardSearch(Proofs):
    """Searches for a guard of each sentence. What it has found can be read at any time, in case a
    budget or a signal ends it.

    `sentences` are by position in the prompt.
    """

    def __init__(
        self, sentences: Mapping[int, str], cases: Mapping[str, str], sample: Sample
    ) -> None:
        super().__init__(cases, sample)
        self._sentences = sentences
        self._likeliest: dict[int, list[_Case]] = {}
        self._related = likeness(sentences, sentences)
        self._groups: list[set[int]] = [set() for _ in range(_GROUPS)]

    def guards_of(self, sentence: int) -> list[str]:
        return sorted(case.id for case in self._missed_by[sentence] if case.guards(sentence))

    def is_guarded(self, sentence: int) -> bool | None:
        """Returns whether a case guards the sentence. None unless a guard is proven, or every case
        that counts has passed without it."""
        if self.guards_of(sentence):
            return True
        steady = (case for case in self._cases.values() if case.is_steady)
        return False if self.any_passed and all(sentence in c.cleared for c in steady) else None

    @property
    def any_passed(self) -> bool:
        return any(case.passes[WHOLE] for case in self._cases.values())

    @property
    def unsteady(self) -> list[str]:
        """The cases that were seen to fail with the whole prompt."""
        return [case.id for case in self._cases.values() if not case.is_steady]

    async def run(self) -> None:
        await self._ask([self._query(case, WHOLE) for case in self._cases.values()])
        if not self.any_passed:
            return
        self._rank()
        self.spellings = await self._fit_spellings()
        while batch := self._next_batch():
            await self._ask(batch)

    def _rank(self) -> None:
        steady = [case for case in self._cases.values() if case.is_steady]
        scores = likeness({case: case.text for case in steady}, self._sentences)
        for case in steady:
            case.likeness = scores[case]
        for sentence in self._sentences:
            # Some will turn out flaky.
            self._likeliest[sentence] = _best_for({sentence}, steady, 4 * _LIKELIEST)

    def _next_batch(self) -> list[Query]:
        left = [sentence for sentence in self._sentences if not self.guards_of(sentence)]
        # A case works on one sentence at a time, as its trials of the whole prompt serve them all.
        leads = {case: sentence for sentence in left if (case := self._lead(sentence))}
        proofs = [query for case, each in leads.items() for query in self._prove(case, each)]
        return proofs or self._sweep(left)

    def _lead(self, sentence: int) -> _Case | None:
        """Returns the next case to try without this sentence alone."""
        likeliest = islice((c for c in self._likeliest[sentence] if c.is_usable), _LIKELIEST)
        leads = (*self._missed_by[sentence], *likeliest)
        return next((c for c in leads if c.is_usable and sentence not in c.cleared), None)

    def _sweep(self, left: Sequence[int]) -> list[Query]:
        """Returns the next trials that look for a guard. A case that passes without a whole group
        guards none of it. If it fails, the group is halved. Few cases do that at a time, because
        many may be missing the same sentence."""
        usable = [case for case in self._cases.values() if case.is_usable]
        batch = []
        for group in self._grouped(left):
            untried, failing = [], []
            for case in usable:
                if rest := group - case.cleared:
                    failed = [each for each in case.failures if each <= group and each & rest]
                    if failed:
                        failing.append((case, min(map(rest.intersection, failed), key=len)))
                    else:
                        untried.append(case)
            for case, suspects in failing[: 2 + len(self._cases) // 50]:
                is_checked = case.passes[WHOLE] > min(len(case.failures), PASSES - 1)
                batch.append(self._query(case, _half(suspects, case) if is_checked else WHOLE))
            for case in _best_for(group, untried, 8 + len(self._cases) // 20):
                batch.append(self._query(case, group - case.cleared))
        return batch

    def _grouped(self, left: Collection[int]) -> list[Sentences]:
        """Returns the sentences in groups to take out together. An exception is missed only while
        its rule stands, so related sentences are parted."""

        def closeness(sentence: int, group: set[int]) -> tuple[bool, float]:
            shared = (self._related[sentence].get(other, 0) for other in group)
            return sentence - 1 in group, max(shared, default=-1)

        for sentence in left:
            if not any(sentence in group for group in self._groups):
                min(self._groups, key=lambda group: closeness(sentence, group)).add(sentence)
        return [frozenset(group.intersection(left)) for group in self._groups]


def _best_for(sentences: Collection[int], cases: Sequence[_Case], most: int) -> list[_Case]:
    return nlargest(most, cases, key=lambda c: max(c.likeness.get(s, 0) for s in sentences))


def _half(suspects: Sentences, case: _Case) -> Sentences:
    """Returns the half that the case has most in common with."""
    ranked = sorted(suspects, key=lambda sentence: (-case.likeness.get(sentence, 0), sentence))
    return frozenset(ranked[: max(1, len(ranked) // 2)])
