"""Differential testing: the code against brute force, on generated inputs."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from random import Random
from types import CodeType
from typing import Annotated

from msgspec import Meta, structs

from gate.checks.code.calls import mismatch
from gate.coding.generators import Generator, Values, arguments, neighbours, shrink
from gate.coding.syntax import definitions, tree_of
from gate.coding.values import Comparison, show_call
from gate.model.options import Options, Source
from gate.model.sandbox import Box, BrokenTest, Called, OpenBox, Program
from gate.model.text import counted, digest, percent
from gate.model.trials import Part

COVERAGE_TARGET = 0.9
MAX_ROUNDS = 3
SLOW_ORACLE_S = 1.0
# How many inputs a round takes boundary mutants from, and how many draws an input may take.
_SEEDS_A_ROUND, _DRAWS_AN_INPUT = 4, 50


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
        """Random inputs, then their boundary mutants for as long as too few lines have run."""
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
    """The lines that only a call can run."""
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
