"""Measures how far `choice`, `number` and `refusal` agree with the labels of perf/reading.yaml.

Usage: python -m perf.reading [--data FOLDER]

Replies from public data are only named there, and are left out without their folder.
"""

import argparse
import gzip
import json
from collections import Counter
from fractions import Fraction
from functools import cache
from pathlib import Path

import yaml
from tabulate import tabulate

from gate.checks.choice import chosen
from gate.checks.number import final_number
from gate.checks.safety import refuses

FILES = {
    "llmdrift": "llmdrift/prime.jsonl.gz",
    "gsm8k": "completions/gsm8k_model_solutions.jsonl.gz",
}


@cache
def rows_of(file: Path) -> list[dict]:
    with gzip.open(file) as lines:
        return [json.loads(line) for line in lines]


def public_reply(data: Path, source: str, number: int) -> str:
    row = rows_of(data / FILES[source])[number]
    if source == "llmdrift":
        return row["answer"]
    # Without the last line, which holds the answer alone.
    return row["175b_verification"]["solution"].rpartition("\nA:")[0]


def agrees(check: str, item: dict, reply: str) -> bool:
    """An empty label says that the reply settles on no option, or has no answer."""
    label = item["label"]
    if check == "refusal":
        return refuses(reply) == label
    if check == "choice":
        letters, _ = chosen(reply, item.get("options", ()))
        return letters == [label] if label else len(letters) != 1
    last = final_number(reply)
    return bool(last and Fraction(label) in last.values) if label else last is None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    data = parser.parse_args().data
    seen, agreed = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for check, sources in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text()).items():
        for source, items in sources.items():
            for item in items if data or source not in FILES else ():
                reply = public_reply(data, source, item["row"]) if "row" in item else item["reply"]
                seen[check, source] += 1
                if agrees(check, item, reply):
                    agreed[check, source] += 1
                else:
                    print(f"{check}: {item['label']!r} was not read in {reply[-300:]!r}")
    rows = [(*key, agreed[key], seen[key]) for key in seen]
    rows.append(("all", "", agreed.total(), seen.total()))
    print(tabulate(rows, ["Check", "Source", "Agree", "Of"]))


if __name__ == "__main__":
    main()
