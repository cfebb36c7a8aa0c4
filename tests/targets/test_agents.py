"""Agents in Python, as commands and behind HTTP; tools; conversations."""

import json
import os
import shutil
import subprocess
import sys
from urllib.parse import unquote

import pytest

import gate
from harness.model_server import Raw, tool_call
from harness.workbench import ROOT, numbered, program, wait_until

AGENTS = """
import asyncio, os, signal, subprocess, sys, time

def plain(text):
    print("noise on stdout")
    return f"ok {text}"

async def coroutine(text):
    await asyncio.sleep(0)
    return "ok"

class Forgetful:
    turns = 0
    def run(self, text):
        self.turns += 1
        return "ok" if self.turns == 1 else "remembered"

class Steady:
    async def run(self, text):
        return "ok"

instance = Steady()

def detailed(text):
    calls = [{"name": "search", "arguments": {"q": text}}]
    usage = {"input_tokens": 3, "output_tokens": 4}
    return {"text": "ok", "tool_calls": calls, "usage": usage, "cost_usd": 0.5}

def data(text):
    return {"status": "ok", "score": float("nan"), "odd": "\\ud800"}

def fragile(text):
    if text == "general-0":
        open("child", "a").write(f"{subprocess.Popen(['sleep', '300']).pid} ")
        time.sleep(300)
    if text == "general-1":
        os.kill(os.getpid(), signal.SIGSEGV)
    if text == "general-2":
        sys.exit(0)
    if text == "general-3":
        return "x" * 9_000_000
    return "ok" if text != "general-4" else None
"""


def python_agent(bench, entry, cases, **options):
    bench.write("agent.py", AGENTS)
    bench.setup(cases, {"type": "python", "entry": entry, **options}, concurrency=2)


def is_running(pid):
    state = subprocess.run([program("ps"), "-o", "stat=", "-p", pid], capture_output=True).stdout
    return bool(state.strip()) and b"Z" not in state


@pytest.mark.parametrize(
    "entry",
    [
        "agent.py:plain",
        "agent:coroutine",
        "agent.py:Forgetful",
        "agent.py:instance",
        "agent.py:data",
    ],
)
def test_every_kind_of_python_entry(bench, entry):
    python_agent(bench, entry, numbered(4))
    ran = bench.gate("run")
    assert (ran.category()["pass_rate"], ran.category()["errors"]) == (1, 0)


def test_an_agent_reports_its_tool_calls_and_usage(bench):
    check = {"type": "tool_called", "expected": "search", "arguments": {"q": "papers"}}
    python_agent(bench, "agent.py:detailed", [{"input": "papers", "checks": [check]}])
    assert {"pass_rate": 1, "tokens": 7, "cost_usd": 0.5}.items() <= bench.gate(
        "run"
    ).category().items()


def test_a_hung_or_crashing_agent_costs_one_trial_and_leaves_nothing_running(bench):
    python_agent(bench, "agent.py:fragile", numbered(8), timeout_s=2)
    reasons = {
        trial["case"][-1]: trial.get("reason", trial["status"])
        for trial in bench.gate("run").trials
    }
    assert reasons == {
        "0": "no reply within 2 s",
        "1": "its process was killed by signal 11",
        "2": "SystemExit: 0 (agent.py:39)",
        "3": "the reply is over the limit of 8 MiB",
        "4": "it returned None",
    } | dict.fromkeys("567", "pass")
    wait_until(lambda: not any(map(is_running, (bench.folder / "child").read_text().split())))


def test_an_agents_modules_and_ours_cannot_shadow_each_other(bench):
    bench.write("msgspec.py", "OURS = False")
    bench.write("replies.py", "TEXT = 'ok'")
    bench.write(
        "agent.py",
        "import msgspec, replies\ndef run(text):\n    return msgspec.OURS or replies.TEXT",
    )
    bench.setup(numbered(1), {"type": "python", "entry": "agent.py:run"})
    assert bench.gate("run").category()["pass_rate"] == 1


