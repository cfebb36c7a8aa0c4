"""Tests that are calls with an expected value or exception, and how a function's time grows."""

import math
import reprlib
from collections import deque
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from math import log
from typing import Any

from msgspec import structs

from gate.model.options import AtLeastOne, NonNegative, Options, Positive
from gate.model.sandbox import Box, BrokenTest, Called, OpenBox, Program, Tested
from gate.model.trials import Part

_NUMBERS = (int, float, Decimal, Fraction)
_brief = reprlib.Repr()
_brief.maxlist = _brief.maxtuple = _brief.maxdict = _brief.maxset = 20
_brief.maxstring = _brief.maxother = 120

FACTOR = 8
TRIES = 3
# Under this, a call's time is mostly that of asking for it.
_LEAST_S = 0.0003


class Comparison(Options):
    """By default `150` equals `150.0` and a tuple equals a list, but `True` is not `1`."""

    tolerance: NonNegative = 1e-9
    """How far two numbers may differ if one is a float: relative to their size, and absolute near
    zero."""
    unordered: bool = False
    """Let the items of the outermost list come in any order."""
    strict_types: bool = False
    """Ask for the same types too, so that `150` is not `150.0` and a tuple is not a list."""
    loose_text: bool = False
    """Compare the values as printed text instead, ignoring white space and the kind of quotes."""

    def same(self, expected: Any, actual: Any) -> bool:
        if self.loose_text:
            return _loose(expected) == _loose(actual)
        if self.unordered and isinstance(expected, list | tuple):
            loose = isinstance(actual, list | tuple | set | frozenset) and not self.strict_types
            fits = loose or type(expected) is type(actual)
            return fits and self._same_items(expected, list(actual))
        return self._same(expected, actual)

    def _same(self, expected: Any, actual: Any) -> bool:
        if self.strict_types and type(expected) is not type(actual):
            return False
        if isinstance(expected, bool) or isinstance(actual, bool):
            return expected is actual
        if isinstance(expected, _NUMBERS) and isinstance(actual, _NUMBERS):
            return self._same_number(expected, actual)
        if isinstance(expected, list | tuple) and isinstance(actual, list | tuple | deque):
            return len(expected) == len(actual) and all(map(self._same, expected, actual))
        if isinstance(expected, dict) and isinstance(actual, dict):
            wanted, given = _by_text(expected), _by_text(actual)
            if not (len(actual) == len(given) and wanted.keys() == given.keys()):
                return False
            return all(self._same(value, given[key]) for key, value in wanted.items())
        return bool(expected == actual)

    def _same_number(self, expected: Any, actual: Any) -> bool:
        try:
            if not (isinstance(expected, float) or isinstance(actual, float)):
                return bool(expected == actual)
            close = math.isclose(expected, actual, rel_tol=self.tolerance, abs_tol=self.tolerance)
            return close or (math.isnan(expected) and math.isnan(actual))
        except (ArithmeticError, ValueError):  # too large for a float, or a signalling NaN
            return False

    def _same_items(self, expected: Sequence[Any], left: list[Any]) -> bool:
        if len(expected) != len(left):
            return False
        # Sorted alike, a match is nearly always the first one tried.
        left.sort(key=show, reverse=True)
        for item in sorted(expected, key=show):
            places = (at for at in reversed(range(len(left))) if self._same(item, left[at]))
            if (at := next(places, None)) is None:
                return False
            del left[at]
        return True


def _by_text(mapping: dict[Any, Any]) -> dict[Any, Any]:
    """Returns the mapping with its keys as text. In JSON and YAML every key is text, so a whole
    number stands for its digits."""
    return {show(key) if type(key) is int else key: value for key, value in mapping.items()}


def _loose(value: Any) -> str:
    try:
        return "".join(str(value).split()).replace("'", '"')
    except ValueError:
        return show(value)


