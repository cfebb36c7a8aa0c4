"""Measures how a function's time grows with its input.

It takes a ratio of processor times, each the least of several, so a slow or busy machine
changes little.
"""

from math import log

from msgspec import structs

from gate.model.options import AtLeastOne, Options, Positive
from gate.model.sandbox import Box, BrokenTest, OpenBox, Program
from gate.model.trials import Part

FACTOR = 8
TRIES = 3
# Under this, a call's time is mostly that of asking for it.
_LEAST_S = 0.0003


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
