import asyncio
import os

import pytest
from hypothesis import settings

from gate.code.sandbox.launcher import open_sandbox
from gate.model.errors import GateError
from harness.model_server import ModelServer
from harness.workbench import Workbench
from tests.fake_github import FakeGitHub
from tests.hosted import Hosted

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture(autouse=True)
def isolated(monkeypatch, server):
    """No test inherits a key or a CI variable, and even the default address is our own server."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GITHUB_", "INPUT_", "RUNNER_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    # Each commit, fetch and push would start a process to tidy up, and wait for the disk.
    monkeypatch.setenv(
        "GIT_CONFIG_PARAMETERS", "'maintenance.auto=false' 'receive.autogc=false' 'core.fsync=none'"
    )
    monkeypatch.setattr("gate.output._hidden", [])
    monkeypatch.setattr("gate.session.caller.FIRST_BACKOFF_S", 0.002)


@pytest.fixture
def bench(tmp_path, monkeypatch, capfd):
    """An empty project folder, which is also the working directory."""
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return Workbench(folder, capfd)


@pytest.fixture(scope="session")
def sandbox():
    """Skips a test that runs code on a machine that cannot isolate it. In CI none may be
    skipped."""

    async def enter():
        async with open_sandbox(os.environ, [], allow_unisolated=False):
            pass

    try:
        asyncio.run(enter())
    except GateError as error:
        (pytest.fail if os.environ.get("GATE_SYSTEM_TESTS") else pytest.skip)(error.cause)


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "origin.git") as running:
        yield running
    assert running.invalid == []


@pytest.fixture
def hosted(bench, github):
    return Hosted(bench, github)