def show(value: Any) -> str:
    try:
        return _brief.repr(value)[:500].encode(errors="replace").decode()
    except ValueError:  # Python refuses to print a huge integer
        return "<a huge number>"


def show_call(function: str, args: Sequence[Any]) -> str:
    return f"{function.rpartition(':')[2]}({', '.join(map(show, args))})"


class Call(Options):
    """Calling the function with `args` gives `expected`, or raises the exception named `raises`."""

    args: tuple[Any, ...] = ()
    """The positional arguments. One that is itself a list goes inside this list, like `[[3, 1,
    2]]`."""
    expected: Any = None
    """The value that the call must return. If this and `raises` are both left out, that is
    `None`."""
    raises: str | None = None
    """The name of the exception that the call must raise, like `ValueError`."""
    name: str = ""
    """A label for this test, which is shown when it fails."""

    def __post_init__(self) -> None:
        if self.raises and self.expected is not None:
            raise ValueError("has both `expected` and `raises`. Keep one")

    def run(self, box: Box, function: str, comparison: Comparison, keep_input: bool) -> Tested:
        call = show_call(function, self.args)
        wanted = Called(self.expected, raised=(self.raises,) if self.raises else ())
        fault = mismatch(wanted, box.call(function, self.args), comparison, keep_input)
        failure = f"{call} {fault}" + (f" ({self.name})" if self.name else "")
        return Tested(self.name or call, failure if fault else "")


def mismatch(wanted: Called, got: Called, comparison: Comparison, keep_input: bool) -> str:
    """Returns how a call's outcome differs from the wanted one, or nothing if it does not."""
    if wanted.raised:
        right, instead = wanted.raised[0] in got.raised, f"raise {wanted.raised[0]}"
    else:
        right = not got.fault and comparison.same(wanted.value, got.value)
        instead = f"give {show(wanted.value)}"
    if not right:
        return f"{got.fault or f'gave {show(got.value)}'}, but should {instead}"
    return "changed its input" if keep_input and got.changed_input else ""


# Measures how a function's time grows with its input.
#
# It takes a ratio of processor times, each the least of several, so a slow or busy machine
# changes little.


class Growth(Options):
    """A limit on how fast the function's processor time grows with the size of its input."""

    args: str
    """A Python expression in `n` that gives the list of arguments, like `[list(range(n))]`."""
    n: AtLeastOne = 500
    """The smaller of the two sizes that are timed. The larger is 8 times as big."""
    max_exponent: Positive = 1.5
    """The time may grow no faster than `n` to this power. `1.5` passes linear code and fails
    quadratic code."""

    @property
    def source(self) -> str:
        return f"def make(n):\n    return (\n{self.args}\n    )\n"

    def run(self, open_box: OpenBox, box: Box, program: Program, function: str) -> Part:
        sizes = (self.n, FACTOR * self.n)
        with open_box(
            structs.replace(program, files={"make.py": self.source}, main="make.py", tree=None)
        ) as maker:
            times: dict[int, list[float]] = {size: [] for size in sizes}
            for size in sizes:
                for attempt in range(TRIES):
                    # Never the same input twice, which a cache in the code would answer.
                    made = maker.call("make", [size + attempt])
                    if made.fault or not isinstance(made.value, list | tuple):
                        raise BrokenTest(f"`growth.args` {made.fault or 'gives no list'}")
                    if (timed := box.cpu_s(function, made.value)).fault:
                        return Part(False, f"with an input of size {size:,} it {timed.fault}")
                    times[size].append(max(_LEAST_S, timed.value))
                    exponent = log(min(times[size]) / min(times[self.n]), FACTOR)
                    if size > self.n and exponent <= self.max_exponent:
                        return Part(True, f"its time grows as n^{exponent:.1f}")
        allowed = f"n^{self.max_exponent:g}"
        return Part(
            False,
            f"its time grows as n^{exponent:.1f} with the input's size, faster than {allowed}",
        )
