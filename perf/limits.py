"""How quickly input past each limit is refused, under a memory cap of 1 GB.

Usage: python -m perf.limits
"""

import gzip
import io
import json
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from tabulate import tabulate

from gate.project.files.values import MAX_ROWS
from harness.model_server import ModelServer, Raw

ROW = b'{"input": "a", "expected": "b"}'
PAST = MAX_ROWS + 1
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def zipped(content: bytes) -> bytes:
    with zipfile.ZipFile(
        packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        file.writestr("xl/worksheets/sheet1.xml", content)
    return packed.getvalue()


def regex_case(pattern: str) -> bytes:
    return json.dumps({"input": "a", "match": "regex", "expected": pattern}).encode()


# The suite's file, what makes it, words of the refusal, and any prompt.
EXCESSES = {
    "File size": ("a.csv", lambda: b" " * 2**27 + b"a", "128 MiB"),
    "gzip expansion": ("a.jsonl.gz", lambda: gzip.compress(b" " * 2**25) * 100, "128 MiB"),
    "xlsx expansion": ("a.xlsx", lambda: zipped(b" " * 2**27 + b"a"), "128 MiB"),
    "Cases, JSON Lines": ("a.jsonl", lambda: (ROW + b"\n") * PAST, "500,000"),
    "Cases, JSON": ("a.json", lambda: b"[\n%s]" % b",\n".join([ROW] * PAST), "500,000"),
    "Cases, YAML": ("a.yaml", lambda: b"- input: a\n  expected: b\n" * PAST, "500,000"),
    "Cases, CSV": ("a.csv", lambda: b"input,expected\n" + b"a,b\n" * PAST, "500,000"),
    "Cases, xlsx": ("a.xlsx", lambda: zipped(b"<row></row>" * (PAST + 1)), "500,000"),
    "Nesting, JSON": ("a.json", lambda: b"[" * 10**6, "64 levels"),
    "Nesting, YAML": ("a.yaml", lambda: b"[" * 10**6, "64 levels"),
    "YAML aliases": ("a.yaml", ALIASES.encode, "aliases expand"),
    "Template, repeated text": ("a.json", lambda: ROW, "4,000,000", "{{ 'a' * 10**10 }}"),
    "Template, padded text": ("a.json", lambda: ROW, "4,000,000", "{{ 'a'|center(10**10) }}"),
    "Template, loops": (
        "a.json",
        lambda: ROW,
        "steps",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    ),
    "Regex repeats": ("a.json", lambda: regex_case("((a{999}){999}){999}"), "repeats more"),
    "Regex time": ("a.json", lambda: regex_case("^(a|aa)+$"), "took over 0.5 s"),
    "Reply size": ("a.json", lambda: ROW, "8 MiB"),
}


def refusal_s(folder: Path, name: str, make, words: str, prompt: str = "{{ input }}") -> float:
    (folder / name).write_bytes(make())
    with ModelServer() as server:
        server.script(Raw(200, "a" * 2**24, {"Content-Length": 2**40}))
        target = {"type": "openai", "model": "m", "base_url": server.url, "prompt": prompt}
        if "took over" in words:
            target = {"type": "command", "command": ["echo", "a" * 80 + "!"]}
        (folder / "gate.yml").write_text(json.dumps({"suite": name, "target": target}))
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "gate", "run"],
            cwd=folder,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
        )
    assert done.returncode in (2, 3), done.stdout + done.stderr
    assert words in done.stdout + done.stderr, done.stdout + done.stderr
    return time.perf_counter() - started


def main() -> None:
    rows = []
    for limit, excess in EXCESSES.items():
        with tempfile.TemporaryDirectory() as folder:
            rows.append([limit, refusal_s(Path(folder), *excess)])
    print(tabulate(rows, ["Past the limit on", "Seconds"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
