"""Picks the few conversations that differ most."""

import heapq
import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from gate.inputs.traces.conversations import Conversation

# Numbers are left out, or each order number would look like a new topic.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\b[^\W\d_\u3040-\u9fff]{2,}\b")
_MOST_WORDS = 24
_TOOL = "tool:"
_TOOL_WEIGHT = 1000


class Listed(NamedTuple):
    """What is kept in memory of a conversation. These sort as the file lists them."""

    category: str
    rarity: int
    key: str
    number: int
    traits: tuple[str, ...]


def traits_of(conversation: Conversation) -> tuple[str, ...]:
    """The tools that it used, and the first words that its user said."""
    said = " ".join(turn.question[:1000] for turn in conversation.turns[:_MOST_WORDS]).casefold()
    words = islice(dict.fromkeys(_WORD.findall(said)), _MOST_WORDS)
    tools = {_TOOL + call.name for turn in conversation.turns for call in turn.calls}
    return tuple(map(sys.intern, (*words, *sorted(tools))))


def sample(listed: list[Listed], size: int) -> list[Listed]:
    """Categories take turns, the largest first."""
    categories: defaultdict[str, list[Listed]] = defaultdict(list)
    for entry in sorted(listed):
        categories[entry.category].append(entry)
    queues = [_by_novelty(each) for each in sorted(categories.values(), key=len, reverse=True)]
    return list(islice(filter(None, chain.from_iterable(zip_longest(*queues))), size))


def _by_novelty(listed: list[Listed]) -> Iterator[Listed]:
    """Each next one adds the most tools, and then the most common words, that none has had."""
    uses: Counter[str] = Counter()
    for entry in listed:
        uses.update(dict.fromkeys(entry.traits, -entry.rarity))
    worth = {t: _TOOL_WEIGHT if t.startswith(_TOOL) else math.log1p(n) for t, n in uses.items()}

    def rank(position: int) -> tuple[float, int]:
        traits = listed[position].traits
        # The root keeps long questions from winning by their length alone.
        return -sum(worth.get(trait, 0) for trait in traits) / math.sqrt(len(traits) + 1), position

    heap = sorted(map(rank, range(len(listed))))
    while heap:
        # A rank only ever gets worse, so one that still holds is the best.
        if (now := rank(heap[0][1])) != heap[0]:
            heapq.heapreplace(heap, now)
            continue
        chosen = listed[heapq.heappop(heap)[1]]
        yield chosen
        for trait in chosen.traits:
            worth.pop(trait, None)
