"""A test command on a copy of a repository, driven from the gate's own process."""

import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from gate.model.errors import Outage
from gate.model.sandbox import CommandRun, Finished
from gate.sandbox.channel import MAX_MESSAGE_BYTES, Ended
from gate.sandbox.slot import ENVIRONMENT, Slot
from gate.sandbox.toolchain import find_toolchain
from gate.sandbox.trees import lay_out
from gate.sandbox.watchdog import ENTRY_BYTES, MAX_OUTPUT_BYTES, GroupWatchdog

_REPORT = "report.xml"
_ENVIRONMENT = ENVIRONMENT | {
    "LANG": "C.UTF-8",
    # Runners then neither wait for edits nor write missing snapshots.
    "CI": "true",
    "NO_COLOR": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "npm_config_update_notifier": "false",
}


def run_command(slot: Slot, run: CommandRun, path: str, hidden: list[str]) -> Finished:
    # One level down, because cleaning up follows a link that lies in the scratch folder itself.
    root = Path(slot.scratch, "run")
    Path(slot.scratch).chmod(0o711)
    copy, home, temporary, report = (root / n for n in ("repository", "home", "tmp", _REPORT))
    for folder in (root, copy, home, temporary):
        folder.mkdir(0o700)
    if fault := lay_out(slot, run.tree, str(copy)):
        return Finished(None, fault)
    origin = run.origin.resolve()
    needs = [Path(os.path.normpath(origin / os.path.expanduser(each))) for each in run.needs]  # noqa: PTH111
    for each in needs:
        if each.is_relative_to(origin):
            slot.given_bytes += ENTRY_BYTES * _link(each, copy / each.relative_to(origin))
    toolchain = find_toolchain(run.line, origin, needs, path)
    env = _ENVIRONMENT | slot.libraries
    env |= {
        "PATH": os.pathsep.join(toolchain.path),
        "HOME": str(home),
        "TMPDIR": str(temporary),
        # Before any installed copy of the package, editable or not.
        "PYTHONPATH": os.pathsep.join(str(copy / each) for each in run.tree.import_roots),
        "PYTEST_ADDOPTS": shlex.quote(f"--junitxml={report}"),
    }
    line = _anchored(run.line, origin).replace("{report}", shlex.quote(str(report)))
    order: list[object] = [
        line,
        str(copy),
        env,
        str(root),
        toolchain.readable,
        [*hidden, str(origin)],
    ]
    code, fault, printed = _supervised(slot, run, order)

    # Tests are known by their names, in which the copy's place must not show.
    def placeless(content: bytes) -> bytes:
        return content.replace(os.fsencode(f"{copy}/"), b"").replace(os.fsencode(root), b"")

    output = placeless(printed).decode(errors="replace")
    return Finished(code, fault, output, placeless(_read_report(report)))


def _supervised(slot: Slot, run: CommandRun, order: list[object]) -> tuple[int | None, str, bytes]:
    slot.clear_output()
    child = slot.start("command", run.memory_mb, slot.output.fileno())
    watchdog = child.channel.waiting = GroupWatchdog(slot, run.timeout_s, run.memory_mb, child.pid)
    code, fault = None, ""
    try:
        child.channel.send(order)
        code, obstacle = child.channel.receive()
        if obstacle:
            raise Outage(f"the sandbox cannot start the test command: {obstacle}")
        watchdog.check_space()
    except Ended as ended:
        if not str(ended):
            raise Outage("the sandbox lost the test command") from None
        code, fault = None, str(ended)
    finally:
        slot.end(child)
    return code, fault, os.pread(slot.output.fileno(), MAX_OUTPUT_BYTES, 0)


def _link(target: Path, link: Path) -> int:
    """Gives the number of links. Tools keep caches in `node_modules`, so that is a real folder."""
    if os.path.lexists(link):
        return 0
    with suppress(NotADirectoryError, FileExistsError):  # the reply put a file in the way
        link.parent.mkdir(parents=True, exist_ok=True)
        if target.name != "node_modules":
            link.symlink_to(target)
            return 1
        link.mkdir()
        packages = (each for each in target.iterdir() if not re.match(r"\.(cache|vite)", each.name))
        return sum(_link(each, link / each.name) for each in packages)
    return 0


def _anchored(line: str, origin: Path) -> str:
    """A program beside the repository, such as `../.venv/bin/python`, is not beside the copy."""

    def anchor(found: re.Match[str]) -> str:
        program = os.path.normpath(origin / found[0])
        return shlex.quote(program) if shutil.which(program) else found[0]

    return re.sub(r"(?<!\S)\.\./[\w./-]+", anchor, line)


def _read_report(report: Path) -> bytes:
    """Never through a link, which the command could aim at a file that only we can read."""
    try:
        with os.fdopen(os.open(report, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
            return file.read(MAX_MESSAGE_BYTES)
    except OSError:
        return b""
