"""A test command on a copy of a repository, driven from the gate's own process."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gate.code.sandbox.channel import MAX_MESSAGE_BYTES, Ended
from gate.code.sandbox.slot import (
    ENTRY_BYTES,
    ENVIRONMENT,
    MAX_OUTPUT_BYTES,
    GroupWatchdog,
    Slot,
    lay_out,
)
from gate.model.errors import Outage
from gate.model.sandbox import CommandRun, Finished

_REPORT = "report.xml"
_ENVIRONMENT = ENVIRONMENT | {
    "LANG": "C.UTF-8",
    # Runners then neither wait for edits nor write missing snapshots.
    "CI": "true",
    "NO_COLOR": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "npm_config_update_notifier": "false",
}

_SYSTEM = (
    "bin",
    "sbin",
    "usr/bin",
    "usr/sbin",
    "usr/include",
    "usr/libexec",
    "usr/share",
    "usr/local/bin",
    "usr/local/include",
    "dev/random",
    "dev/zero",
    "etc/group",
    "etc/java*",
    "etc/localtime",
    "etc/mime.types",
    "etc/nsswitch.conf",
    "etc/os-release",
    "etc/passwd",
    "etc/python3*",
    "etc/ssl/certs",
    "etc/ssl/openssl.cnf",
    "proc/cpuinfo",
    "proc/meminfo",
    "proc/stat",
    "sys/devices/system/cpu",
)
# Scripts and `make` start these without the command naming them.
_INTERPRETERS = ("python", "python3", "node")
# Of the folder above `bin`. The rest may be a home, or hold a registry's token.
_INSTALLED = ("bin", "include", "lib", "lib64", "libexec", "pyvenv.cfg")
# Signs that the folder holds one language and nothing else: Go, Java, and pyenv and its like.
_ONE_LANGUAGE = ("pkg/tool", "lib/jvm.cfg", "shims")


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
    """Returns the program's full path. A program beside the repository, such as
    `../.venv/bin/python`, is not beside the copy."""

    def anchor(found: re.Match[str]) -> str:
        program = os.path.normpath(origin / found[0])
        return shlex.quote(program) if shutil.which(program) else found[0]

    return re.sub(r"(?<!\S)\.\./[\w./-]+", anchor, line)


def _read_report(report: Path) -> bytes:
    """Returns the content of the command's report. Never through a link, which the command could
    aim at a file that only we can read."""
    try:
        with os.fdopen(os.open(report, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
            return file.read(MAX_MESSAGE_BYTES)
    except OSError:
        return b""


class Toolchain(NamedTuple):
    readable: list[str]
    # The folders of the PATH that are among those.
    path: list[str]


def find_toolchain(line: str, origin: Path, needs: Sequence[Path], path: str) -> Toolchain:
    """Returns what the command may read and run. The project's own environments come first on the
    PATH, as if they were activated."""
    programs = [each / "bin" for each in needs if (each / "pyvenv.cfg").is_file()]
    programs += [each / ".bin" for each in needs if each == origin / "node_modules"]
    folders = [*map(str, programs), *filter(os.path.isabs, path.split(os.pathsep))]
    readable = [*needs, *(each for pattern in _SYSTEM for each in Path("/").glob(pattern))]
    for word in (*re.findall(r"[^\s;&|()<>'\"]+", line), *_INTERPRETERS):
        name = os.path.normpath(origin / word) if "/" in word else word
        found = shutil.which(name, path=os.pathsep.join(folders))
        # The repository's own scripts are run from the copy.
        if found and ("/" not in word or not Path(found).is_relative_to(origin)):
            readable += _installation(Path(found))
    for folder in programs:
        readable += _installation(folder / "python")
    real = {each.resolve() for each in readable}
    usable = [f for f in folders if real & {Path(f).resolve(), *Path(f).resolve().parents}]
    return Toolchain(sorted(map(str, real)), list(dict.fromkeys(usable)))


def _installation(program: Path) -> Iterator[Path]:
    for file in (program, program.resolve()):
        yield file
        if file.parent.name not in ("bin", "shims"):
            continue
        prefix = file.parent.parent
        if any((prefix / sign).exists() for sign in _ONE_LANGUAGE):
            yield prefix
        yield from (prefix / name for name in _INSTALLED)
        if (settings := prefix / "pyvenv.cfg").is_file():
            yield from _base_python(prefix, settings.read_text(errors="replace"))


def _base_python(environment: Path, settings: str) -> Iterator[Path]:
    homes = map(Path, re.findall(r"(?m)^home *= *(/.*)", settings))
    for folder in (*homes, (environment / "bin/python").resolve().parent):
        yield from (folder, folder.parent / "lib", folder.parent / "lib64")
