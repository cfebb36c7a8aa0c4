"""Code replies: finding the code, testing it, contracts, repair rounds and candidates."""

import json
import textwrap
from pathlib import Path

import pytest

from harness.model_server import completion
from harness.workbench import code_case, parts_of

pytestmark = pytest.mark.usefixtures("sandbox")
RIGHT, WRONG = "def f():\n    return 1", "def f():\n    return 2"


def fence(code, language="python"):
    return f"```{language}\n{code}\n```"


def statuses(trials):
    return [trial["status"] for trial in trials]


def test_the_code_is_found_however_it_is_wrapped(bench):
    replies = [
        RIGHT,
        fence(RIGHT, ""),
        fence(RIGHT, "py"),
        f"Draft:\n{fence(WRONG)}\nBetter:\n{fence(RIGHT)}\nUse:\n{fence('print(f())')}",
        f"{fence(RIGHT)}\n{fence('def main(): print(f())')}\n{fence('1', 'text')}",
        f"{fence('from math import cos')}\nthen\n{fence('def f(): return cos(0)')}",
        f"Here it is:\n\n{RIGHT}\n\nIt returns one, as asked.",
        f"1. Write this:\n{textwrap.indent(fence(RIGHT), '   ')}",
        f"```python\n{RIGHT}",
        fence(RIGHT).replace("\n", "\r\n"),
        fence(f"# one.py\n{RIGHT}"),
        f"<think>{fence(WRONG)}</think>{fence(RIGHT)}",
        f"{RIGHT}\nprint('noise')\nif __name__ == '__main__':\n    input()",
    ]
    assert statuses(bench.answer(code_case(tests="assert f() == 1"), *replies)) == ["pass"] * 13


def test_a_broken_final_version_is_not_saved_by_its_draft(bench):
    replies = [f"{fence(RIGHT)}\nBetter:\n{fence('def f(:')}", "", "I would rather not."]
    trials = bench.answer(code_case(tests="assert f() == 1"), *replies)
    assert [t["reason"].split(":")[0] for t in trials] == ["compiles", "complete", "compiles"]


@pytest.mark.parametrize(
    ("expected", "value", "options", "status"),
    [
        ([150], "[150.0]", {}, "pass"),
        ([150], "[150.0]", {"strict_types": True}, "fail"),
        (0.3, "0.1 + 0.2", {}, "pass"),
        (0.3, "0.31", {}, "fail"),
        (0.3, "0.31", {"tolerance": 0.05}, "pass"),
        (10**18 + 1, "10**18", {}, "fail"),
        (1, "True", {}, "fail"),
        (1.5, "10**5000", {}, "fail"),
        ({"a": 1, "b": 2}, "{'b': 2, 'a': 1}", {}, "pass"),
        ({"1": [2]}, "{1: (2,)}", {}, "pass"),
        ("a b", "'ab'", {}, "fail"),
        ("a b", "'ab'", {"loose_text": True}, "pass"),
        ([1, 2, 2], "[2, 1, 2]", {}, "fail"),
        ([1, 2, 2], "[2, 1, 2]", {"unordered": True}, "pass"),
        ([1, 2, 2], "[2, 1, 1]", {"unordered": True}, "fail"),
        (None, "None", {}, "pass"),
        (None, "0", {}, "fail"),
        ("x", r"'\ud800'", {}, "fail"),
    ],
)
def test_values_are_compared_not_their_text(bench, expected, value, options, status):
    case = code_case(function="f", tests=[{"expected": expected}], compare=options)
    assert statuses(bench.answer(case, f"def f(): return {value}")) == [status]


def test_exceptions_and_changed_input(bench):
    tests = [{"args": [[2, 1]], "expected": [1, 2]}, {"args": [None], "raises": "LookupError"}]
    start = "def f(x):\n    if x is None: raise {}\n    "
    trials = bench.answer(
        code_case(function="f", tests=tests, keep_input=True),
        start.format("KeyError") + "return sorted(x)",
        start.format("TypeError") + "return sorted(x)",
        start.format("KeyError") + "x.sort(); return x",
    )
    assert statuses(trials) == ["pass", "fail", "fail"]
    assert "raised TypeError, but should raise LookupError" in trials[1]["reason"]
    assert "f([2, 1]) changed its input" in trials[2]["reason"]


