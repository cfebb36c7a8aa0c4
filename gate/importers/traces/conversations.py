"""Joins traces into conversations, and merges those in which the user said the same."""

import sqlite3
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, islice
from operator import itemgetter
from typing import Generic, TypeVar

import msgspec
from msgspec import structs

from gate.importers.traces.messages import Scales, is_about_the_reply
from gate.importers.traces.personal_data import (
    Detail,
    People,
    Replacer,
    is_unmistakable,
    without_numbering,
)
from gate.importers.traces.spans import Rating, Span
from gate.importers.traces.turns import LoggedTurn, NoCase, PlainModel, Trace, read_trace
from gate.model.records import Record
from gate.model.text import digest

MAX_SPANS = 10_000
# A session that goes on for longer is more likely one id for many people.
MAX_JOINED_TURNS = 20
_LEAST_REPEATS = 3

T = TypeVar("T")


class Conversation(Record):
    """If a turn has a fault, it is the last."""

    turns: tuple[LoggedTurn, ...]
    # Of the questions up to each turn.
    keys: tuple[str, ...]
    source: str
    start: float
    category: str = ""
    liked: bool = False
    # How often it was had, and how often that went wrong.
    times: int = 1
    faults: int = 0
    details: tuple[Detail, ...] = ()


def keys_of(questions: Iterable[str]) -> tuple[str, ...]:
    """Returns a digest of the questions up to each one. It ignores letter case, spacing, closing
    punctuation and the numbers of stand-ins."""
    chain = accumulate(map(_plain, questions), lambda key, text: digest([key, text]), initial="")
    return tuple(chain)[1:]


def exchange_key(question: str, reply: str) -> str:
    return digest([_plain(question), _plain(reply)])


def _plain(text: str) -> str:
    words = " ".join(unicodedata.normalize("NFKC", without_numbering(text)).casefold().split())
    return words.rstrip(" .?!。") or words


class Log:
    """All that the files hold. Only small keys stay in memory."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.skipped: Counter[str] = Counter()
        self.scales = Scales()
        self.traces = 0
        self.has_categories = False
        # The exchanges that went wrong, as a case would hold them.
        self.rejected: set[str] = set()
        self.people = People()
        self._replacer = Replacer(self.people)
        self._spans = Groups(database, "spans", Span)
        self._sessions = Groups(database, "sessions", Trace)
        self._conversations = Groups(database, "conversations", Conversation)
        self._session_ratings: defaultdict[str, list[Rating]] = defaultdict(list)
        # By exchange: the turns that went wrong, and where those with tools are kept.
        self._faults: dict[str, tuple[str, bool]] = {}
        self._recorded: dict[str, int] = {}
        self._in_histories: Counter[str] = Counter()
        self._setups: Counter[str] = Counter()
        self._latest: Trace | None = None

    def add(self, span: Span) -> None:
        self.scales.note(span.ratings)
        self.scales.note(rating for each in span.input + span.output for rating in each.ratings)
        for detail in filter(is_unmistakable, span.details):
            self.people.add(detail)
        self.has_categories |= bool(span.category)
        if span.trace:
            self._spans.add(span.trace, span)
        else:
            self._session_ratings[span.session] += span.ratings

    @property
    def setup(self) -> PlainModel | None:
        """The log's model and prompt. That of the latest trace, unless each trace has its own, as
        with retrieved text."""
        setup = self._latest.setup if self._latest else None
        is_usual = self._setups[digest(setup)] >= min(_LEAST_REPEATS, self._setups.total())
        return setup if is_usual else None

    def conversations(self) -> Iterator[Conversation]:
        """Yields each distinct one, once all spans have been added."""
        for _, spans in self._spans:
            self._add_trace(list(islice(spans, MAX_SPANS + 1)))
        continued: set[str] = set()
        for session, traces in self._sessions:
            for trace in _joined(traces) if session else traces:
                if conversation := self._conversation(trace):
                    self._conversations.add(conversation.keys[-1], conversation)
                    if not conversation.turns[-1].fault:
                        turns = zip(conversation.keys[:-1], conversation.turns, strict=False)
                        continued.update(key for key, turn in turns if turn.reply or turn.calls)
        for key, same in self._conversations:
            best = _merged(same)
            if key not in continued or best.turns[-1].fault:
                yield best

    def _add_trace(self, spans: list[Span]) -> None:
        self.traces += 1
        try:
            if len(spans) > MAX_SPANS:
                raise NoCase(f"a trace has more than {MAX_SPANS:,} spans")
            trace = read_trace(spans)
        except NoCase as reason:
            self.skipped[str(reason)] += 1
            return
        number = self._sessions.add(trace.session, trace, trace.start)
        for turn in trace.turns:
            key = exchange_key(turn.question, turn.reply)
            self._recorded.setdefault(key, number if len(trace.turns) == 1 else 0)
            ratings = (*turn.ratings, *self._session_ratings.get(trace.session, ()))
            bad = [rating for rating in ratings if self.scales.sign(rating) < 0]
            if (turn.fault or bad) and (turn.reply or bad):
                only_reply = not turn.fault and all(map(is_about_the_reply, bad))
                only_reply &= self._faults.get(key, ("", True))[1]
                self._faults[key] = turn.fault or _complaint(bad[0]), only_reply
                exchange = self._replacer.data([turn.question, turn.reply], trace.details)
                self.rejected.add(exchange_key(*exchange))
        self._in_histories.update({exchange_key(t.question, t.reply) for t in trace.history})
        self._setups[digest(trace.setup)] += 1
        if self._latest is None or trace.start >= self._latest.start:
            self._latest = trace

    def _conversation(self, trace: Trace) -> Conversation | None:
        earlier = [self._as_recorded(turn) for turn in trace.history if not self._is_example(turn)]
        turns = []
        for turn in (*earlier, *trace.turns):
            if turn.has_media:
                self.skipped["a question comes with an image, a sound or a file"] += 1
                break
            turns.append(turn := self._judged(turn))
            if turn.fault:
                break
        if not any(turn.reply or turn.calls or turn.fault for turn in turns):
            if not turn.has_media:
                self.skipped["a trace has neither a reply nor a tool call"] += 1
            return None
        if turn.fault and len(turns) < len(earlier) + len(trace.turns):
            self.skipped["the rest of a conversation follows a reply that went wrong"] += 1
        keys = keys_of(self._replacer.data([turn.question for turn in turns], trace.details))
        liked = any(self.scales.sign(rating) > 0 for turn in turns for rating in turn.ratings)
        return Conversation(
            tuple(turns), keys, trace.id, trace.start, trace.category, liked, details=trace.details
        )

    def _is_example(self, turn: LoggedTurn) -> bool:
        """Whether it stands in most prompts although nobody ever asked it."""
        key = exchange_key(turn.question, turn.reply)
        is_common = self._in_histories[key] >= max(_LEAST_REPEATS, self._setups.total() / 2)
        return is_common and key not in self._recorded

    def _as_recorded(self, turn: LoggedTurn) -> LoggedTurn:
        """Returns a turn as a conversation's history has it. A history does not say how a reply was
        rated, so only its own trace vouches for it."""
        if number := self._recorded.get(exchange_key(turn.question, turn.reply)):
            return self._sessions.get(number).turns[0]
        return LoggedTurn(turn.question, has_media=turn.has_media)

    def _judged(self, turn: LoggedTurn) -> LoggedTurn:
        """Returns the turn with what other traces say of its reply. A reply that went wrong in one
        trace is wrong in all."""
        fault, only_reply = self._faults.get(exchange_key(turn.question, turn.reply), ("", False))
        if not (fault := turn.fault or fault):
            return turn
        if turn.calls and not only_reply:
            names = ", ".join(dict.fromkeys(call.name for call in turn.calls))
            return structs.replace(turn, fault=f"after it called {names}, {fault}", calls=())
        return structs.replace(turn, fault=fault)


def _complaint(rating: Rating) -> str:
    value = f"{rating.value:g}" if isinstance(rating.value, float) else str(rating.value).lower()
    return f"it was rated badly ({rating.name}: {value})"


def _joined(session: Iterator[Trace]) -> Iterator[Trace]:
    """Yields a session's traces, with those that carry on from the one before made one with it."""
    joined = next(session)
    for trace in session:
        last = joined.turns[-1]
        remembers = last.reply and last.reply[:80] in trace.prompts
        carries_on = not trace.history and (remembers or not (trace.prompts or last.fault))
        if carries_on and len(joined.turns) < MAX_JOINED_TURNS:
            details = tuple(dict.fromkeys(joined.details + trace.details))
            joined = structs.replace(joined, turns=joined.turns + trace.turns, details=details)
        else:
            yield joined
            joined = trace
    yield joined


