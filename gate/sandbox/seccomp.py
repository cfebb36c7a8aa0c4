"""Builds the seccomp filter: an allowlist of system calls, as a classic BPF program."""

import errno
import struct

from gate.sandbox.syscalls import AUDIT_ARCHITECTURES, FREE, GUARDED, MACHINES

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

Instruction = tuple[int, int, int, int]
_REFUSE: Instruction = (_RETURN, 0, 0, _ERRNO | errno.EPERM)
_ACCEPT: Instruction = (_RETURN, 0, 0, _ALLOW)


def build_filter(machine: str) -> bytes:
    column = MACHINES.index(machine)
    program: list[Instruction] = [
        (_LOAD, 0, 0, _ARCHITECTURE_AT),
        (_IF_EQUAL, 1, 0, AUDIT_ARCHITECTURES[column]),
        (_RETURN, 0, 0, _KILL),
        (_LOAD, 0, 0, _NUMBER_AT),
    ]
    for name, (argument, bits, values) in _GUARDS.items():
        tests = [(_IF_EQUAL, len(values) - n, 0, value) for n, value in enumerate(values)]
        load = [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * argument), (_AND, 0, 0, bits)]
        guard = [*load, *tests, _REFUSE, _ACCEPT]
        program += [(_IF_EQUAL, 0, len(guard), GUARDED[name][column]), *guard]
    free = {number for numbers in FREE.values() if (number := numbers[column]) is not None}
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
