"""Real pytest, on the example's evals and on tests of every awkward kind."""

import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml

from harness.model_server import error
from harness.workbench import ROOT, git

FLAKY = "How fast is shipping?"
WINDOW = "evals/test_shop.py::test_return_window"


@pytest.fixture(autouse=True)
def plain_pytest(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for name in [name for name in os.environ if name.startswith("PYTEST_XDIST")]:
        monkeypatch.delenv(name)


@pytest.fixture
def shop(bench, server):
    asked = Counter()

    def answer(seen):
        asked[seen.question] += 1
        return "Soon." if seen.question == FLAKY and asked[FLAKY] % 3 == 0 else seen.system

    server.answer = answer
    shutil.copytree(ROOT / "examples/pytest", bench.folder, dirs_exist_ok=True)
    bench.write(".gitignore", "__pycache__\n")
    assert bench.gate("record").code == 0
    bench.commit()
    return bench


def edit(bench, name, old, new):
    text = (bench.folder / name).read_text()
    assert old in text
    bench.write(name, text.replace(old, new))


def use(bench, source, *flags):
    bench.write("test_a.py", f"import os, pytest\n{source}")
    bench.write("gate.yml", {"tests": {"command": ["pytest", "--junitxml={report}", *flags]}})


def outcomes(ran):
    return {c["id"].partition("::")[2]: (c["passes"], c["trials"]) for c in ran.result["cases"]}


def test_a_flaky_suite_passes_and_a_harmful_edit_is_blocked_and_explained(shop, server):
    assert [shop.gate("check", "--base", "main").code for _ in range(3)] == [0, 0, 0]
    assert (sorted(shop.read().result["categories"]), [*shop.read().result["metrics"]]) == (
        ["evals/test_shop.py", "style"],
        ["brevity"],
    )
    edit(shop, "prompt.md", "within 45 days", "for a while")
    edit(shop, "prompt.md", "one or two", "a few")
    server.seen.clear()
    ran = shop.gate("explain", "--base", "main")
    assert (ran.verdict, "the reply lacks the 45 days" in ran.report) == ("regression", True)
    # Each awkward id was rerun by name, and the other category never.
    assert "whole command" not in ran.report
    assert all(c["trials"] > 1 for c in ran.result["cases"] if c["id"].startswith(WINDOW))
    assert ran.case("evals/test_shop.py::test_greeting")["trials"] == 1
    git(shop.folder, "apply", ".gate/last/fix.patch")
    assert all(each in Path("prompt.md").read_text() for each in ("45 days", "a few"))


def test_no_patch_is_tried_for_a_command_that_comes_from_a_flag(bench):
    passing = '<testsuite><testcase classname="a" name="b">%s</testcase></testsuite>'
    bench.write("good.xml", passing % "")
    bench.write("bad.xml", passing % '<failure message="wrong"/>')
    bench.write("gate.yml", {"tests": {"command": "cp good.xml {report}"}})
    assert bench.gate("record").code == 0
    bench.commit()
    ran = bench.gate("explain", "--base", "main", "--set", "tests.command=cp bad.xml {report}")
    assert "comes from `--set tests.command`" in ran.result["explanation"]["no_fix"]
    assert ("tests.command" in ran.report, "target.command" in ran.report) == (True, False)


@pytest.mark.parametrize("flags", [["--base", "main"], []])
def test_after_an_edit_to_the_command_every_rerun_is_of_that_command(bench, flags):
    """The old `rerun` would run the old model, and so wash the drop out."""
    source = "import os\ndef test_a(): assert 'MODEL' not in os.environ\ndef test_b(): pass\n"
    bench.write("test_a.py", source)
    tests = {"command": "pytest --junitxml={report}", "rerun": "pytest --junitxml={report} {ids}"}
    bench.write("gate.yml", {"tests": tests})
    bench.gate("record")
    bench.commit()
    bench.write("gate.yml", {"tests": tests | {"command": f"env MODEL=bad {tests['command']}"}})
    ran = bench.gate("check", *flags)
    assert (ran.code, outcomes(ran)["test_a"][0]) == (1, 0)


def test_a_drop_can_be_accepted_and_an_outage_is_neither_pass_nor_regression(shop, server):
    edit(shop, "prompt.md", "within 45 days", "for a while")
    assert shop.gate("record", "--accept", "no fixed window").code == 0
    assert shop.gate("check", "--base", "main").code == 0
    server.answer = lambda seen: error(503) if "return" in seen.question else seen.system
    ran = shop.gate("check", "--base", "main")
    assert (ran.code, ran.verdict) == (3, "inconclusive")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("evals/test_shop.py", "def test_greeting", "@pytest.mark.skip\ndef test_greeting"),
        ("evals/test_shop.py", "def test_facts", "def facts"),
        ("evals/test_shop.py", "import pytest", "import pytest, gone"),
        ("evals/test_shop.py", "    words = ", "    pytest.exit('bye', 0)\n    words = "),
        ("pytest.ini", "[pytest]", "[pytest]\naddopts = -k 'not facts'"),
    ],
)
def test_tests_that_did_not_run_are_never_a_pass(shop, name, old, new):
    edit(shop, name, old, new)
    assert shop.gate("check", "--base", "main").code in (1, 3)


