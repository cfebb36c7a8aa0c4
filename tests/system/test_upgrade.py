"""The released commit is installed and used, and then today's code takes over its project."""

import os
import subprocess
import sys

import pytest

from harness.model_server import completion
from harness.workbench import MODEL, ROOT, failing, numbered

pytestmark = pytest.mark.system

RELEASED = "ed2afe3"
OWN_CHECKS = '''
import gate


class SignsOff(gate.Check):
    """The reply ends with a name."""

    name: str = "shop"

    def evaluate(self, exchange: gate.Exchange) -> gate.CheckResult:
        assert exchange.messages[0] == {"role": "system", "content": "Be brief."}
        assert exchange.messages[-1]["role"] == "user"
        assert (exchange.reply.tool_calls, exchange.reply.output_tokens) == ((), 5)
        return self.holds(exchange.text.endswith(self.name), "does not sign off")

    def flaw(self, messages):
        return None if messages[-1].get("content") else "there is no question"

    @property
    def claim(self):
        return f"ends with {self.name}"


class AsksTheJudge(gate.Check):
    needs_judge = True

    async def evaluate(self, exchange):
        reply = await exchange.judge([{"role": "user", "content": "Fine?"}], lambda reply: True)
        return gate.CheckResult("pass" if reply.text == "ok" else "fail", "it said no", 0.5)
'''
PROGRAM = """
import gate

found = gate.validate("gate.yml")
assert isinstance(found, gate.Validation)
print(found.categories, found.detectable_drops, found.check_trials, found.record_trials)
print(found.noise_measured, found.references, found.faulty, type(found.warnings))

ran = gate.run("gate.yml", out="one", categories=["own"], trials=2, cache=False, resume=False)
checked = gate.check("gate.yml", out="two", overrides={"threshold": "1%"}, base="main")
part = gate.check(cases=["math-1"], trials=2)
recorded = gate.record(overrides={"history": "other.json"}, accept="A start")
for result in (ran, checked, part, recorded):
    assert isinstance(result, gate.Result)
    print(result.ok, result.verdict, result.exit_code, result.mode, result.pass_rate)
    print(result.recorded, result.accepted, result.judge_calls > 0, result.having("regression"))
    print(result.edits.added, result.stamp.fingerprint, result.suite, result.cost_usd)
    for name, each in result.categories.items():
        print(name, each.status, each.total, each.pass_rate, each.baseline_pass_rate, each.change)
        print(each.errors, each.compared, type(each.drifted), each.trend)
        # These grow and shrink with the reruns, which a release may make fewer.
        print(type(each.tokens), type(each.margin))
        print([(finding.kind, finding.outcome, finding.text) for finding in each.findings])
    print([(c.id, c.passes / c.trials, c.change, c.worse and c.expected) for c in result.cases])
try:
    gate.check("absent.yml")
except gate.GateError as error:
    print(error.place, error.cause, error.remedy)
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The variables under which Python finds the released gate before today's."""
    if subprocess.run(["git", "-C", ROOT, "cat-file", "-e", RELEASED]).returncode:
        pytest.skip("this clone lacks the released commit")
    folder = tmp_path_factory.mktemp("released")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
    subprocess.run([*pip, f"git+file://{ROOT}@{RELEASED}"], check=True)
    return {"PYTHONPATH": str(folder)}


def python(*arguments, env):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def project(bench, server, released):
    """Recorded three times by the released gate, the second time with an accepted drop."""
    where = python("-c", "import gate; print(gate.__file__)", env=released)
    assert where.startswith(released["PYTHONPATH"])
    bench.write("own.py", OWN_CHECKS)
    checks = [{"type": "own.py:SignsOff", "name": "ok"}, {"type": "own.py:AsksTheJudge"}]
    own = {"id": "own", "category": "own", "input": "Bye", "checks": checks}
    cases = [*numbered(10, "math"), own]
    # The one default that these tests meet which has changed.
    bench.setup(cases, {"system_prompt": "Be brief."}, judge=MODEL, drift_blocks=True)
    python("-m", "gate", "record", env=released)
    server.answer = failing("math-0")
    python("-m", "gate", "record", "--accept", "It is hard", env=released)
    python("-m", "gate", "record", env=released)
    bench.commit()
    return bench


def test_its_history_passes_unchanged_and_still_catches_a_drop(project, server):
    for command in (["check"], ["check", "--base", "main"], ["record"], ["check"]):
        ran = project.gate(*command)
        assert (ran.verdict, ran.result["calls"]) == ("pass", 11)
        assert (ran.category("math")["baseline_pass_rate"], ran.category("own")["compared"]) == (
            0.9,
            1,
        )
    server.answer = failing("math-0", "math-1")
    assert project.gate("check").code == 1


def test_its_cached_replies_are_used_and_its_grades_are_not(project, server, released):
    flags = ["--cache", "--set", "skip_unchanged=true"]
    python("-m", "gate", "run", *flags, env=released)
    server.seen.clear()
    assert "start anew" in project.refusal("run", "--resume")
    assert project.gate("run", *flags).result["cached_trials"] == 11
    assert server.seen == []


def test_a_program_and_checks_written_for_it_see_the_same(project, server, released):
    server.answer = failing("math-0", "math-1")
    printed = []
    for env in (released, {}):
        printed.append(python("-c", PROGRAM, env=env))
        (project.folder / "other.json").unlink()
    assert "False regression 1 check" in printed[0]
    assert printed[1] == printed[0]


def test_an_unchanged_project_stays_green_where_a_better_grader_fails_a_case(
    hosted, bench, server, released
):
    call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    aside = completion("Have a coupon.", "tool_calls", tool_calls=[call])
    server.answer = lambda seen: "ok" if seen.body["messages"][-1]["role"] == "tool" else aside
    banned = [c | {"match": "not-contains", "expected": "coupon"} for c in numbered(2, "ban")]
    bench.setup([*numbered(2), *banned], {"tools": [{"name": "look", "result": "found"}]})
    python("-m", "gate", "record", env=released)
    assert bench.gate("check").verdict == "pass"
    push = hosted.push_to_main()
    assert bench.gate("check", "--base", "main").verdict == "pass"
    for job in (hosted.on_main("workflow_dispatch"), push):
        ran = hosted.run(job)
        assert (ran.verdict, ran.category("ban")["pass_rate"]) == ("pass", 0)
    assert ran.result["recorded"]
