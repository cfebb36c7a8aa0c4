"""The time and memory that `gate import traces` takes, as the number of traces grows.

Usage: python -m perf.traces [--sizes 10000 100000]

Each trace has an agent's span, two model calls and a tool's call, and no two have one question.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from harness.trace_shapes import chat, observations, otlp_line, spans
from perf.measuring import measure

REPLY = "Your order has left our depot, and should arrive within three working days. " * 3


def exports(count: int) -> dict[str, Iterator[str]]:
    """By its name, each file's text in pieces."""

    def traces(shape):
        for n in range(count):
            yield shape(f"Where is order A-{n}? I am u{n}@mail.org.", REPLY, "find_order", f"t{n}")

    def one_document():
        rows = (json.dumps(row) for trace in traces(observations) for row in trace)
        yield f'{{"data": [{next(rows)}'
        yield from (f", {row}" for row in rows)
        yield "]}"

    return {
        "chats.jsonl": (f"{json.dumps(each)}\n" for each in traces(chat)),
        "otlp.jsonl": (f"{json.dumps(otlp_line(each))}\n" for each in traces(spans)),
        "langfuse.json": one_document(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    rows = []
    for count in parser.parse_args().sizes:
        for name, pieces in exports(count).items():
            with TemporaryDirectory() as folder:
                with (file := Path(folder, name)).open("w") as out:
                    out.writelines(pieces)
                command = [sys.executable, "-m", "gate", "import", "traces", file, "--into", folder]
                command += ["--sample", "all"]
                took = measure(command)
                rows.append([name, count, file.stat().st_size / 2**20, took.cpu_s, took.peak_mb])
    print(tabulate(rows, ["File", "Traces", "Its MB", "CPU s", "Peak MB"], "github", ".0f"))


if __name__ == "__main__":
    main()
