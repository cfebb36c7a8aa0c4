"""Tests that are calls with an expected value or exception."""

from typing import Any

from gate.coding.values import Comparison, show, show_call
from gate.model.options import Options
from gate.model.sandbox import Box, Called, Tested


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
    """How a call's outcome differs from the wanted one, or nothing if it does not."""
    if wanted.raised:
        right, instead = wanted.raised[0] in got.raised, f"raise {wanted.raised[0]}"
    else:
        right = not got.fault and comparison.same(wanted.value, got.value)
        instead = f"give {show(wanted.value)}"
    if not right:
        return f"{got.fault or f'gave {show(got.value)}'}, but should {instead}"
    return "changed its input" if keep_input and got.changed_input else ""
