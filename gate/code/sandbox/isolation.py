"""Confines a process for good: no privileges, Landlock on paths, seccomp on everything else."""

import ctypes
import errno
import os
import resource
import signal
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress

from gate.code.sandbox import syscalls
from gate.code.sandbox.syscalls import MACHINES

MIN_LANDLOCK_ABI = 4
_SIGNAL_SCOPE_ABI, _EVERY_SCOPE = 6, 0b11
NOBODY = 65534
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1 << 1, 1 << 2, 1 << 3, 1 << 14
# Removing, making and moving plain files and folders; no links, pipes, sockets or devices.
_REARRANGE = 1 << 4 | 1 << 5 | 1 << 7 | 1 << 8 | 1 << 13
_EXECUTE, _MAKE_SYMBOLIC_LINK = 1 << 0, 1 << 12
_EVERY_PATH_RIGHT, _EVERY_TCP_RIGHT = (1 << 15) - 1, 0b11
_SET_PDEATHSIG, _SET_SECCOMP, _SET_NO_NEW_PRIVS, _FILTER_MODE = 1, 22, 38, 2
_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)
_SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo")
_SYSTEM_FILES = ("/etc/ld.so.cache", "/dev/urandom")

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x35, 0x06
_ALLOW, _KILL, _ERRNO = 0x7FFF0000, 0x80000000, 0x00050000
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
# From clone3 on, "no such call" makes the C library fall back on an older one that we can read.
_CLONE3 = 435
_ALL_BITS, _CLONE_THREAD = 0xFFFFFFFF, 0x10000
# For each guarded call: which argument, which of its bits, and what those may be.
_GUARDS = {
    "clone": (0, _CLONE_THREAD, [_CLONE_THREAD]),
    # Duplicating, flags and record locks; not F_SETOWN, which aims a signal at any process.
    "fcntl": (1, _ALL_BITS, [0, 1, 2, 3, 4, 5, 6, 7, 1030]),
    # TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX and FIOCLEX.
    "ioctl": (1, _ALL_BITS, [0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451]),
    "prlimit64": (0, _ALL_BITS, [0]),
    # asyncio needs a stream pair. A datagram pair could send to any socket by its path.
    "socketpair": (1, 0xF, [1]),
}
_CLONE_NEW_NAMESPACE = 0x7E020080
_COMMAND_GUARDS = _GUARDS | {
    "clone": (0, _CLONE_NEW_NAMESPACE, [0]),
    # A packet pair, which Rust starts programs with, also reaches only its other end.
    "socketpair": (1, 0xF, [1, 5]),
    # Setting and getting a thread's name.
    "prctl": (0, _ALL_BITS, [15, 16]),
}

Instruction = tuple[int, int, int, int]
_REFUSE: Instruction = (_RETURN, 0, 0, _ERRNO | errno.EPERM)
_ACCEPT: Instruction = (_RETURN, 0, 0, _ALLOW)
_IGNORE: Instruction = (_RETURN, 0, 0, _ERRNO)
_UNSUPPORTED: Instruction = (_RETURN, 0, 0, _ERRNO | errno.EOPNOTSUPP)
# Setting a file's times is ignored too. Setting them to now by the file's name is refused, since
# `Path.touch` would take success to mean that the file exists.
_SET_TIMES: list[Instruction] = [
    (_LOAD, 0, 0, _ARGUMENTS_AT + 8),
    (_IF_EQUAL, 2, 0, 0),
    (_LOAD, 0, 0, _ARGUMENTS_AT + 16),
    (_IF_EQUAL, 1, 0, 0),
    _IGNORE,
    _REFUSE,
]


