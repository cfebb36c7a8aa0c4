"""A secret that is clipped or respelt before it is masked."""

import pytest

from harness.model_server import completion
from harness.workbench import numbered

KEY = "sk-Zq7Wx2Lm9Vb4Np6Rt8Yc3Hd5Jf1Gk0Ts"
CLIPPING = """
import gate

class Clips(gate.Check):
    def evaluate(self, exchange):
        text = exchange.text
        return self.holds(False, f"says {text[:130]}... and {text[-20:].upper()}")
"""


def leaked(bench, ran):
    files = [file for file in (bench.folder / ".gate").rglob("*") if file.is_file()]
    text = "".join([ran.out, ran.err, *(file.read_text() for file in files)]).lower()
    parts = [KEY[at : at + 5].lower() for at in range(len(KEY) - 4)]
    return [part for part in [*parts, "sk-…", "sk-z…"] if part in text]


@pytest.mark.parametrize(
    "check", [{"type": "own.py:Clips"}, {"type": "json", "schema": {"enum": [1]}}]
)
def test_no_part_of_a_key_survives_where_a_reason_is_clipped(bench, server, monkeypatch, check):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    bench.write("own.py", CLIPPING)
    cases = [
        {"id": str(n), "input": str(n), "checks": [check], "repairs": 1} for n in range(0, 330, 3)
    ]
    bench.setup(cases)
    server.answer = lambda seen: f'"{"." * int(seen.body["messages"][0]["content"])}{KEY}"'
    ran = bench.gate("run", "--cache")
    assert (ran.result["pass_rate"], leaked(bench, ran)) == (0, [])


def test_a_reply_that_is_cut_off_inside_a_key(bench, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    bench.setup(numbered(1))
    server.script(completion(f"It is {KEY[:-3]}", "length"))
    assert leaked(bench, bench.gate("run", "--cache")) == []