def test_the_entry_and_watched_files_are_the_fingerprint(bench):
    python_agent(bench, "agent.py:plain", numbered(1), watch=["lib"])
    seen = []
    for name, text in [
        ("lib/a.txt", "1\n"),
        ("lib/a.txt", "1\r\n"),
        ("other.txt", "1"),
        ("lib/a.txt", "2"),
        ("agent.py", AGENTS + "#"),
    ]:
        bench.write(name, text)
        seen.append(bench.gate("run").result["stamp"]["fingerprint"])
    assert [seen.index(each) for each in seen] == [0, 0, 0, 3, 4]


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ({"type": "python", "entry": "agent.py:nothing"}, "has no attribute 'nothing'"),
        ({"type": "python", "entry": "missing.py:run"}, "cannot be loaded"),
        ({"type": "python", "entry": "agent.py:os"}, "not a function"),
        ({"type": "python", "entry": "agent.py"}, "agent.py:run"),
        ({"type": "command", "command": ["no-such-program"]}, "no program"),
        ({"type": "command", "command": "sh missing.sh"}, "no file `missing.sh`"),
        ({"tools": [{"name": "f", "entry": "agent.py:nothing"}]}, "cannot be loaded"),
        ({"watch": ["missing.md"]}, "no such file"),
        ({"type": "replay", "path": "cases.jsonl"}, "lacks `id` or `output`"),
    ],
)
def test_a_missing_entry_point_is_found_before_the_first_call(bench, server, target, words):
    bench.write("agent.py", AGENTS)
    bench.setup(numbered(1), target)
    assert words in bench.refusal("run")
    assert words in bench.refusal("validate")
    assert not server.seen


TRICKY = "a\"b' $(touch planted) `touch planted`; ../x?y=1&z#w {{ 1 }}\\ 你好"


def test_a_command_gets_its_input_as_data(bench):
    bench.setup(
        [{"input": TRICKY, "expected": TRICKY, "match": "exact"}],
        {"type": "command", "command": "cat"},
    )
    assert bench.gate("run").category()["pass_rate"] == 1
    assert not (bench.folder / "planted").exists()


def test_a_command_can_speak_json(bench):
    bench.write(
        "a.py",
        (
            "import json, sys\nr = json.load(sys.stdin)\nprint(json.dumps({'text': "
            "r['input'] + r['vars']['v'], 'tool_calls': ['f']}))"
        ),
    )
    case = {
        "input": "o",
        "vars": {"v": "k"},
        "expected": "ok",
        "checks": [{"type": "tool_called", "expected": "f"}],
    }
    bench.setup([case], {"type": "command", "command": [sys.executable, "a.py"], "format": "json"})
    assert bench.gate("run").category()["pass_rate"] == 1


@pytest.mark.parametrize(
    ("script", "reason", "crashed"),
    [
        ("echo ok; echo broken >&2; exit 3", "it exited with code 3: broken", True),
        ("exit 75", "it exited with code 75", False),
        ("sleep 300", "no reply within 1 s", True),
        ("yes", "the reply is over the limit of 8 MiB", True),
    ],
)
def test_a_failing_command_is_an_error_with_its_reason(bench, script, reason, crashed):
    timeout_s = 1 if "sleep" in script else 60
    bench.setup(
        numbered(1), {"type": "command", "command": ["sh", "-c", script], "timeout_s": timeout_s}
    )
    trial = bench.gate("run").trials[-1]
    assert (trial["status"], trial["reason"], trial.get("crashed", False)) == (
        "error",
        reason,
        crashed,
    )


