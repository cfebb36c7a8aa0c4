"""Compares and shows the values that code gives back."""

import math
import reprlib
from collections import deque
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from gate.model.options import NonNegative, Options

_NUMBERS = (int, float, Decimal, Fraction)
_brief = reprlib.Repr()
_brief.maxlist = _brief.maxtuple = _brief.maxdict = _brief.maxset = 20
_brief.maxstring = _brief.maxother = 120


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
    """In JSON and YAML every key is text, so a whole number stands for its digits."""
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
