"""Builds the seccomp filter: an allowlist of system calls, as a classic BPF program."""

import errno
import struct

from gate.sandbox import syscalls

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