class Isolation:
    """Prepared once, so that applying it is a handful of system calls. Raises OSError if this
    machine cannot isolate. With `commands`, the process may start programs, which stay confined."""

    def __init__(
        self, scratch: str, readable: list[str], hidden: list[str], commands: bool = False
    ) -> None:
        machine = os.uname().machine
        if sys.platform != "linux" or machine not in MACHINES or sys.maxsize < 2**32:
            raise OSError(f"it needs 64-bit Linux on x86_64 or arm64, not {sys.platform} {machine}")
        libc = ctypes.CDLL(None, use_errno=True)
        self._syscall, self._prctl, self._capset = libc.syscall, libc.prctl, libc.capset
        self._prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
        abi = self._syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)
        if abi < MIN_LANDLOCK_ABI:
            raise OSError(
                f"it needs Landlock ABI {MIN_LANDLOCK_ABI} (Linux 6.7), not {max(abi, 0)}"
            )
        signals = commands and abi >= _SIGNAL_SCOPE_ABI
        # An older kernel takes a longer structure, if the rest of it is zero.
        handled = struct.pack("QQQ", _EVERY_PATH_RIGHT, _EVERY_TCP_RIGHT, _EVERY_SCOPE * signals)
        self._ruleset = _checked(self._syscall(_CREATE_RULESET, handled, ctypes.c_size_t(24), 0))
        for path in {os.path.realpath(path) for path in (*_SYSTEM, *_SYSTEM_FILES, *readable)}:
            for part, rights in _readable(path, hidden):
                self._allow(part, rights | _EXECUTE * commands)
        self._allow(os.devnull, _READ_FILE | _WRITE_FILE | _TRUNCATE)
        full_rights = _READ_FILE | _READ_DIR | _WRITE_FILE | _TRUNCATE | _REARRANGE
        self._allow(scratch, full_rights | (_EXECUTE | _MAKE_SYMBOLIC_LINK) * commands)
        code = build_filter(machine, commands, signals)
        self._filter = ctypes.create_string_buffer(code, len(code))
        header = struct.pack("HP", len(code) // 8, ctypes.addressof(self._filter))
        self._program = ctypes.create_string_buffer(header)
        # Another user could not import from a Python that lies in root's own home.
        self._as_nobody = os.geteuid() == 0 and all(map(_is_public, [*readable, scratch]))
        try:
            if self._as_nobody:
                _give_to_nobody(scratch)
        except OSError:  # a container that maps only one user
            self._as_nobody = False
        user = "as nobody" if self._as_nobody else "with no capabilities"
        self.name = f"Landlock ABI {abi} and seccomp, {user}"

    def _allow(self, path: str, rights: int) -> None:
        descriptor = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", rights, descriptor)
        _checked(self._syscall(_ADD_RULE, self._ruleset, 1, rule, 0))
        os.close(descriptor)

    def apply(self) -> None:
        if self._as_nobody:
            os.setgroups([])
            os.setresgid(NOBODY, NOBODY, NOBODY)
            os.setresuid(NOBODY, NOBODY, NOBODY)
        _checked(self._capset(_CAPABILITY_HEADER, bytes(24)))
        # After the change of user, which would clear it.
        _checked(self._prctl(_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))
        _checked(self._prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        _checked(self._syscall(_RESTRICT_SELF, self._ruleset, 0))
        _checked(self._prctl(_SET_SECCOMP, _FILTER_MODE, ctypes.addressof(self._program), 0, 0))


def set_limits(limits: dict[int, int]) -> None:
    """Sets this process's limits, by the kind of resource. A process with limits also dumps no
    core."""
    for kind, most in (limits | {resource.RLIMIT_CORE: 0}).items():
        with suppress(ValueError):  # lower already, or unknown to macOS
            resource.setrlimit(kind, (most, most))


def _give_to_nobody(folder: str) -> None:
    for parent, _, names in os.walk(folder):
        for path in (parent, *(f"{parent}/{name}" for name in names)):
            os.lchown(path, NOBODY, NOBODY)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _readable(path: str, hidden: list[str]) -> Iterator[tuple[str, int]]:
    """Yields the paths that may be read, each with its rights. Landlock can only allow, so a folder
    with something hidden in it is allowed part by part."""
    if path in hidden or os.path.islink(path) or not os.path.exists(path):
        return
    if not os.path.isdir(path):
        yield path, _READ_FILE
    elif any(each.startswith(path + "/") for each in hidden):
        yield path, _READ_DIR
        for name in os.listdir(path):
            yield from _readable(f"{path}/{name}", hidden)
    else:
        yield path, _READ_FILE | _READ_DIR


def _is_public(path: str) -> bool:
    """Whether any user can pass through all the folders above the path."""
    parent = os.path.dirname(path)
    return parent == path or (bool(os.stat(parent).st_mode & stat.S_IXOTH) and _is_public(parent))


def build_filter(machine: str, commands: bool = False, signals: bool = False) -> bytes:
    column = syscalls.MACHINES.index(machine)
    guarded = syscalls.GUARDED | syscalls.GUARDED_FOR_COMMANDS
    allowed = dict(syscalls.FREE)
    program: list[Instruction] = [
        (_LOAD, 0, 0, _ARCHITECTURE_AT),
        (_IF_EQUAL, 1, 0, syscalls.AUDIT_ARCHITECTURES[column]),
        (_RETURN, 0, 0, _KILL),
        (_LOAD, 0, 0, _NUMBER_AT),
    ]
    for name, (argument, bits, values) in (_COMMAND_GUARDS if commands else _GUARDS).items():
        tests = [(_IF_EQUAL, len(values) - n, 0, value) for n, value in enumerate(values)]
        load = [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * argument), (_AND, 0, 0, bits)]
        guard = [*load, *tests, _REFUSE, _ACCEPT]
        program += [(_IF_EQUAL, 0, len(guard), guarded[name][column]), *guard]
    if commands:
        allowed |= syscalls.FREE_FOR_COMMANDS | (syscalls.SIGNALS if signals else {})
        program += [(_IF_EQUAL, 0, len(_SET_TIMES), guarded["utimensat"][column]), *_SET_TIMES]
        for calls, answer in ((syscalls.IGNORED, _IGNORE), (syscalls.UNSUPPORTED, _UNSUPPORTED)):
            for call in filter(None, (numbers[column] for numbers in calls.values())):
                program += [(_IF_EQUAL, 0, 1, call), answer]
    free = {number for numbers in allowed.values() if (number := numbers[column]) is not None}
    # As ranges, because the kernel compiles the filter anew for every process.
    firsts = sorted(number for number in free if number - 1 not in free)
    lasts = sorted(number for number in free if number + 1 not in free)
    for position, (first, last) in enumerate(zip(firsts, lasts, strict=True)):
        later = 2 * (len(firsts) - position - 1)
        program += [(_IF_AT_LEAST, 0, later + 1, first), (_IF_ABOVE, 0, later + 3, last)]
    program += [
        (_IF_AT_LEAST, 1, 0, _CLONE3),
        _REFUSE,
        (_RETURN, 0, 0, _ERRNO | errno.ENOSYS),
        _ACCEPT,
    ]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)
