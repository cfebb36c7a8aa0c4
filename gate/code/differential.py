"""Differential testing: the code against brute force, on generated inputs."""

import itertools
import string
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from random import Random
from types import CodeType
from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from gate.code.analysis.syntax import definitions, tree_of
from gate.code.calls import Comparison, mismatch, show_call
from gate.model.options import Options, Source
from gate.model.sandbox import Box, BrokenTest, Called, OpenBox, Program
from gate.model.text import counted, digest, percent
from gate.model.trials import Part

Size = Annotated[int, Meta(ge=0, le=1000)]
# One value for each generator. A graph's is a pair, which becomes two arguments.
Values = tuple[Any, ...]
MAX_SHRINK_STEPS = 400
_USUAL_LENGTHS = {"integer": (0, 0), "array": (1, 20), "string": (1, 10), "graph": (2, 8)}
_HUGE = 10**9

COVERAGE_TARGET = 0.9
MAX_ROUNDS = 3
SLOW_ORACLE_S = 1.0
# How many inputs a round takes boundary mutants from, and how many draws an input may take.
_SEEDS_A_ROUND, _DRAWS_AN_INPUT = 4, 50


# Seeded test inputs under constraints: drawing them, pushing them to boundaries, shrinking them.
#
# Every value that a generator gives, in any of the three ways, keeps to its constraints.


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
    """Yields the inputs that differ in one value, as `vary` changes it."""
    for at, generator in enumerate(generators):
        for value in vary(generator, values[at]):
            yield (*values[:at], value, *values[at + 1 :])


def shrink(
    generators: Sequence[Generator], values: Values, fails: Callable[[Values], bool]
) -> Values:
    """Returns the simplest input to be found that still fails."""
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


class Differential(Options):
    """Compares the code with brute-force solutions, on generated inputs."""

    oracles: tuple[Source, ...]
    """One or two programs that define the task's function by brute force. The first may also define
    `valid(...)`, to turn away inputs that `args` cannot rule out."""
    args: tuple[Generator, ...]
    """How to generate each of the function's arguments, in order."""
    cases: Annotated[int, Meta(ge=1, le=10_000)] = 50
    """How many random inputs to try. Variants at their boundaries are tried besides."""
    seed: int | None = None
    """Picks the random inputs. By default it is made from `function` and `args`, so every run draws
    the same ones."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.oracles) <= 2:
            raise ValueError("needs one oracle or two")


class Duel:
    """One program against the oracles."""

    def __init__(
        self, spec: Differential, function: str, comparison: Comparison, keep_input: bool
    ) -> None:
        self._spec, self._function = spec, function
        self._comparison, self._keep_input = comparison, keep_input
        self._seed = int(digest([function, spec.args])[:8], 16) if spec.seed is None else spec.seed
        self._filtered = "valid" in definitions(tree_of(spec.oracles[0].text))
        self._covered: set[int] = set()
        self._tried: set[str] = set()
        self._slowest_s = 0.0

    def run(self, open_box: OpenBox, box: Box, program: Program) -> Part:
        with ExitStack() as stack:
            own = (
                structs.replace(
                    program, files={"oracle.py": each.text}, main="oracle.py", tree=None
                )
                for each in self._spec.oracles
            )
            self._oracles, self._box = [stack.enter_context(open_box(each)) for each in own], box
            wanted = _body_lines(program.files.get(program.main or "", ""))
            for origin, values in self._inputs(lambda: self._coverage(wanted) >= COVERAGE_TARGET):
                if fault := self._fault(values):
                    return self._counterexample(values, fault, origin)
        clean = f"no difference in {counted(len(self._tried), 'case')} (seed {self._seed})"
        lines = f", {percent(self._coverage(wanted))} of its lines run" if wanted else ""
        slow = (
            "; the oracle is slow, so use smaller inputs" if self._slowest_s > SLOW_ORACLE_S else ""
        )
        return Part(True, clean + lines + slow)

    def _coverage(self, wanted: set[int]) -> float:
        return len(wanted & self._covered) / len(wanted) if wanted else 1.0

    def _inputs(self, is_covered: Callable[[], bool]) -> Iterator[tuple[str, Values]]:
        """Yields random inputs, then their boundary mutants for as long as too few lines have
        run."""
        spec, rng = self._spec, Random(self._seed)
        draws = (tuple(g.draw(rng) for g in spec.args) for _ in range(spec.cases * _DRAWS_AN_INPUT))
        batch = list(itertools.islice(self._new(draws), spec.cases))
        if not batch:
            raise BrokenTest("`valid` turns away every generated input")
        for round_ in range(MAX_ROUNDS + 1):
            telling = []
            for values in batch:
                known = len(self._covered)
                yield "mutated" if round_ else "random", values
                if len(self._covered) > known:
                    telling.append(values)
            if round_ == MAX_ROUNDS or (round_ and is_covered()):
                return
            seeds = [*telling, *rng.sample(batch, min(len(batch), _SEEDS_A_ROUND))]
            mutants = (
                m
                for s in seeds[: 2 * _SEEDS_A_ROUND]
                for m in neighbours(spec.args, s, Generator.mutants)
            )
            batch = list(self._new(mutants))

    def _new(self, inputs: Iterable[Values]) -> Iterator[Values]:
        for values in inputs:
            if repr(values) not in self._tried and self._is_valid(values):
                self._tried.add(repr(values))
                yield values

    def _is_valid(self, values: Values) -> bool:
        return not self._filtered or bool(self._ask(self._oracles[0], "valid", values).value)

    def _ask(self, oracle: Box, function: str, values: Values) -> Called:
        args, started = arguments(self._spec.args, values), time.monotonic()
        if (called := oracle.call(function, args)).fault:
            raise BrokenTest(f"the oracle's {show_call(function, args)} {called.fault}")
        self._slowest_s = max(self._slowest_s, time.monotonic() - started)
        return called

    def _fault(self, values: Values) -> str:
        name, args = self._function.rpartition(":")[2], arguments(self._spec.args, values)
        truth, *others = (self._ask(oracle, name, values) for oracle in self._oracles)
        for other in others:
            if difference := mismatch(truth, other, self._comparison, False):
                raise BrokenTest(
                    f"the oracles disagree: the second's {show_call(name, args)} {difference}"
                )
        called = self._box.call(self._function, args, trace=True)
        self._covered |= called.lines
        self._died = bool(called.fault and not called.raised)
        fault = mismatch(truth, called, self._comparison, self._keep_input)
        return fault and f"{show_call(name, args)} {fault}"

    def _counterexample(self, values: Values, fault: str, origin: str) -> Part:
        faults = [fault]

        def fails(simpler: Values) -> bool:
            # Each further timeout would cost the whole limit.
            if self._died or not self._is_valid(simpler):
                return False
            if (found := self._fault(simpler)) and not self._died:
                faults.append(found)
            return bool(found)

        shrink(self._spec.args, values, fails)
        shrunk = "shrunk from " if len(faults) > 1 else ""
        return Part(False, f"{faults[-1]} ({shrunk}a {origin} input, seed {self._seed})")


def _body_lines(source: str) -> set[int]:
    """Returns the lines that only a call can run."""
    try:
        pending, lines = [compile(tree_of(source), "", "exec", dont_inherit=True)], set()
    except (SyntaxError, RecursionError):
        return set()
    while pending:
        for code in pending.pop().co_consts:
            if isinstance(code, CodeType):
                pending.append(code)
                lines |= {
                    line for *_, line in code.co_lines() if line and line > code.co_firstlineno
                }
    return lines
