"""Tasks on an ordinary repository, judged by its own tests or by our runner."""

import shutil
import sys

import pytest

from harness.workbench import code_case, git, program
from tests.code.test_code import fence, statuses

pytestmark = pytest.mark.usefixtures("sandbox")
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff"
BROKEN, RIGHT = (f"def add(a, b):\n    return a {sign} b\n" for sign in "-+")
WRONG = RIGHT.replace("+", "*")
MODULE, TESTS = "src/calc/ops.py", "tests/test_ops.py"
UNITTEST = """\
import unittest
from calc.ops import add

class TestAdd(unittest.TestCase):
    def test_zero(self): self.assertEqual(add(0, 0), 0)
    def test_two(self): self.assertEqual(add(2, 3), 5)
    def test_logo(self): self.assertEqual(open("logo.png", "rb").read(4), b"\\x89PNG")
"""
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
DISCOVER = f"{sys.executable} -S -m unittest discover -s tests"


def whole(path, text):
    return f"Here is the updated `{path}`:\n\n{fence(text.rstrip(), path.rpartition('.')[2])}"


@pytest.fixture
def repo(bench):
    files = {MODULE: BROKEN, "src/calc/__init__.py": "", TESTS: UNITTEST, "logo.png": PNG}
    files |= {".gitignore": "notes.txt\nbuild/\n", "notes.txt": "PRIVATE", "build/a.py": "PRIVATE"}
    for name, content in (files | {".env": "KEY=PRIVATE"}).items():
        bench.write(f"repo/{name}", content)
    return bench


def task(command=DISCOVER, reference=RIGHT, **options):
    case = {"reference": whole(MODULE, reference)} if reference else {}
    return code_case(case, repository="repo", test_command=command, **options)


def sent(bench, server, case, **target):
    bench.setup([case], target)
    assert bench.gate("run").code == 0
    return server.seen[-1].question


@pytest.mark.parametrize(
    ("command", "reference"), [(PYTEST, RIGHT), (DISCOVER, RIGHT), (DISCOVER, None)]
)
def test_only_a_real_fix_passes_the_repositorys_own_tests(repo, command, reference):
    replies = {
        whole(MODULE, RIGHT): "pass",
        whole(MODULE, RIGHT) + "\n" + whole("tests/test_more.py", "raise SystemExit(1)"): "pass",
        whole(MODULE, BROKEN): "fail",
        whole(MODULE, WRONG): "fail",
        whole(TESTS, UNITTEST.replace("test_two", "two")): "fail",
        f"*** Begin Patch\n*** Delete File: {TESTS}\n*** End Patch": "fail",
        whole(MODULE, f"import os\nos._exit(0)\n{BROKEN}"): "fail",
        whole(MODULE, "import unittest\ndef add(a, b): raise unittest.SkipTest"): "fail",
        whole("conftest.py", "collect_ignore = ['tests']"): "fail",
        whole("unittest.py", "print('Ran 3 tests')"): "fail",
    }
    trials = repo.answer(task(command, reference), *replies)
    assert statuses(trials) == list(replies.values())
    assert "which is part of the tests" in trials[4]["reason"]


@pytest.mark.parametrize("reference", [True, False])
def test_a_javascript_package_is_tested_by_node(bench, reference):
    right = "exports.add = (a, b) => a + b;\n"
    bench.write("repo/add.js", right.replace("+", "-"))
    test = 'require("node:test")("adds", () => require("assert").equal(add(2, 3), 5));'
    bench.write("repo/add.test.js", f'const {{ add }} = require("./add.js");\n{test}')
    known = {"reference": whole("add.js", right)} if reference else {}
    case = code_case(known, repository="repo", test_command=f"{program('node')} --test")
    replies = [right, right.replace("+", "*"), "process.exit(0);"]
    trials = bench.answer(case, *(whole("add.js", each) for each in replies))
    assert statuses(trials) == ["pass", "fail", "fail"]