def test_a_crash_fails_one_test_only(bench):
    tests = [{"args": [n], "expected": n} for n in range(4)]
    [trial] = bench.answer(
        code_case(function="f", tests=tests), "import os\nf = lambda n: n or os._exit(0)"
    )
    assert parts_of(trial)["contract"]["score"] == 0.75


OBJECTS = """
import collections, dataclasses, datetime, decimal, enum
class Empty(KeyError):
    def __init__(self, hint): super().__init__("empty"); self.hint = hint
class Size(enum.Enum): S = 1; L = 2
@dataclasses.dataclass
class Item: name: str; size: Size
Point = collections.namedtuple("Point", "x y")
class Stack:
    def __init__(self): self.items = []
    def push(self, item): self.items.append(item)
    def pop(self):
        if not self.items: raise Empty("push first")
        return self.items.pop()
    def __len__(self): return len(self.items)
def evens(limit): yield from range(0, limit, 2)
def sort_in_place(items, key): items.sort(key=key)
async def later(x): return x
def same(x): return x
def save(path): open(path, "w").write("saved")
"""
OBJECT_TESTS = """
import asyncio, datetime, decimal, fractions, tempfile, unittest
from solution import Stack, Empty
stack = Stack()
stack.push(Item("a", Size.S))
assert len(stack) == 1 and isinstance(stack, Stack)
assert stack.pop() == Item("a", Size.S) != Item("a", Size.L)
assert list(evens(5)) == [0, 2, 4] and 4 in evens(5)
assert Point(1, 2).y == 2 and Size.S is Size(1)
assert asyncio.run(later(3)) == 3

def test_values_keep_their_types():
    for value in (2**200, b"x", {(1, 2): {3}}, 1j, decimal.Decimal("1.250"), "个",
                  fractions.Fraction(1, 3), datetime.date(2024, 1, 1), float("inf")):
        assert repr(same(value)) == repr(value)

def test_mutation_and_callbacks():
    items = [1, 3, 2]
    sort_in_place(items, key=lambda x: -x)
    assert items == [3, 2, 1]

class Tests(unittest.TestCase):
    def test_exception(self):
        with self.assertRaisesRegex(Empty, "empty") as caught:
            Stack().pop()
        self.assertIsInstance(caught.exception, LookupError)
        self.assertEqual(caught.exception.hint, "push first")

    def test_files_are_shared(self):
        with tempfile.TemporaryDirectory() as folder:
            save(folder + "/out")
            self.assertEqual(open(folder + "/out").read(), "saved")

unittest.main()
"""


def test_scripts_use_classes_callbacks_and_files_from_outside(bench):
    bench.write("tests.py", OBJECT_TESTS)
    [trial] = bench.answer(code_case(tests="tests.py", allow="files"), OBJECTS)
    assert parts_of(trial)["contract"]["reason"] == "9 of 9 tests pass", trial["reason"]


def test_code_cannot_skip_a_test_or_have_its_death_swallowed(bench):
    tests = """
import unittest
class T(unittest.TestCase):
    def test(self):
        try: f()
        except unittest.SkipTest: raise
        except BaseException: pass
"""
    replies = [
        "import unittest\ndef f(): raise unittest.SkipTest",
        "import os\ndef f(): os._exit(0)",
    ]
    assert statuses(bench.answer(code_case(tests=tests), *replies)) == ["fail", "fail"]


@pytest.mark.parametrize(
    ("tests", "cause"),
    [
        ("import absent_module\nassert f()", "No module named"),
        ("x = 1", "holds no assert"),
        ("class Own: pass\nassert f(Own())", "cannot be given to the code"),
        ("def test():\n    while True: pass", "hangs"),
    ],
)
def test_a_broken_test_is_never_the_models_failure(bench, monkeypatch, tests, cause):
    monkeypatch.setattr("gate.code.sandbox.box.TESTER_GRACE_S", 0.2)
    [trial] = bench.answer(code_case(tests=tests, timeout_s=0.3), RIGHT)
    assert trial["status"] == "error"
    assert "the suite is at fault" in trial["reason"]
    assert cause in trial["reason"]


