"""What the console says, and how a command ends when it cannot say it."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness.workbench import numbered


def test_the_verdict_is_printed_once(bench, server):
    bench.setup(numbered(5))
    bench.gate("record")
    server.script("no")
    ran = bench.gate("check")
    assert (ran.code, (ran.out + ran.err).lower().count("regression:")) == (1, 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("streams", [["stdout"], ["stdout", "stderr"]])
def test_a_full_stream_ends_with_a_documented_code(bench, streams):
    bench.setup(numbered(1))
    with Path("/dev/full").open("w") as full:
        given = {"stderr": subprocess.DEVNULL} | dict.fromkeys(streams, full)
        assert subprocess.run([sys.executable, "-m", "gate", "run"], **given).returncode == 2


def test_an_unknown_history_branch_is_blamed_on_its_own_flag(bench):
    bench.setup(numbered(1))
    bench.commit()
    message = bench.refusal("check", "--base", "main", "--history-branch", "nowhere")
    assert message.startswith("gate: --history-branch: git knows no `nowhere`")


def test_an_applications_trials_are_not_called_calls(bench):
    bench.write("agent.py", "def answer(question):\n    return 'ok'\n")
    turns = [{"input": "one", "expected": "ok"}, {"input": "two", "expected": "ok"}]
    bench.setup([{"id": "a", "turns": turns}], {"type": "python", "entry": "agent.py:answer"})
    ran = bench.gate("run", "--trials", "3")
    assert "Expecting about 3 trials" in ran.err
    assert "· 3 trials ·" in ran.out
    assert "· 3 trials ·" in ran.report
    assert "call" not in ran.out + ran.err + ran.report