def test_a_new_failing_test_blocks_nothing_and_a_loosened_one_is_told_of(shop):
    edit(
        shop, "evals/test_shop.py", "def test_greeting", "def test_new(): 1 / 0\ndef test_greeting"
    )
    assert shop.gate("check", "--base", "main").code == 0
    edit(shop, "evals/test_shop.py", '"45" in reply', '"45" in reply or True')
    assert "edits the tests themselves" in shop.gate("check", "--base", "main").report


def test_a_test_that_a_plugin_repeats_counts_by_its_first_try(bench):
    source = "tries = []\ndef test_late():\n    tries.append(1)\n    assert len(tries) > 1\n"
    source += "def test_never(): assert False\ndef test_fine(): pass\n"
    use(bench, source, "-p", "pytest_rerunfailures", "--reruns=2")
    expected = {"test_late": (0, 1), "test_never": (0, 1), "test_fine": (1, 1)}
    assert outcomes(bench.gate("run")) == expected


def test_parallel_workers_and_equal_parameters_give_each_test_one_trial(bench):
    source = "@pytest.mark.parametrize('n', ['a b', 'a b', 'x::y', '[é]'])\ndef test_p(n): pass\n"
    use(bench, source)
    alone = outcomes(bench.gate("run"))
    use(bench, source, "-p", "xdist.plugin", "-n2")
    assert outcomes(bench.gate("run")) == alone
    assert [*alone.values()] == [(1, 1)] * 4


def test_a_failure_in_teardown_is_the_same_trial(bench):
    fixture = "@pytest.fixture\ndef f():\n    yield\n    1 / 0\n"
    use(bench, f"{fixture}def test_both(f): assert False\ndef test_fine(): pass\n")
    assert outcomes(bench.gate("run")) == {"test_both": (0, 1), "test_fine": (1, 1)}


def test_the_action_comments_with_the_tests_own_message(hosted, shop, github):
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    edit(shop, "prompt.md", "within 45 days", "for a while")
    assert hosted.run(hosted.pull_request(1)).code == 1
    assert "the reply lacks the 45 days" in github.comments[0]["body"]


@pytest.mark.parametrize(
    ("name", "command", "installed"),
    [
        ("evals/test_bot.py", "pytest evals --junitxml={report}", "pip install pytest"),
        ("promptfooconfig.yaml", "promptfoo eval -c promptfooconfig.yaml -o {report}", "promptfoo"),
    ],
)
def test_init_offers_the_evals_that_are_there(bench, name, command, installed):
    bench.write(name, "")
    bench.write("tests/test_unit.py", "")
    assert "gates those as they are" in bench.gate("init", "--action", "acme/gate@v1").out
    assert yaml.safe_load(Path("gate.yml").read_text())["tests"]["command"] == command
    workflow = Path(".github/workflows/gate.yml").read_text()
    assert installed in workflow and "run: exec gate action" in workflow
    assert "@@" not in workflow and not Path("benchmarks").exists()