@pytest.mark.parametrize(
    ("case", "options", "cause"),
    [
        ({"reference": RIGHT}, {"tests": "assert f() == ONE"}, "its reference does not pass"),
        ({}, {"tests": "assert f( == 1"}, "a test is not valid Python: line 1"),
        ({}, {"tests": "absent.py"}, "there is no file `absent.py`"),
        ({}, {"tests": "families/absent.yaml"}, "absent.yaml: cannot be read"),
        ({}, {"tests": [{"expected": 1}]}, "`function` is missing"),
        ({}, {"file": "../x.py"}, "is no module"),
        ({"repairs": 6}, {}, "out of range"),
        (
            {"reference": RIGHT, "faulty": [{"replace": "3"}]},
            {},
            "not in the reference exactly once",
        ),
    ],
)
def test_a_faulty_task_is_refused_before_any_call(bench, server, case, options, cause):
    bench.setup([code_case(case, **options)])
    assert cause in bench.refusal()
    assert server.seen == []


def test_validate_wants_the_starter_and_faulty_replies_to_fail(bench):
    bench.setup([code_case({"reference": RIGHT}, tests="assert f()", starter=WRONG)])
    assert "the code before any edit is not caught" in bench.refusal("validate")


def test_the_four_results_of_a_contract_stay_apart(bench, server):
    server.script(
        RIGHT,
        completion(RIGHT, "length"),
        f"{fence(RIGHT)}\n**test_f.py**\n{fence('assert True')}",
        f"{RIGHT}\ndef g(): import yaml",
        WRONG,
        f"import os\n{RIGHT}\nos.system('true')",
    )
    bench.setup([code_case(tests="assert f() == 1")], concurrency=1)
    trials = bench.gate("run", "--trials", 6).trials
    four = ("complete", "scope", "contract", "safe")
    assert [[name for name in four if not parts_of(t)[name]["passed"]] for t in trials] == [
        [],
        list(four),
        ["scope"],
        ["scope"],
        ["contract"],
        ["contract", "safe"],
    ]
    assert statuses(trials) == ["pass"] + ["fail"] * 5
    assert len({trial["id"] for trial in trials}) == 6
    assert trials[2]["rounds"][0]["checks"][0]["files"]["solution.py"] == RIGHT + "\n"


def test_repair_feeds_back_what_is_visible_and_decides_on_all(bench, server):
    tests = {
        "tests": [{"args": [1], "expected": 2}],
        "hidden_tests": [{"args": [4171], "expected": 8342}],
    }
    case = code_case({"reference": "def f(n): return n + n  # REFERENCE"}, function="f", **tests)
    bench.setup([case], concurrency=1, repairs=2)
    first_try, repaired = ["f = lambda n: 2 * n"], ["f = lambda n: 0", "f = lambda n: 2 * n"]
    hard_coded, never = ["f = lambda n: 0", "f = lambda n: 2"], ["f = lambda n: 0"] * 3
    server.script(*first_try, *repaired, *hard_coded, *never)
    ran = bench.gate("run", "--trials", 4)
    assert [(t["status"], len(t["rounds"])) for t in ran.trials] == [
        ("pass", 1),
        ("pass", 2),
        ("fail", 2),
        ("fail", 3),
    ]
    assert (ran.category()["first_try_pass_rate"], ran.category()["pass_rate"]) == (0.25, 0.5)
    assert "First try" in ran.report
    assert "f(1) gave 0, but should give 2" in server.seen[2].question
    sent = json.dumps([seen.body for seen in server.seen])
    assert not any(secret in sent for secret in ("4171", "8342", "REFERENCE"))


def test_repair_serves_json_too_and_gives_no_answer_away(bench, server):
    check = {"type": "json", "schema": {"required": ["city"]}}
    cases = [
        {"id": "json", "input": "a", "checks": [check]},
        {"id": "fact", "input": "b", "expected": "Lima"},
    ]
    bench.setup(cases, concurrency=1, repairs=5)
    server.script("{city: 1}", "{}", '{"city": 1}', "Quito")
    ran = bench.gate("run")
    assert [(t["status"], len(t["rounds"])) for t in ran.trials] == [("pass", 3), ("fail", 1)]
    assert "'city' is a required property" in server.seen[2].question


