"""The image, built from the Dockerfile with buildah, and its real entry point.

No registry is needed: a Debian with Python 3.11 stands in for the base image, under its name.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import zipfile
from pathlib import Path

import pytest

from harness.workbench import ROOT, numbered, program, wait_until
from tests.frameworks import shop_model
from tests.frameworks.install import EXAMPLE

pytestmark = pytest.mark.system
OWNER = 1001
BASE = re.match(r"FROM (\S+)", (ROOT / "Dockerfile").read_text())[1]
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


class Image:
    def __init__(self, storage):
        self._buildah = [
            program("buildah"),
            "--root",
            storage / "root",
            "--runroot",
            storage / "run",
            "--storage-driver",
            "vfs",
        ]
        scratch = self.buildah("from", "scratch")
        self.buildah("add", scratch, _base_archive(), "/")
        # pip in the build must trust whatever this machine trusts.
        self.buildah("copy", scratch, CERTIFICATES, CERTIFICATES)
        self.buildah(
            "config",
            "--env",
            f"PIP_CERT={CERTIFICATES}",
            "--env",
            "PATH=/usr/local/bin:/usr/bin:/bin",
            scratch,
        )
        self.buildah("commit", "--rm", scratch, f"docker.io/library/{BASE}")
        self.buildah(
            "bud", "--isolation", "chroot", "--pull-never", "--tag", "gate-under-test", ROOT
        )
        settings = json.loads(self.buildah("inspect", "--type", "image", "gate-under-test"))
        self.entrypoint = settings["OCIv1"]["config"]["Entrypoint"]
        self._container = self.buildah("from", "--pull-never", "gate-under-test")

    def buildah(self, *arguments):
        return subprocess.run(
            [*self._buildah, *arguments], stdout=subprocess.PIPE, text=True, check=True
        ).stdout.strip()

    def start(self, job, server, *wrapper):
        """As the runner does it: as root, with the workspace mounted and owned by someone else."""
        subprocess.run(["chown", "-R", f"{OWNER}:{OWNER}", job.workspace], check=True)
        folder = str(job.workspace.parent)
        env = {name: value.replace(folder, "/github") for name, value in job.env.items()}
        env |= {"HOME": "/github/home", "INPUT_BASE-URL": server.url}
        options = [word for pair in env.items() for word in ("--env", "=".join(pair))]
        options += [
            "--isolation",
            "chroot",
            "--volume",
            f"{folder}:/github",
            "--workingdir",
            "/github/workspace",
        ]
        return subprocess.Popen(
            [*self._buildah, "run", *options, self._container, "--", *wrapper, *self.entrypoint]
        )

    def python(self, file, user):
        options = ["--isolation", "chroot", "--user", user, "--volume", f"{file}:/{file.name}:ro"]
        return self.buildah(
            "run", *options, self._container, "--", self.entrypoint[0], f"/{file.name}"
        )

    def run(self, job, server):
        return self.start(job, server).wait(120)


def _base_archive():
    archive = Path(tempfile.gettempdir(), "gate-stand-in-base.tar")
    if not archive.exists():
        packages = "--include=python3,python3-venv,python-is-python3,ca-certificates"
        subprocess.run(
            [
                program("mmdebstrap"),
                "--variant=minbase",
                packages,
                "bookworm",
                archive.with_stem("gate-part"),
            ],
            check=True,
        )
        archive.with_stem("gate-part").replace(archive)
    return archive


@pytest.fixture(scope="module")
def image():
    if os.geteuid():
        pytest.skip("building the image needs root")
    with tempfile.TemporaryDirectory() as storage:
        # In memory where we may mount: on a disk, deleting the layers takes minutes.
        mounted = subprocess.run(["mount", "-t", "tmpfs", "tmpfs", storage]).returncode == 0
        try:
            yield Image(Path(storage))
        finally:
            if mounted:
                subprocess.run(["umount", "--lazy", storage], check=True)


def test_the_image_records_then_blocks_with_one_comment(image, hosted, bench, server, github):
    server.answer = lambda seen: "wrong" if seen.question in seen.system else "ok"
    bench.setup(numbered(10), {"system_prompt": "Be helpful."})
    for name in ("gate/__init__.py", "json.py", "yaml.py", "sitecustomize.py"):
        bench.write(name, "raise SystemExit('shadowed')")
    assert image.run(hosted.push_to_main(), server) == 0
    assert len(hosted.records()) == 1

    hosted.start_branch()
    for harm in ("general-1", "general-1 general-2"):
        bench.setup(None, {"system_prompt": harm}, threshold=1)
        job = hosted.pull_request(1)
        assert image.run(job, server) == 1
    [comment] = github.comments
    assert "dropped 20 points" in comment["body"]
    assert job.outputs["verdict"] == "regression"
    assert (job.workspace / job.outputs["result"]).is_file()
    assert {file.lstat().st_uid for file in job.workspace.rglob("*")} == {OWNER}
    assert server.seen[-1].headers["Authorization"] == f"Bearer {job.env['INPUT_API-KEY']}"


def test_an_agent_gets_its_own_packages_even_where_ours_differ(image, hosted, bench, server):
    with zipfile.ZipFile(bench.folder / "msgspec-0.0.1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("msgspec.py", "ANSWER = 'ok'")
        wheel.writestr(
            "msgspec-0.0.1.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: msgspec\nVersion: 0.0.1\n",
        )
        wheel.writestr(
            "msgspec-0.0.1.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        )
        wheel.writestr("msgspec-0.0.1.dist-info/RECORD", "")
    bench.write("requirements.txt", "./msgspec-0.0.1-py3-none-any.whl")
    bench.write("agent.py", "import msgspec\ndef run(text):\n    return msgspec.ANSWER")
    bench.setup(numbered(2), {"type": "python", "entry": "agent.py:run"})
    job = hosted.pull_request(1, requirements="requirements.txt")
    assert (image.run(job, server), job.outputs["pass-rate"]) == (0, "1.0000")


def test_a_framework_from_the_requirements_is_understood(image, hosted, bench, server):
    shutil.copytree(
        EXAMPLE, bench.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".venv")
    )
    config = bench.folder / "gate.yml"
    config.write_text(re.sub(r"(?m)^ +python:.*\n", "", config.read_text()))
    rates = []
    server.answer, agent = shop_model.answer, bench.folder / "shop/support.py"
    for edit in ("Keep it short.", "Answer from memory."):
        agent.write_text(agent.read_text().replace("Keep it short.", edit))
        job = hosted.pull_request(1, requirements="requirements.txt")
        image.run(job, server)
        rates.append(job.outputs["pass-rate"])
    assert rates == ["1.0000", "0.0000"]


def test_a_cancelled_job_ends_inconclusive(image, hosted, bench, server):
    release = threading.Event()
    server.answer = lambda seen: release.wait(60) and "ok"
    bench.setup(numbered(1))
    job = hosted.pull_request(1)
    process = image.start(job, server, "bash", "-c", 'echo $$ > /github/pid && exec "$@"', "bash")
    wait_until(lambda: server.seen)
    os.kill(int((job.workspace.parent / "pid").read_text()), signal.SIGTERM)
    assert (process.wait(60), job.outputs["verdict"]) == (3, "inconclusive")
    release.set()


@pytest.mark.parametrize(("user", "level"), [("0", "as nobody"), ("1001", "with no capabilities")])
def test_the_sandbox_holds_in_the_image(image, user, level):
    assert image.python(ROOT / "tests/code/conformance.py", user).endswith(level)
