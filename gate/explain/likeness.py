"""Which sentences a text is probably about, going by the words that they share."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from math import log
from typing import TypeVar

T = TypeVar("T")
# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_STEM = 5


def likeness(texts: Mapping[T, str], sentences: Mapping[int, str]) -> dict[T, dict[int, float]]:
    """For each text, a score for each sentence that has one of its words. Rare words weigh most."""
    holders = defaultdict(list)
    for position, sentence in sentences.items():
        for stem in _stems(sentence):
            holders[stem].append(position)
    stems = {key: [s for s in _stems(text) if s in holders] for key, text in texts.items()}
    spread = Counter(stem for own in stems.values() for stem in own)
    scores: dict[T, dict[int, float]] = {key: defaultdict(float) for key in texts}
    for key, own in stems.items():
        for stem in own:
            weight = log(1 + len(texts) / spread[stem]) / len(holders[stem])
            for position in holders[stem]:
                scores[key][position] += weight
    return scores


def _stems(text: str) -> list[str]:
    """Sorted, so that sums round the same way in every run, and a resumed one asks the same."""
    words = _WORD.findall(text.casefold())
    return sorted({word.removesuffix("s")[:_STEM] or word for word in words})