def _merged(same: Iterator[Conversation]) -> Conversation:
    """Returns one conversation for several that ask the same. It prefers one that is sound, then
    one that was liked, then one with the usual tools, and then the latest."""
    best: dict[tuple[bool, frozenset[str]], Conversation] = {}
    times: Counter[tuple[bool, frozenset[str]]] = Counter()
    for each in same:
        tools = frozenset(call.name for turn in each.turns for call in turn.calls)
        times[way := (not each.turns[-1].fault, tools)] += 1
        best[way] = max(best.get(way, each), each, key=lambda one: (one.liked, one.start))
    way = max(best, key=lambda way: (way[0], best[way].liked, times[way], best[way].start))
    faults = sum(count for (is_sound, _), count in times.items() if not is_sound)
    return structs.replace(best[way], times=times.total(), faults=faults)


class Groups(Generic[T]):
    def __init__(self, database: sqlite3.Connection, name: str, kind: type[T]) -> None:
        self._database, self._name = database, name
        self._decoder = msgspec.json.Decoder(kind)
        database.execute(f"CREATE TABLE {name} (key TEXT, position REAL, record BLOB)")

    def add(self, key: str, record: T, position: float = 0) -> int:
        """Returns the number by which `get` finds it."""
        row = key, position, msgspec.json.encode(record)
        added = self._database.execute(f"INSERT INTO {self._name} VALUES (?, ?, ?)", row)
        return added.lastrowid or 0

    def get(self, number: int) -> T:
        query = f"SELECT record FROM {self._name} WHERE rowid = ?"
        return self._decoder.decode(self._database.execute(query, (number,)).fetchone()[0])

    def __iter__(self) -> Iterator[tuple[str, Iterator[T]]]:
        """Yields each key with its records, by their position and then in the order of their
        adding."""
        name = self._name
        self._database.execute(f"CREATE INDEX IF NOT EXISTS by_{name} ON {name} (key, position)")
        rows = self._database.execute(
            f"SELECT key, record FROM {name} ORDER BY key, position, rowid"
        )
        for key, group in groupby(rows, itemgetter(0)):
            yield key, (self._decoder.decode(record) for _, record in group)