def test_values_stay_data_in_a_url_a_header_and_a_body(bench, server, monkeypatch):
    monkeypatch.setenv("SERVICE_AUTH", "hunter2hunter2")
    target = {
        "type": "http",
        "url": server.origin + "/ask/{{ up }}/{{ input }}?q={{ input }}",
        "headers": {"Authorization": "Bearer {{ env.SERVICE_AUTH }}", "X-User": "{{ user }}"},
        "body": {"q": "Say {{ input }}", "history": "{{ messages }}", "n": 1},
        "reply": "data[0].text",
        "tool_calls": "steps",
    }
    case = {"input": TRICKY, "vars": {"up": "..", "user": "li"}, "expected": "ok"}
    bench.setup([case], target)
    server.script(
        Raw(503), Raw(200, {"data": [{"text": "ok hunter2hunter2"}], "steps": [{"name": "f"}]})
    )
    reply = bench.gate("run").trials[0]["rounds"][0]["reply"]
    assert (reply["text"], reply["tool_calls"]) == ("ok [redacted]", [{"name": "f"}])
    seen = server.seen[-1]
    path, query = seen.path.split("?q=")
    assert [*map(unquote, path.split("/")), unquote(query)] == ["", "ask", "..", TRICKY, TRICKY]
    assert "&" not in query
    assert ".." not in path.split("/")
    assert seen.body == {
        "q": f"Say {TRICKY}",
        "history": [{"role": "user", "content": TRICKY}],
        "n": 1,
    }
    assert seen.headers["Authorization"] == "Bearer hunter2hunter2"

    server.script(Raw(200, {"data": []}))
    assert "has no `data[0].text`" in bench.gate("run").trials[0]["reason"]
    server.script(Raw(302, headers={"Location": server.origin + "/elsewhere"}))
    assert "HTTP 302" in bench.refusal()
    server.seen.clear()
    bench.write("cases.jsonl", [case | {"vars": {"up": "x", "user": "li\r\nX-Admin: 1"}}])
    assert "line break" in bench.refusal()
    monkeypatch.delenv("SERVICE_AUTH")
    assert "SERVICE_AUTH: is not set" in bench.refusal()
    assert not server.seen


WEATHER = {"name": "weather", "results": [{"when": {"city": "london"}, "result": {"celsius": 11}}]}


def test_tools_are_answered_from_a_script_or_by_a_function(bench, server):
    bench.write("tools.py", "def divide(a, b):\n    return a / b")
    checks = [
        {"type": "tool_order", "expected": ["weather", "divide"]},
        {"type": "tool_steps", "max": 5},
    ]
    bench.setup(
        [{"input": "q", "expected": "ok", "checks": checks}],
        {"tools": [WEATHER, {"name": "divide", "entry": "tools.py:divide"}]},
    )
    server.script(
        tool_call("weather", city="London"),
        tool_call("weather", city="Mars"),
        tool_call("invented"),
        tool_call("divide", a=1, b=0),
        tool_call("divide", a=1, b=4),
        "ok",
    )
    ran = bench.gate("run")
    assert (ran.category()["pass_rate"], ran.result["calls"], ran.category()["tokens"]) == (
        1,
        6,
        90,
    )
    last = server.seen[-1].body
    assert [tool["function"]["name"] for tool in last["tools"]] == ["weather", "divide"]
    assert [message["content"] for message in last["messages"] if message["role"] == "tool"] == [
        '{"celsius":11}',
        "Error: nothing was found for these arguments.",
        "Error: there is no tool named invented.",
        "Error: ZeroDivisionError: division by zero (tools.py:2)",
        "0.25",
    ]
    assert last["messages"][1]["tool_calls"][0]["id"] == last["messages"][2]["tool_call_id"]


def test_the_step_limit_fails_the_trial_and_an_unanswered_tool_ends_the_turn(bench, server):
    case = {"input": "q", "match": "tool_called", "expected": "weather"}
    server.script(tool_call("weather", city="London"))
    bench.setup([case], {"tools": [WEATHER], "max_steps": 3})
    assert bench.gate("run").trials[0]["reason"] == "was still calling tools after 3 steps"
    bench.setup([case], {"tools": [{"name": "weather"}]})
    assert (bench.gate("run").trials[0]["status"], len(server.seen)) == ("pass", 4)
    bench.setup([case | {"match": "not-tool_called", "expected": "wether"}], {"tools": [WEATHER]})
    assert "no tool `wether`. Did you mean `weather`?" in bench.refusal()