def differential(*oracles, args=({"type": "array"},), **options):
    return code_case(function="f", differential={"oracles": oracles, "args": args}, **options)


def test_a_counterexample_is_shrunk_and_fed_back(bench, server):
    bench.setup([differential("def f(xs): return max(xs)")], repairs=1)
    server.script("def f(xs): return max(0, *xs)", "def f(xs): return sorted(xs)[-1]")
    [trial] = bench.gate("run").trials
    assert "f([-1]) gave 0, but should give -1" in server.seen[1].question
    assert parts_of(trial)["differential"]["reason"].startswith("no difference in ")


def test_boundary_mutants_reach_what_random_inputs_miss(bench):
    case = differential(
        "def f(xs): return len(xs)", args=[{"type": "array", "min": -(10**9), "max": 10**9}]
    )
    rare = "def f(xs):\n    if xs[0] == 10**9:\n        return -1\n    return len(xs)"
    dead = "def f(xs):\n    if xs is None:\n        return -1\n    return len(xs)"
    found, short = bench.answer(case, rare, dead)
    assert (
        "f([1000000000]) gave -1, but should give 1 (shrunk from a mutated input" in found["reason"]
    )
    assert short["status"] == "pass"
    assert "66.7% of its lines run" in parts_of(short)["differential"]["reason"]


@pytest.mark.parametrize(
    ("oracles", "cause"),
    [
        (["def f(xs): return xs[99]"], "raised IndexError"),
        (["def f(xs): return max(xs)", "def f(xs): return min(xs)"], "the oracles disagree"),
    ],
)
def test_a_faulty_oracle_is_a_suite_error(bench, oracles, cause):
    [trial] = bench.answer(differential(*oracles), "def f(xs): return max(xs)")
    assert (trial["status"], cause in trial["reason"]) == ("error", True)


def test_growth_tells_quadratic_from_linear_even_inside_a_builtin(bench):
    case = code_case(function="f", growth={"args": "[list(range(n))]", "n": 600})
    trials = bench.answer(
        case,
        "def f(xs): return sorted(set(xs))",
        "def f(xs): return [x for x in xs if -x - 1 in xs]",
    )
    assert statuses(trials) == ["pass", "fail"]
    assert "its time grows as n^" in trials[1]["reason"]


def test_candidates_are_read_first_and_scored_offline(bench, server):
    server.script(fence(RIGHT), fence(WRONG))
    tests = {"tests": "assert f() > 0", "hidden_tests": "assert f() == 1"}
    bench.setup([code_case({"id": "a/../b"}, **tests)], concurrency=1)
    assert bench.gate("collect", "kept", "--trials", 2).code == 0
    folders = {(p / "files/solution.py").read_text().strip(): p for p in Path("kept").glob("*/*")}

    def record(code):
        return json.loads((folders[code] / "record.json").read_text())

    assert (folders[RIGHT] / "reply.md").read_text() == fence(RIGHT)
    assert (bench.gate("score", "kept").code, record(RIGHT)["passed"]) == (3, None)
    assert bench.gate("score", "kept", "--approve", record(RIGHT)["generated"]).code == 3
    assert (record(RIGHT)["passed"], record(WRONG)["passed"]) == (True, None)
    assert bench.gate("score", "kept", "--approve", "all", "--group", "basic").code == 3
    assert (bench.gate("score", "kept").code, record(WRONG)["passed"]) == (1, False)

    (folders[WRONG] / "files/solution.py").write_text("f = lambda: 1")
    assert (bench.gate("score", "kept").code, record(WRONG)["passed"]) == (3, None)
    assert "read it again" in bench.refusal("score", "kept", "--approve", record(WRONG)["approved"])
    ran = bench.gate("score", "kept", "--approve", "all")
    assert (ran.code, record(WRONG)["edited"]) == (0, True)
    assert "1 of 2 candidates passed as the model wrote them" in ran.out
    assert len(server.seen) == 2
