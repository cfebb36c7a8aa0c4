"""The sandbox's walls and limits, through real processes."""

import os
import re
import signal
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from gate.code.sandbox import isolation as seccomp
from gate.code.sandbox import syscalls
from harness.workbench import code_case, wait_until
from tests.code import conformance

pytestmark = pytest.mark.usefixtures("sandbox")


def sandboxed_processes(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [link] if str(link.readlink()).startswith(str(folder)) else []
        except OSError:
            continue
    return found


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def test_every_escape_and_forgery_is_stopped_and_would_work_otherwise():
    assert conformance.faults() == []


def test_the_same_escapes_are_stopped_under_a_test_command():
    assert conformance.command_faults() == []


RUNAWAYS = {
    "while True: pass": "took longer than 1 s",
    "import time; time.sleep(100)": "took longer than 1 s",
    "x = []\n    while True: x.append(bytes(10**6) + b'x')": "memory",
    "import os, time\n    os.fork() or time.sleep(100)": "PermissionError",
    "while True: print('x' * 1000)": "printed more than 4 MiB",
    "for n in range(9): open(str(n), 'wb').write(bytes(2**23))\n    return 1": "64 MiB of files",
    "import os\n    for n in range(3000): os.mkdir('d', 0o700); os.chdir('d')\n"
    "    return 1": "64 MiB of files",
    "open('big', 'wb').write(bytes(2**25))": "File too large",
    "import threading, time\n    threading.stack_size(2**16)\n"
    "    for _ in range(99): threading.Thread(target=time.sleep, args=[99]).start()\n"
    "    time.sleep(99)": "more than 64 threads",
    "import ctypes; ctypes.string_at(0)": "SIGSEGV",
    "return 'x' * 2**25": "more than 16 MiB",
    "x = []; x.append(x); return x": "RecursionError",
}


@pytest.mark.parametrize("tests", ["assert f() == 1", [{"expected": 1}]], ids=["script", "call"])
def test_a_runaway_fails_with_its_reason_and_leaves_nothing(bench, scratch, tests):
    replies = [f"def f():\n    {body}" for body in RUNAWAYS]
    options = {"function": "f", "tests": tests, "plain": True, "timeout_s": 1, "memory_mb": 200}
    trials = bench.answer(code_case(**options), *replies)
    for trial, reason in zip(trials, RUNAWAYS.values(), strict=True):
        assert trial["status"] == "fail"
        assert re.search(reason, trial["reason"], re.IGNORECASE), trial["reason"]
    assert (sandboxed_processes(scratch), list(scratch.iterdir())) == ([], [])


def test_sleepers_pass_side_by_side_since_queueing_is_not_counted(bench):
    reply = "import time\ndef f():\n    time.sleep(0.5)\n    return 1"
    trials = bench.answer(code_case(tests="assert f() == 1", timeout_s=1), *[reply] * 16)
    assert {trial["status"] for trial in trials} == {"pass"}


def test_waiting_for_a_busy_processor_is_not_counted(bench):
    reply = "import time\ndef f():\n    while time.process_time() < 0.3: pass\n    return 1"
    processors = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(processors)])
    hogs = [
        subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
        for _ in range(5)
    ]
    try:
        [trial] = bench.answer(code_case(tests="assert f() == 1", timeout_s=0.8), reply)
    finally:
        os.sched_setaffinity(0, processors)
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert trial["status"] == "pass"


def test_killing_the_gate_ends_the_code_too(bench, scratch):
    bench.write("replies.jsonl", [{"id": "task", "output": "open('up', 'w')\nwhile True: pass"}])
    case = code_case(tests="assert f()", plain=True, timeout_s=100)
    bench.setup([case], {"type": "replay", "path": "replies.jsonl"})
    gate = bench.start("run")
    wait_until(lambda: list(scratch.glob("*/up")))
    gate.send_signal(signal.SIGKILL)
    gate.wait()
    wait_until(lambda: not sandboxed_processes(scratch) and not list(scratch.glob("gate-sandbox*")))


