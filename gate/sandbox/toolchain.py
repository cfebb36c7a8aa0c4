"""What a test command may read besides its copy: the system's programs and those that it names."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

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


class Toolchain(NamedTuple):
    readable: list[str]
    # The folders of the PATH that are among those.
    path: list[str]


def find_toolchain(line: str, origin: Path, needs: Sequence[Path], path: str) -> Toolchain:
    """The project's own environments come first on the PATH, as if they were activated."""
    own = [each / "bin" for each in needs if (each / "pyvenv.cfg").is_file()]
    own += [each / ".bin" for each in needs if each == origin / "node_modules"]
    folders = [*map(str, own), *filter(os.path.isabs, path.split(os.pathsep))]
    readable = [*needs, *(each for pattern in _SYSTEM for each in Path("/").glob(pattern))]
    for word in (*re.findall(r"[^\s;&|()<>'\"]+", line), *_INTERPRETERS):
        name = os.path.normpath(origin / word) if "/" in word else word
        found = shutil.which(name, path=os.pathsep.join(folders))
        # The repository's own scripts are run from the copy.
        if found and ("/" not in word or not Path(found).is_relative_to(origin)):
            readable += _installation(Path(found))
    for folder in own:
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