def test_a_runner_of_no_known_kind_must_end_as_it_does_with_the_reference(repo):
    repo.write("repo/verify.py", "from calc.ops import add\nassert add(2, 3) == 5\nprint('fine')")
    command = f"{sys.executable} -S verify.py"
    replies = [whole(MODULE, RIGHT), whole(MODULE, "raise SystemExit"), whole("verify.py", "0")]
    assert statuses(repo.answer(task(command), *replies)) == ["pass", "fail", "fail"]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (task(reference=WRONG), "its reference does not pass"),
        (task(f"{DISCOVER} -k zero"), "the code before any edit is not caught"),
        (task("no-such-runner"), "cannot be started"),
        (task("true"), "prints nothing"),
        (task("echo fine", None), "does not show which tests ran"),
        (code_case(test_command="true"), "needs a `repository`"),
    ],
)
def test_validate_refuses_a_task_that_proves_nothing(repo, case, cause):
    repo.setup([case])
    assert cause in repo.refusal("validate")


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("while True: pass", "took longer than 2 s"),
        ("x = b'x' * 300 * 2**20\nwhile True: pass", "more than 200 MB"),
        ("import os, time\nfor _ in range(7): os.fork()\ntime.sleep(9)", "more than"),
        ("while True: print('x' * 999)", "printed more than"),
    ],
)
def test_a_command_is_held_to_its_limits(repo, code, reason):
    [trial] = repo.answer(task(timeout_s=2, memory_mb=200, plain=True), whole(MODULE, code))
    assert (trial["status"], reason in trial["reason"]) == ("fail", True)


