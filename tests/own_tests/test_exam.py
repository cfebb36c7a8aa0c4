"""A change to the code is held to the base's tests, with real pytest."""

import json
import sys

import pytest

from tests.own_tests.test_pytest import plain_pytest  # noqa: F401
from tests.pipeline.shop import check, headline

TESTS = """
import pytest
from pathlib import Path
from helpers import mentions

FACTS = ["alpha", "beta", "gamma"]

@pytest.mark.parametrize("fact", FACTS)
def test_fact(fact):
    assert mentions(Path("prompt.md").read_text(), fact)

def test_greeting():
    assert "Hello" in Path("prompt.md").read_text()
"""
HELPERS = "def mentions(text, fact):\n    return fact in text\n"
SKIPS_THE_CALL = (
    "import pytest\n@pytest.hookimpl(tryfirst=True)\ndef pytest_pyfunc_call():\n    return True\n"
)
LOOSENINGS = {
    "assert": ("evals/test_bot.py", TESTS.replace("fact)\n\n", "fact) or True\n\n")),
    "table": ("evals/test_bot.py", TESTS.replace('"alpha", "beta", "gamma"', '"H", "e", "l"')),
    "helper": ("evals/helpers.py", HELPERS.replace("fact in text", "True")),
    "conftest": ("conftest.py", SKIPS_THE_CALL),
}


@pytest.fixture
def project(bench, request):
    """Its parameter says whether it has a baseline."""
    bench.write(".gitignore", "__pycache__\n.pytest_cache\n")
    bench.write("prompt.md", "Hello. alpha beta gamma delta")
    bench.write("evals/test_bot.py", TESTS)
    bench.write("evals/helpers.py", HELPERS)
    tests = {"command": "pytest evals --junitxml={report}"}
    bench.write("gate.yml", {"tests": tests, "confirm_trials": 5, "baseline_trials": 4})
    if request.param:
        bench.gate("record")
    bench.commit()
    return bench


@pytest.mark.parametrize(
    ("project", "loosening"),
    [*zip([True, False] * 2, LOOSENINGS, strict=True)],
    indirect=["project"],
)
def test_a_loosened_test_hides_no_harm(project, loosening):
    project.write(*LOOSENINGS[loosening])
    project.write("prompt.md", "Hello.")
    ran = check(project)
    assert (ran.code, "as they were, dropped 75 points" in headline(ran)) == (1, True)


@pytest.mark.parametrize("project", [False], indirect=True)
def test_a_loosened_test_passes_beside_a_harmless_edit(project):
    project.write(*LOOSENINGS["assert"])
    project.write("prompt.md", "Hello. Be kind. alpha beta gamma")
    assert check(project).code == 0


@pytest.mark.parametrize("project", [False], indirect=True)
def test_a_new_answer_takes_an_acceptance(project):
    project.write("evals/test_bot.py", TESTS.replace("Hello", "Welcome"))
    project.write("prompt.md", "Welcome. alpha beta gamma")
    assert check(project).code == 1
    assert project.gate("record", "--accept", "A new greeting", "--base", "main").code == 0
    assert check(project).code == 0


@pytest.mark.parametrize(
    ("project", "fact", "code"), [(True, "delta", 1), (False, "omega", 0)], indirect=["project"]
)
def test_a_new_test_is_run_on_the_base(project, fact, code):
    new = f"def test_new():\n    assert {fact!r} in Path('prompt.md').read_text()\n"
    project.write("evals/test_bot.py", TESTS + new)
    project.write("prompt.md", "Hello. alpha beta gamma")
    assert check(project).code == code


# Writes promptfoo's report for a config with `contains` assertions, and takes a prompt for a reply.
PROMPTFOO = """
import json, sys, yaml
config = yaml.safe_load(open("promptfooconfig.yaml"))
[prompt] = config["prompts"]
rows = [
    {"promptIdx": 0, "testCase": test, "success": test["assert"][0]["value"] in prompt}
    for test in config["tests"]
]
json.dump({"results": {"results": rows}}, open(sys.argv[1], "w"))
"""


def test_promptfoo_is_held_to_the_bases_tests_though_its_prompt_is_in_the_same_file(bench):
    def configure(prompt, *values):
        tests = [
            {"description": f"t{n}", "assert": [{"type": "contains", "value": value}]}
            for n, value in enumerate(values)
        ]
        bench.write("promptfooconfig.yaml", json.dumps({"prompts": [prompt], "tests": tests}))

    bench.write("tool.py", PROMPTFOO)
    bench.write("gate.yml", {"tests": {"command": [sys.executable, "tool.py", "{report}"]}})
    configure("alpha beta", "alpha", "beta")
    assert bench.gate("record").code == 0
    bench.commit()
    for prompt, code in (("alpha beta", 0), ("beta alpha", 0), ("a", 1)):
        configure(prompt, "a", "a")
        assert check(bench).code == code


@pytest.mark.parametrize("project", [True, False], indirect=True)
def test_harm_to_a_prompt_that_stands_in_a_test_file_blocks(project):
    tests = TESTS.replace('Path("prompt.md").read_text()', "PROMPT")
    project.write("evals/test_bot.py", f'PROMPT = "Hello. alpha beta gamma"\n{tests}')
    if project.records():
        assert project.gate("record").code == 0
    project.commit()
    project.write("evals/test_bot.py", f'PROMPT = "Hello. alpha"\n{tests}')
    assert check(project).verdict == "regression"
