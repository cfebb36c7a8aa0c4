"""Seeded test inputs under constraints: drawing them, pushing them to boundaries, shrinking them.

Every value that a generator gives, in any of the three ways, keeps to its constraints.
"""

import itertools
import string
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Annotated, Any, Literal

from msgspec import Meta

from gate.model.options import Options

Size = Annotated[int, Meta(ge=0, le=1000)]
# One value for each generator. A graph's is a pair, which becomes two arguments.
Values = tuple[Any, ...]
MAX_SHRINK_STEPS = 400
_USUAL_LENGTHS = {"integer": (0, 0), "array": (1, 20), "string": (1, 10), "graph": (2, 8)}
_HUGE = 10**9


class Generator(Options):
    """How to generate one argument."""

    type: Literal["integer", "array", "string", "graph"]
    """The kind of value; an `array` holds integers. A `graph` is connected, and is passed as two
    arguments: the number of nodes and the list of edges."""
    min: int = -100
    """The lowest value of an integer, of an array's items or of an edge's weight."""
    max: int = 100
    """The highest value of an integer, of an array's items or of an edge's weight."""
    min_length: Size | None = None
    """The fewest items, characters or nodes. By default 1, or 2 for a graph."""
    max_length: Size | None = None
    """The most items, characters or nodes. By default 20 for an array, 10 for a string and 8 for a
    graph."""
    sorted: bool = False
    """Put an array's items in ascending order."""
    unique: bool = False
    """Repeat no item of an array, and no character of a string."""
    alphabet: str = string.ascii_lowercase
    """The characters that a string is made of."""
    weighted: bool = False
    """Give each edge of a graph a weight, as `[from, to, weight]` in place of `[from, to]`."""

    def __post_init__(self) -> None:
        if self.min > self.max or not self._lengths or not self.alphabet:
            raise ValueError("no value fits these bounds. Widen them")

    @property
    def _lengths(self) -> range:
        usual_least, usual_most = _USUAL_LENGTHS[self.type]
        most = max(usual_most, self.min_length or 0) if self.max_length is None else self.max_length
        least = min(usual_least, most) if self.min_length is None else self.min_length
        distinct = {"array": self.max - self.min + 1, "string": len(set(self.alphabet))}
        most = min(most, distinct.get(self.type, most)) if self.unique else most
        return range(max(least, self.type == "graph"), most + 1)

    def draw(self, rng: Random) -> Any:
        length = rng.choice(self._lengths)
        if self.type == "integer":
            return rng.randint(self.min, self.max)
        if self.type == "string":
            letters = sorted(set(self.alphabet))
            picks = rng.sample(letters, length) if self.unique else rng.choices(letters, k=length)
            return "".join(picks)
        if self.type == "graph":
            edges = [(rng.randrange(node), node) for node in range(1, length)]
            unused = sorted({*itertools.combinations(range(length), 2)} - {*edges})
            edges += rng.sample(unused, rng.randint(0, min(2 * length, len(unused))))
            return self._graph(length, edges, lambda: rng.randint(self.min, self.max))
        items: list[int] = []
        while len(items) < length:
            item = rng.randint(self.min, self.max)
            if not (self.unique and item in items):
                items.append(item)
        return sorted(items) if self.sorted else items

    def _graph(
        self, nodes: int, pairs: Sequence[tuple[int, int]], weight: Callable[[], int]
    ) -> Any:
        return nodes, [[*pair, weight()] if self.weighted else [*pair] for pair in pairs]

    def _clamped(self, number: int) -> int:
        return max(self.min, min(self.max, number))

    def mutants(self, value: Any) -> list[Any]:
        if self.type == "integer":
            return self._legal([self.min, self.max, 0, 1, value + 1, value - 1], value)
        if self.type == "graph":
            nodes, least = value[0], self._lengths[0]
            shapes = [
                (least, [(n - 1, n) for n in range(1, least)]),
                (nodes, [(n - 1, n) for n in range(1, nodes)]),
                (nodes, [(0, n) for n in range(1, nodes)]),
                (nodes, list(itertools.combinations(range(nodes), 2))),
            ]
            return self._legal([self._graph(*each, lambda: self.min) for each in shapes], value)
        ends = [self._clamped(_HUGE), self._clamped(-_HUGE)]
        extremes = self.alphabet[-1] + self.alphabet[0] if self.type == "string" else ends
        first, half = value[:1], value[: len(value) // 2]
        forms = [value[:0], first * len(value), extremes + value[2:], first, half + half[::-1]]
        return self._legal(forms, value)

    def simpler(self, value: Any) -> list[Any]:
        if self.type == "integer":
            return self._legal(self._nearer_zero(value), value)
        if self.type == "graph":
            return self._legal([*_smaller_graphs(*value), *self._lighter(*value)], value)
        sizes = [len(value) >> halvings for halvings in range(len(value).bit_length())]
        forms = [value[:at] + value[at + n :] for n in sizes for at in range(0, len(value), n)]
        for at, item in enumerate(value):
            if self.type == "string":
                forms.append(value[:at] + self.alphabet[0] + value[at + 1 :])
            else:
                forms += [[*value[:at], x, *value[at + 1 :]] for x in self._nearer_zero(item)]
        return self._legal(forms, value)

    def _nearer_zero(self, number: int) -> list[int]:
        goal = self._clamped(0)
        gap = abs(number - goal)
        return [
            goal + step * (1 if number > goal else -1) for step in (0, gap // 2, gap - 1) if gap
        ]

    def _lighter(self, nodes: int, edges: list[list[int]]) -> Iterator[Any]:
        for at, (a, b, *weights) in enumerate(edges):
            for weight in self._nearer_zero(weights[0]) if weights else ():
                yield nodes, [*edges[:at], [a, b, weight], *edges[at + 1 :]]

    def _legal(self, forms: list[Any], original: Any) -> list[Any]:
        forms = [sorted(form) for form in forms] if self.sorted and self.type == "array" else forms
        distinct = {repr(form): form for form in forms if form != original}
        return [form for form in distinct.values() if self.allows(form)]

    def allows(self, value: Any) -> bool:
        if self.type == "integer":
            return bool(self.min <= value <= self.max)
        if self.type == "graph":
            return value[0] in self._lengths and _is_connected(*value)
        return len(value) in self._lengths and not (self.unique and len(set(value)) < len(value))


def _smaller_graphs(nodes: int, edges: list[list[int]]) -> Iterator[Any]:
    for gone in range(nodes):
        kept = (edge for edge in edges if gone not in edge[:2])
        yield nodes - 1, [[a - (a > gone), b - (b > gone), *weight] for a, b, *weight in kept]
    for at in range(len(edges)):
        yield nodes, edges[:at] + edges[at + 1 :]


def _is_connected(nodes: int, edges: list[list[int]]) -> bool:
    reached, size = {0}, 0
    while size < len(reached):
        size = len(reached)
        reached.update(n for edge in edges if not reached.isdisjoint(edge[:2]) for n in edge[:2])
    return size == nodes


def arguments(generators: Sequence[Generator], values: Values) -> list[Any]:
    pairs = zip(generators, values, strict=True)
    return [arg for each, value in pairs for arg in (value if each.type == "graph" else [value])]


def neighbours(
    generators: Sequence[Generator], values: Values, vary: Callable[[Generator, Any], list[Any]]
) -> Iterator[Values]:
    """The inputs that differ in one value, as `vary` changes it."""
    for at, generator in enumerate(generators):
        for value in vary(generator, values[at]):
            yield (*values[:at], value, *values[at + 1 :])


def shrink(
    generators: Sequence[Generator], values: Values, fails: Callable[[Values], bool]
) -> Values:
    """The simplest input to be found that still fails."""
    tried: set[str] = set()
    while True:
        for simpler in neighbours(generators, values, Generator.simpler):
            if len(tried) < MAX_SHRINK_STEPS and repr(simpler) not in tried:
                tried.add(repr(simpler))
                if fails(simpler):
                    values = simpler
                    break
        else:
            return values
