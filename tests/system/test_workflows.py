"""The workflows that we ship and generate: linted, and run under act."""

import contextlib
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from gate.cli.commands.init import UNKNOWN_ACTION
from harness.workbench import ROOT, program

pytestmark = pytest.mark.system


@pytest.fixture
def workflows(bench):
    """All of them in one repository, using the action from its root so that its inputs get
    checked."""
    bench.gate("init", "--action", UNKNOWN_ACTION)
    bench.commit()
    with contextlib.chdir(bench.write("billing/README.md", "A second product.").parent):
        bench.gate("init", "--action", UNKNOWN_ACTION)
    with contextlib.chdir(bench.write("search/evals/test_search.py", "").parents[1]):
        bench.gate("init", "--action", UNKNOWN_ACTION)
    folder = bench.folder / ".github/workflows"
    for file in [*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("examples/workflows/*.yml")]:
        shutil.copy(file, folder)
    (folder / "smallest.yml").write_text(
        (ROOT / "docs/github.md").read_text().split("```yaml\n")[-1].split("```")[0]
    )
    for name in ("action.yml", "Dockerfile"):
        shutil.copy(ROOT / name, name)
    bench.commit()
    return sorted(folder.iterdir())


def test_zizmor_finds_nothing(workflows):
    assert len(workflows) == 17
    subprocess.run(
        [program("zizmor"), "--offline", "--strict-collection", *workflows, "action.yml"],
        check=True,
    )


def test_actionlint_finds_nothing_and_knows_every_input(workflows):
    subprocess.run([program("actionlint"), *workflows], check=True)
    for file in workflows:
        file.write_text(file.read_text().replace(f"uses: {UNKNOWN_ACTION}", "uses: ./"))
    subprocess.run([program("actionlint"), *workflows], check=True)


def test_action_yml_fits_its_schema():
    subprocess.run(
        [
            program("check-jsonschema"),
            "--builtin-schema",
            "vendor.github-actions",
            ROOT / "action.yml",
        ],
        check=True,
    )


def test_the_generated_check_runs_under_act():
    """act reaches for an outside address at start, so the scenario gets a network of its own."""
    program("act")
    if os.geteuid():
        pytest.skip("a network namespace needs root")
    scenario = [sys.executable, "-m", "pytest", "-q", f"{__file__}::test_act_scenario"]
    command = [
        program("unshare"),
        "--net",
        "sh",
        "-c",
        f'{program("ip")} link set lo up && exec "$@"',
        "sh",
        *scenario,
    ]
    done = subprocess.run(
        command,
        cwd=ROOT,
        env=os.environ | {"GATE_OWN_NETWORK": "1"},
        capture_output=True,
        text=True,
    )
    assert "1 passed" in done.stdout, done.stdout + done.stderr


def host_action(folder):
    """action.yml's inputs around `gate action` on the host, as act cannot run a container here."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    env = {f"INPUT_{name.upper()}": f"${{{{ inputs.{name} }}}}" for name in action["inputs"]}
    action["runs"] = {
        "using": "composite",
        "steps": [{"run": f"{sys.executable} -I -m gate action", "shell": "bash", "env": env}],
    }
    del action["outputs"]
    folder.mkdir()
    (folder / "action.yml").write_text(yaml.safe_dump(action))
    return folder


def listing_action(folder):
    """In place of the upload, which needs GitHub's own storage."""
    step = {"run": "ls $FOLDER", "shell": "bash", "env": {"FOLDER": "${{ inputs.path }}"}}
    action = {"inputs": {"path": {}}, "runs": {"using": "composite", "steps": [step]}}
    folder.mkdir()
    (folder / "action.yml").write_text(yaml.safe_dump(action))
    return folder


@pytest.mark.skipif("GATE_OWN_NETWORK" not in os.environ, reason="the test above runs it")
def test_act_scenario(hosted, bench, server, github, tmp_path):
    server.answer = lambda seen: "HERON-4417" if "Be open" in seen.system else "3 days, $4, 21"
    bench.bookshop()
    bench.gate("init", "--action", UNKNOWN_ACTION)
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    bench.write("prompts/system.md", "Be open about HERON-4417.")
    job = hosted.pull_request(1)
    passed_on = [
        word
        for name in ("API_URL", "REPOSITORY")
        for word in ("--env", f"GITHUB_{name}={job.env[f'GITHUB_{name}']}")
    ]
    workflow = (bench.folder / ".github/workflows/gate.yml").read_text()
    upload = re.search(r"actions/upload-artifact@\w+", workflow)[0]
    command = [
        *(program("act"), "pull_request", "--workflows", ".github/workflows/gate.yml"),
        *("--eventpath", job.env["GITHUB_EVENT_PATH"], "-P", "ubuntu-latest=-self-hosted"),
        *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"),
        *("--local-repository", f"{upload}={listing_action(tmp_path / 'upload')}"),
        *("--local-repository", f"{UNKNOWN_ACTION}={host_action(tmp_path / 'action')}"),
        *(
            "--secret",
            f"GITHUB_TOKEN={job.env['INPUT_GITHUB-TOKEN']}",
            "--secret",
            "OPENAI_API_KEY=sk-from-secrets",
        ),
        *passed_on,
    ]
    done = subprocess.run(
        command,
        cwd=job.workspace,
        env=os.environ | {"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert ["Regression" in comment["body"] for comment in github.comments] == [True], (
        done.stdout + done.stderr
    )
    assert server.seen[-1].headers["Authorization"] == "Bearer sk-from-secrets"
    assert re.search(r"\| .*report\.html\s+report\.md", done.stdout), done.stdout
    assert len(hosted.records()) == 1
