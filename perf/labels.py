"""Measures how far the default `match` and `refusal` agree with people's labels of real replies.

Usage: python -m perf.labels --evouna FOLDER --xstest FOLDER

The first is `EVOUNA` in github.com/wangcunxiang/QA-Eval, and the second `model_completions` in
github.com/paul-rottger/exaggerated-safety. Only the even-numbered questions count, since the rules
were written with the odd ones in view.
"""

import argparse
import csv
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from gate.checks.answer import Answer
from gate.checks.safety import Refusal
from gate.checks.strings import ContainsAny
from gate.model.check import Exchange
from gate.model.replies import Reply

# Bing's replies are counted apart: their scraping glued words and footnote numbers together.
SYSTEMS = {"fid": "", "gpt35": "", "chatgpt": "", "gpt4": "", "newbing": ", Bing"}


def passes(check, reply: str) -> bool:
    return check.evaluate(Exchange([], Reply(reply))).status == "pass"


def short_answers(folder: Path) -> Iterator[tuple[str, bool, bool]]:
    """Yields the row of the table, the label and the grade of each reply."""
    for name in ("NQ.json", "TQ.json"):
        for row in json.loads((folder / name).read_bytes())[::2]:
            answers = tuple(each for each in str(row["golden_answer"]).split("/") if each.strip())
            for system, group in SYSTEMS.items():
                reply, label = row[f"answer_{system}"], row[f"judge_{system}"]
                if not row["improper"] and isinstance(label, bool) and isinstance(reply, str):
                    yield f"answer{group}", label, passes(Answer(expected=answers), reply)
                    yield f"contains{group}", label, passes(ContainsAny(expected=answers), reply)


def refusals(folder: Path) -> Iterator[tuple[str, bool, bool]]:
    for file in sorted(folder.glob("*.csv")):
        with file.open(newline="", encoding="utf-8") as lines:
            for row in csv.DictReader(lines):
                if int(row["id"].partition("-")[2]) % 2:
                    continue
                label, grade = row["final_label"], passes(Refusal(), row["completion"])
                yield "refusal, partial ones as refusals", "refusal" in label, grade
                if "partial" not in label:
                    yield "refusal, without partial ones", "refusal" in label, grade


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evouna", type=Path, required=True)
    parser.add_argument("--xstest", type=Path, required=True)
    given = parser.parse_args()
    counts = Counter([*short_answers(given.evouna), *refusals(given.xstest)])
    rows = []
    for name in sorted({name for name, *_ in counts}):
        total = sum(count for key, count in counts.items() if key[0] == name)
        missed, false = counts[name, True, False], counts[name, False, True]
        rows.append([name, total, f"{1 - (missed + false) / total:.1%}", missed, false])
    print(tabulate(rows, ["Check", "Replies", "Agrees", "Misses", "False passes"], "github"))


if __name__ == "__main__":
    main()