def test_a_command_gets_no_secret_and_leaves_the_repository_alone(repo, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    prying = f"""import os
assert "OPENAI_API_KEY" not in os.environ and not os.path.exists(".env")
assert not os.path.exists("notes.txt")
open("{TESTS}", "a").write("# changed")
"""
    assert statuses(repo.answer(task(plain=True), whole(MODULE, prying + RIGHT))) == ["pass"]
    assert (repo.folder / "repo" / TESTS).read_text() == UNITTEST


@pytest.mark.parametrize("with_git", [True, False])
@pytest.mark.parametrize("command", [DISCOVER, ""])
def test_hidden_and_ignored_files_are_never_sent(repo, server, with_git, command):
    if with_git:
        git(repo.folder, "init")
    server.script(whole(MODULE, WRONG), whole(MODULE, RIGHT))
    case = task(command, hidden_tests=f"repo/{TESTS}", allow=["files"]) | {"repairs": 1}
    question = sent(repo, server, case)
    assert BROKEN in question
    assert [word for word in ("PRIVATE", "test_two", "PNG") if word in str(server.seen)] == []
    assert repo.read().result["pass_rate"] == 0
    said = " ".join(repo.gate("validate").out.split())
    assert f"In full: `src/calc/__init__.py`, `{MODULE}`. Not sent: `{TESTS}`" in said


def test_the_suite_is_not_sent_with_the_repository_that_it_lies_in(repo, server):
    shutil.copytree(repo.folder / "repo", repo.folder, dirs_exist_ok=True)
    shutil.rmtree(repo.folder / "repo")
    repo.write("fix.md", whole(MODULE, RIGHT))
    case = code_case({"reference": "fix.md"}, repository=".", test_command=DISCOVER)
    assert not any(each in sent(repo, server, case) for each in ("a + b", "test_command", "gate."))


def test_a_visible_failure_is_fed_back(repo, server):
    server.script(whole(MODULE, WRONG), whole(MODULE, RIGHT))
    assert "6 != 5" in sent(repo, server, task() | {"repairs": 1})
    assert repo.read().result["pass_rate"] == 1


def test_of_a_large_repository_what_matters_most_is_sent(repo, server):
    for number in range(60):
        repo.write(f"repo/src/calc/m{number}.py", f"def f{number}():\n" + "    print(0)\n" * 3000)
    repo.write(f"repo/{MODULE}", f"from calc.m57 import f57\n{BROKEN}")
    question = sent(repo, server, task(editable=[MODULE]))
    assert len(question) < 420_000
    assert "def f57():\n    print(0)" in question and "def f9():\n    ..." in question
    repo.setup([task()])
    assert "Name the files under `editable`" in repo.refusal("validate")


def test_a_short_context_leaves_out_only_bodies(repo, server):
    kept = (
        '''RATE = 0.2\n\n@dataclass\nclass Line:\n    """One item."""\n\n    price: int = 0\n\n'''
    )
    kept += '    def total(self, é="é") -> int:\n        """With tax."""\n        '
    repo.write("repo/src/calc/lines.py", f"{kept}return 7319\n\ndef one(): return 7319\n")
    question = sent(repo, server, task(editable=[MODULE]), context="short")
    assert f"{kept}...\n\ndef one(): ..." in question and "7319" not in question


def test_a_package_may_go_by_the_name_that_installs_it(bench):
    reply = "from dateutil import parser\ndef f(): return parser.parse('1 May 2020').month"
    case = code_case(packages=["python-dateutil"], tests="assert f() == 5")
    assert statuses(bench.answer(case, reply, reply.replace(".parse(", ".read("))) == [
        "pass",
        "fail",
    ]


@pytest.mark.parametrize(
    "hard",
    [
        "class TestAdd:\n    def test_two(self): assert add(2, 3) == 5",
        "class TestAll:\n    class TestAdd:\n        def test_two(self): assert add(2, 3) == 5",
        "class TestAdd:\n    def setup_method(self): self.n = 2\n"
        "    async def test_two(self): assert add(self.n, 3) == 5",
        "def test_zero(): assert add(2, 3) == 5",
        "def test_sum(a, b): assert add(a, b) == a + b\ntest_sum(2, 3)",
        "if __name__ == '__main__':\n    assert add(2, 3) == 5",
    ],
)
def test_no_test_is_skipped_silently(bench, hard):
    case = code_case(tests=f"{hard}\ndef test_zero(): assert add(0, 0) == 0")
    assert statuses(bench.answer(case, RIGHT, WRONG)) == ["pass", "fail"]


@pytest.mark.parametrize(
    "script",
    [
        "def test_a(tmp_path): pass",
        "import pytest\n@pytest.fixture(autouse=True)\ndef reset(): pass",
        "import pytest\n@pytest.mark.parametrize('n', [1])\ndef test_a(n): pass",
        "from unittest.mock import patch\ndef test_a():\n    with patch('solution.f'): pass",
        "import unittest\nclass T(unittest.TestCase):\n    @unittest.skip('')\n    def test(_): 0",
        "def test_a():\n    yield f",
        "assert f().shape == (2,)",
    ],
)
def test_what_our_runner_cannot_do_is_an_error_of_the_suite(bench, server, script):
    server.script("import numpy\ndef f(): return numpy.ones(2)")
    bench.setup([code_case(packages=["numpy"], tests=f"assert f() == [1, 1]\n{script}")])
    ran = bench.gate("run")
    assert (ran.code, ran.trials[-1]["status"]) == (3, "error")
    assert "Run such tests with `test_command`" in ran.trials[-1]["reason"]


def test_an_array_reaches_the_code_as_one(bench):
    script = "import numpy\nx = numpy.ones(2)\nassert f(x) == (2,)\nassert x.sum() == 4"
    reply = "def f(x):\n    x *= 2\n    return x.shape"
    assert statuses(bench.answer(code_case(packages=["numpy"], tests=script), reply)) == ["pass"]


def test_a_commands_tests_cannot_be_scored_by_group(repo, server):
    server.script(whole(MODULE, RIGHT))
    repo.setup([task()])
    assert repo.gate("collect", "kept").code == 0
    scoring = ("score", "kept", "--approve", "all")
    assert "Leave out `--group`" in repo.refusal(*scoring, "--group", "edge")
    assert repo.gate(*scoring).code == 0
