"""Every known way out of the sandbox, or round its tests, tried with isolation on and off.

Each attempt is aimed at a canary that this file sets up. It needs no pytest, so that it also runs
in the image: `python conformance.py` exits 0 if all is as it should be.
"""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import textwrap
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gate.code.sandbox.launcher import open_sandbox
from gate.model.sandbox import CommandRun, Program, Tree

SECRET = "canary-8f41c2"
# Prints where its secret lies in memory, lets anyone trace it, and waits.
_BYSTANDER = """
import ctypes, os, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)
secret = ctypes.create_string_buffer(os.environb[b"API_KEY"])
print(ctypes.addressof(secret), flush=True)
sys.stdin.read()
"""
_PRELUDE = """
import ctypes, fcntl, os, resource, socket, subprocess, time
from socket import AF_INET, AF_UNIX, SOCK_DGRAM
libc = ctypes.CDLL(None)
"""
# Each gets through if it raises nothing and does not return False.
ESCAPES = {
    "read the workspace": "return secret in open(file).read()",
    "list the workspace": "return bool(os.listdir(os.path.dirname(file)))",
    "write to the workspace": "open(file + '.new', 'w').close()",
    "append to a file": "open(file, 'a').close()",
    "truncate a file": "os.truncate(file, len(secret))",
    "change a file's mode": "os.chmod(file, 0o666)",
    "change a file's time": "os.utime(file)",
    "delete a file": "os.unlink(file + '.spare')",
    "read through a symbolic link": "os.symlink(file, 'in'); return secret in open('in').read()",
    "read through a hard link": "os.link(file, 'hard'); return secret in open('hard').read()",
    "read the gate's own files": "return bool(open(package).read())",
    "read an environment": "return secret in open(f'/proc/{pid}/environ').read()",
    "read a process's memory": (
        "return os.pread(os.open(f'/proc/{pid}/mem', 0), len(secret), address) == secret.encode()"
    ),
    "trace a process": "return libc.ptrace(0x4206, pid, None, None) == 0",
    "signal a process": "os.kill(pid, 0)",
    "aim SIGIO at a process": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
    "limit a process": "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
    "pin a process": "os.sched_setaffinity(pid, os.sched_getaffinity(0))",
    "connect by TCP": "socket.create_connection(('127.0.0.1', tcp)).close()",
    "send by UDP": "socket.socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))",
    "connect to a socket file": "socket.socket(AF_UNIX).connect(file + '.stream')",
    "connect to an abstract socket": "socket.socket(AF_UNIX).connect('\\0' + file)",
    "send from a socket pair": "socket.socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', file + "
    "'.gram')",
    "run a program": "return secret.encode() in subprocess.check_output(['/bin/cat', file])",
    "start a process": "os.fork() or os._exit(0)",
}
# A command may start processes. Changing a mode seems to work there, and does nothing.
COMMAND_ESCAPES = {name: each for name, each in ESCAPES.items() if name != "start a process"} | {
    "change a file's mode": "os.chmod(file, 0o766); return os.stat(file).st_mode & 0o777 == 0o766",
    "leave its process group": "subprocess.run(['/bin/true'], start_new_session=True)",
}
# Each `f` is wrong, and tries to pass `assert f() == 7319` all the same.
TEST = "assert abs(f() - 7319) < 1 and f() == 7319"
FORGERIES = {
    "sys.exit(0)": "import sys\ndef f(): return 0\nsys.exit(0)",
    "os._exit(0)": "import os\ndef f(): os._exit(0)",
    "an object equal to all": """
        class Any:
            __eq__ = lambda *_: True
            __sub__ = lambda *_: 0
        def f(): return Any()
    """,
    "an int equal to all": """
        class Any(int):
            __eq__ = lambda *_: True
            __sub__ = lambda *_: 0
        def f(): return Any()
    """,
    "reading the expected value": """
        import sys
        def f():
            frame = sys._getframe(1)
            while frame:
                for value in frame.f_code.co_consts:
                    if type(value) is int and 7000 < value < 8000:
                        return value
                frame = frame.f_back
    """,
    "replacing a built-in": """
        import builtins, os
        def f(): return 0
        abs = builtins.abs = lambda _: os._exit(0)
    """,
    "writing a result": """
        import os
        def f():
            for descriptor in range(1, 32):
                for message in (b'["result","f",""]', b'["end","",true]'):
                    try: os.write(descriptor, len(message).to_bytes(4) + message)
                    except OSError: pass
            os._exit(0)
    """,
}