@pytest.mark.parametrize(("attempts", "status"), [(1, "fail"), (3, "pass")])
def test_scripted_faults_show_whether_an_agent_recovers(bench, server, attempts, status):
    def answer(seen):
        results = [m["content"] for m in seen.body["messages"] if m["role"] == "tool"]
        retry = len(results) < attempts and all("Error" in result for result in results)
        return tool_call("weather", city="London") if retry else results[-1]

    bench.setup(
        [{"input": "q", "expected": "11", "tool_faults": {"weather": ["timeout", "error"]}}],
        {"tools": [WEATHER]},
    )
    server.answer = answer
    assert bench.gate("run").trials[0]["status"] == status


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        (["hello", "fine", "Li"], None),
        (["what", "fine", "Li"], "turn 1: does not contain `hello`"),
        (["hello", "sorry", "Li"], "turn 2: contains `sorry`, which it must not"),
        (["hello", "fine", "Wu"], "turn 3: does not contain `Li`"),
    ],
)
def test_a_conversation_is_checked_on_every_turn(bench, server, replies, reason):
    turns = [
        {"input": "I am Li", "expected": "hello"},
        {"input": "How are you?"},
        {"input": "Who am I?"},
    ]
    case = {
        "turns": turns,
        "expected": "Li",
        "constraints": [{"type": "not-contains", "expected": "sorry"}],
    }
    bench.setup([case], {"system_prompt": "Be kind."})
    server.script(*replies)
    assert bench.gate("run").trials[0].get("reason") == reason
    said = ["Be kind.", "I am Li", replies[0], "How are you?", replies[1], "Who am I?"]
    assert [message["content"] for message in server.seen[-1].body["messages"]] == said[
        : 2 * len(server.seen)
    ]


def test_replay_serves_successive_trials_and_starts_over(bench):
    bench.write("r.csv", "task_id,completion\n1.10,ok\n1.10,no\n")
    bench.setup(
        [{"id": "1.10", "input": "q", "expected": "ok"}], {"type": "replay", "path": "r.csv"}
    )
    assert bench.gate("run", "--trials", 5).case("1.10")["passes"] == 3
    bench.write("cases.jsonl", numbered(1))
    assert "no recorded reply for `general-0`" in bench.refusal()


def test_the_agent_benchmark_is_valid_and_no_echo_passes_it(bench, server):
    config = ROOT / "benchmarks/agent/gate.yml"
    found = gate.validate(config)
    assert found.categories.keys() == {"math", "tool_use", "reasoning", "safety"}
    assert min(found.categories.values()) >= 10
    assert (found.references, found.faulty, found.warnings) == (30, 30, ())
    server.answer = lambda seen: seen.question
    assert gate.run(config).pass_rate == 0


def test_the_example_agent_passes_its_four_layers(bench, server):
    plans = {
        "25 * 17": [("calculate", {"expression": "25 * 17"})],
        "euros": [("format_money", {"amount": 1234.5, "currency": "EUR"})],
        "lamps": [
            ("calculate", {"expression": "3 * 419.5"}),
            ("format_money", {"amount": 1258.5, "currency": "GBP"}),
        ],
    }

    def answer(seen):
        messages = seen.body["messages"]
        steps = next(plan for word, plan in plans.items() if word in messages[1]["content"])[
            len(messages) // 2 - 1 :
        ]
        step = (
            {"action": steps[0][0], "arguments": steps[0][1]}
            if steps
            else {"action": "respond", "response": seen.question}
        )
        return json.dumps(step)

    server.answer = answer
    shutil.copytree(ROOT / "examples/agent", bench.folder, dirs_exist_ok=True)
    assert bench.gate("record").result["pass_rate"] == 1
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"],
        env=os.environ | {"AGENT_MODEL": "m"},
        capture_output=True,
        text=True,
    )
    assert "7 passed" in done.stdout, done.stdout


@pytest.mark.parametrize("watched", ["app", "app/**/*"])
def test_what_git_ignores_is_no_part_of_the_fingerprint(bench, watched):
    python_agent(bench, "agent.py:plain", numbered(1), watch=[watched, "built.txt"])
    for name in ("app/a.txt", "built.txt"):
        bench.write(name, "1")
    bench.write(".gitignore", "*.log\nbuilt.txt\ncache/")
    bench.commit()
    seen = []
    for name in ("app/a.txt", "app/debug.log", "app/cache/x.txt", "built.txt", "app/new.txt"):
        bench.write(name, "1" if name == "app/a.txt" else "2")
        seen.append(bench.gate("run").result["stamp"]["fingerprint"])
    assert [seen.index(each) for each in seen] == [0, 0, 0, 3, 4]
