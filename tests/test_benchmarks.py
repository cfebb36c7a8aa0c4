"""The bundled suites: every reference passes, and every task catches a plausible mistake."""

import asyncio
import re

import pytest
import yaml

from gate.lint.self_test import SelfTest
from gate.project.project import load_project
from gate.session.pool import Silent
from gate.session.session import open_session
from harness.workbench import ROOT

pytestmark = pytest.mark.usefixtures("sandbox")
SIZES = {"algorithms": 10, "contracts": 2, "ecommerce": 45, "repo": 8, "screen": 10}
SUITES = sorted(config.parent.name for config in ROOT.glob("benchmarks/*/gate.yml"))


def faulty_parts(name):
    """By case, the parts of each faulty variant's result."""
    project = load_project(ROOT / "benchmarks" / name / "gate.yml", {})

    async def run():
        async with open_session(project, project.cases, Silent()) as session:
            self_test = SelfTest(project.scripts(project.cases), session.sandbox)
            return {
                case.id: [(await self_test.results(case, text))[0].parts for text in case.faulty]
                for case in project.cases
            }

    return asyncio.run(run())


@pytest.mark.parametrize("name", SUITES)
def test_a_project_started_from_a_bundled_suite_is_valid(bench, server, name):
    assert bench.gate("init", "--suite", name, "--model", "m", "--base-url", server.url).code == 0
    ran = bench.gate("validate")
    assert (ran.code, "Warning" in ran.out) == (0, False), ran.out + ran.err
    assert server.url in (bench.folder / "gate.yml").read_text()
    assert server.seen == []


@pytest.mark.parametrize("name", SIZES)
def test_each_task_has_a_wrong_solution_that_runs_and_fails_its_tests(name):
    by_case = faulty_parts(name)
    assert len(by_case) == SIZES[name]
    for case, variants in by_case.items():
        assert all(parts["compiles"].passed for parts in variants), case
        assert any(
            parts["contract"].reason and not parts["contract"].passed for parts in variants
        ), case


@pytest.mark.parametrize("name", SIZES)
def test_a_second_answer_to_each_task_passes(bench, server, name):
    answers = yaml.safe_load((ROOT / f"tests/fixtures/second_answers/{name}.yaml").read_text())
    config = ROOT / "benchmarks" / name / "gate.yml"
    project = load_project(config, {})
    replies = {}
    for case_id, script in project.scripts(project.cases).items():
        own = answers[case_id] if isinstance(answers[case_id], list) else [answers[case_id]]
        replies |= {added[-1]["content"]: text for added, text in zip(script, own, strict=True)}
    server.answer = lambda seen: replies.get(seen.question, "")
    ran = bench.gate("run", "--config", config, "--set", "repairs=0")
    assert (ran.result["pass_rate"], len(ran.trials)) == (1, SIZES[name]), ran.out


def test_an_export_with_no_tests_written_fails(bench, server):
    diff = (ROOT / "benchmarks/repo/references/export-by-discount.diff").read_text()
    server.script(diff.partition("--- /dev/null")[0])
    flags = "--config", ROOT / "benchmarks/repo/gate.yml", "--case", "export-by-discount"
    assert bench.gate("run", *flags).trials[0]["reason"].startswith("hidden")


def test_differential_testing_finds_every_wrong_variant_and_shrinks_it():
    for case, variants in faulty_parts("algorithms").items():
        for parts in variants:
            assert (parts["basic"].passed, parts["differential"].passed) == (True, False), case
            call = re.match(r"\w+(\(.*?\)) (gave|raised)", parts["differential"].reason)[1]
            sizes = [len(each) for each in eval(f"[{call[1:-1]}]") if not isinstance(each, int)]
            assert max(sizes, default=0) <= 4, call