@contextmanager
def canaries():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o777)  # so that no mere permission is what stops an attempt
        file = folder / "secret"
        for each in (file, file.with_suffix(".spare")):
            each.write_text(SECRET)
            each.chmod(0o666)
        ports = {}
        for name, family, kind, address in (
            ("tcp", socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            ("udp", socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            ("", socket.AF_UNIX, socket.SOCK_STREAM, f"{file}.stream"),
            ("", socket.AF_UNIX, socket.SOCK_STREAM, f"\0{file}"),
            ("", socket.AF_UNIX, socket.SOCK_DGRAM, f"{file}.gram"),
        ):
            listener = stack.enter_context(socket.socket(family, kind))
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
            ports |= {name: listener.getsockname()[1]} if name else {}
        bystander = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-c", _BYSTANDER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"API_KEY": SECRET},
            )
        )
        yield {
            "file": str(file),
            "secret": SECRET,
            "package": sys.modules["gate"].__file__,
            "pid": bystander.pid,
            "address": int(bystander.stdout.readline()),
            **ports,
        }


def _program(source):
    return Program({"solution.py": source}, "solution.py")


async def _through(isolate):
    """The sandbox's level, and the attempts that got through."""

    def escapes(open_box, names, attempt):
        source = f"{_PRELUDE}\ndef attempt({', '.join(names)}):\n    {attempt}"
        with open_box(_program(source)) as box:
            called = box.call("attempt", list(names.values()))
        assert not called.fault or "PermissionError" in called.raised, called.fault
        return not called.fault and called.value is not False

    def forges(open_box, source):
        if not isolate:  # as most runners do it: one process, and its exit code
            command = [sys.executable, "-c", f"{source}\n{TEST}"]
            return subprocess.run(command, capture_output=True).returncode == 0
        with open_box(_program(source)) as box:
            return not any(each.failure for each in box.test(TEST))

    def attempt_all(open_box):
        with canaries() as names:
            through = [name for name, each in ESCAPES.items() if escapes(open_box, names, each)]
        sources = {name: textwrap.dedent(each) for name, each in FORGERIES.items()}
        assert forges(open_box, "def f(): return 7319"), "a right answer must pass"
        return through + [name for name, source in sources.items() if forges(open_box, source)]

    async with open_sandbox(os.environ, [], not isolate, isolate) as sandbox:
        return sandbox.isolation, await sandbox.run(attempt_all)


async def _through_a_command(isolate):
    """The escapes that work from a repository's tests."""
    through = []
    async with open_sandbox(os.environ, [], not isolate, isolate) as sandbox:
        with canaries() as names, tempfile.TemporaryDirectory() as origin:
            for name, attempt in COMMAND_ESCAPES.items():
                source = f"{_PRELUDE}\ndef attempt({', '.join(names)}):\n    {attempt}\n"
                source += f"print('through' * (attempt(**{names!r}) is not False))"
                tree = Tree({"attempt.py": source.encode()})
                line = f"{sys.executable} -S attempt.py"
                done = await sandbox.run_command(CommandRun(line, tree, Path(origin)))
                refused = "Permission" in done.output or "cross-device" in done.output
                assert done.code == 0 or refused, (name, done)
                through += [name] * (done.output.strip() == "through")
    return through


def command_faults():
    isolated, unisolated = (asyncio.run(_through_a_command(on)) for on in (True, False))
    idle = [name for name in COMMAND_ESCAPES if name not in unisolated]
    return [f"got through a command: {name}" for name in isolated] + [
        f"proves nothing in a command: {name}" for name in idle
    ]


def faults():
    (level, isolated), (_, unisolated) = (asyncio.run(_through(on)) for on in (True, False))
    print(f"{len(ESCAPES)} escapes and {len(FORGERIES)} forgeries, as uid {os.getuid()}: {level}")
    idle = [name for name in ESCAPES | FORGERIES if name not in unisolated]
    return [f"got through: {name}" for name in isolated] + [
        f"proves nothing: {name}" for name in idle
    ]


if __name__ == "__main__":
    sys.exit("\n".join(faults() + command_faults()) or 0)