def test_code_sees_no_variable_of_ours_and_no_earlier_run(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-canary-123456")
    reply = (
        "import os\nbefore = os.listdir()\nopen('left', 'w')\ndef f(): return [before, *os.environ]"
    )
    tests = "assert f()[0] == [] and 'OPENAI_API_KEY' not in f() and 'TMPDIR' in f()"
    trials = bench.answer(code_case(tests=tests, plain=True), *[reply] * 12)
    assert {trial["status"] for trial in trials} == {"pass"}
    assert bench.read().result["sandbox"].startswith("Landlock ABI")


def test_a_test_that_changes_a_module_does_not_reach_the_next(bench):
    tests = "import decimal\nassert decimal.getcontext().prec > f()\ndecimal.getcontext().prec = 1"
    trials = bench.answer(code_case(tests=tests), *["def f(): return 1"] * 12)
    assert {trial["status"] for trial in trials} == {"pass"}


def test_declared_packages_can_be_imported_and_others_cannot(bench):
    reply = "import numpy, pandas\ndef f(): return pandas.Series(numpy.arange(4)).sum()"
    options = {"function": "f", "tests": [{"expected": 6}]}
    assert (
        bench.answer(code_case(**options, packages=["numpy", "pandas"]), reply)[0]["status"]
        == "pass"
    )
    assert (
        "No module named 'numpy'"
        in bench.answer(code_case(**options, plain=True), reply)[0]["reason"]
    )
    bench.setup([code_case(**options, packages=["absent_package"])])
    assert "`absent_package` is not installed" in bench.refusal()


def test_a_machine_that_cannot_isolate_refuses_unless_told(bench, server, tmp_path, monkeypatch):
    # A real interpreter, to which the kernel reports a machine that we have no filter for.
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec /usr/bin/setarch linux32 {sys.executable} "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    server.script("def f(): return 1")
    bench.setup([code_case(tests="assert f() == 1")])
    assert "cannot isolate code here" in bench.refusal()
    assert server.seen == []
    ran = bench.gate("run", "--set", "allow_unisolated=true")
    assert (ran.result["pass_rate"], ran.result["sandbox"]) == (1, "none")
    assert "no isolation" in ran.report


def filter_says(machine, number, *arguments, architecture=None):
    """Runs the BPF program as the kernel would."""
    architecture = architecture or syscalls.AUDIT_ARCHITECTURES[syscalls.MACHINES.index(machine)]
    data = struct.pack("<IIQ6Q", number, architecture, 0, *arguments, *[0] * (6 - len(arguments)))
    program, at, value = list(struct.iter_unpack("HBBI", seccomp.build_filter(machine))), 0, 0
    while (step := program[at])[0] != 0x06:
        code, if_so, if_not, operand = step
        if code in (0x20, 0x54):
            value = struct.unpack_from("<I", data, operand)[0] if code == 0x20 else value & operand
        else:
            holds = {0x15: value == operand, 0x25: value > operand, 0x35: value >= operand}[code]
            at += if_so if holds else if_not
        at += 1
    return {0x7FFF: "allow", 0x8000: "kill", 5: "refuse"}[step[3] >> 16]


@pytest.mark.parametrize("column", [0, 1], ids=syscalls.MACHINES)
def test_the_filter_allows_the_listed_calls_and_no_others(column):
    machine = syscalls.MACHINES[column]
    allowed = {n for n in range(600) if filter_says(machine, n, 0xEE, 0xEE) == "allow"}
    assert allowed == {numbers[column] for numbers in syscalls.FREE.values()} - {None}
    assert filter_says(machine, syscalls.GUARDED["clone"][column], 0x3D0F00) == "allow"
    assert filter_says(machine, 0x40000000) == "refuse"  # x32
    assert filter_says(machine, 0, architecture=0x40000003) == "kill"  # i386


@pytest.mark.parametrize(
    ("column", "header"), [(0, "x86_64-linux-gnu/asm/unistd_64.h"), (1, "asm-generic/unistd.h")]
)
def test_the_numbers_are_those_of_the_kernels_headers(column, header):
    if not (file := Path("/usr/include", header)).exists():
        pytest.skip(f"{header} is not installed")
    numbers = {
        n: int(v) for n, v in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", file.read_text())
    }
    numbers.setdefault("newfstatat", numbers.get("fstatat"))
    ours = {name: both[column] for name, both in (syscalls.FREE | syscalls.GUARDED).items()}
    known = {name: number for name, number in ours.items() if number is not None}
    assert known == {name: numbers[name] for name in known}


def test_what_one_reply_prints_does_not_count_against_the_next(bench):
    talkative = "def f():\n    print('x' * 3 * 2**20, flush=True)\n    return 1"
    trials = bench.answer(code_case(tests="assert f() == 1"), *[talkative] * 4, concurrency=1)
    assert [trial["status"] for trial in trials] == ["pass"] * 4
