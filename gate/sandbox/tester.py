"""Runs a suite's test scripts in a sandbox of their own, from which they call the code.

Each top-level `assert` or call is a test, as is each `test*` function and unittest method.
"""

import ast
import builtins
import importlib
import random
import reprlib
import socket
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import CodeType, CoroutineType, FunctionType, SimpleNamespace
from typing import Any, NamedTuple

from gate.sandbox.channel import Channel, Ended
from gate.sandbox.remote import Remote, Unsendable

_FILE = "<tests>"
# A script that imports no more than these, and sets no attribute, leaves nothing behind.
_STATELESS = frozenset(
    "collections copy functools itertools math operator random re string typing".split()  # noqa: SIM905
)
_brief = reprlib.Repr()
_brief.maxlist = _brief.maxtuple = _brief.maxdict = _brief.maxset = 20
_brief.maxstring = _brief.maxother = 120


class _Script(NamedTuple):
    # Each statement, with its text if it is a test.
    steps: list[tuple[CodeType, str]]
    lines: list[str]
    imports: set[str]
    sets_attributes: bool


class _Broken(Exception):
    """The script is at fault."""


def serve(channel: Channel, packages: list[str]) -> None:
    sys.path += packages
    while True:
        source, modules = channel.receive(descriptors=1)
        with socket.socket(fileno=channel.descriptors[0]) as link:
            link.setblocking(True)
            script, results = _compiled(source), 0
            try:
                for name, failure in _Run(script, modules, Remote(Channel(link))).results():
                    channel.send(["result", name, failure])
                    results += 1
                broken = "" if results else "it holds no assert, test function or unittest class"
            except _Broken as error:
                broken = str(error)
        reusable = not script.sets_attributes and script.imports <= _STATELESS | set(modules)
        channel.send(["end", broken, reusable])


@lru_cache(maxsize=2000)
def _compiled(source: str) -> _Script:
    tree, steps = ast.parse(source), []
    for statement in tree.body:
        is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        is_test = isinstance(statement, ast.Assert) or (is_call and _is_check(statement))
        code = compile(ast.Module([statement], []), _FILE, "exec", dont_inherit=True)
        if not (is_call and ast.unparse(statement).startswith("unittest.main(")):
            steps.append((code, ast.unparse(statement) if is_test else ""))
    nodes = list(ast.walk(tree))
    imports = {a.name for n in nodes if isinstance(n, ast.Import) for a in n.names}
    imports |= {n.module or "" for n in nodes if isinstance(n, ast.ImportFrom)}
    stores = any(isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load) for n in nodes)
    return _Script(steps, source.split("\n"), {name.partition(".")[0] for name in imports}, stores)


def _is_check(statement: Any) -> bool:
    """`check(f)` is a test. `cart.add(1)` only prepares one."""
    return isinstance(statement.value.func, ast.Name) and statement.value.func.id != "print"


class _Names(dict[str, Any]):
    """The built-ins, behind which stand the code's names: it can never replace `len` or `math`."""

    def __init__(self, remote: Remote, modules: list[str]) -> None:
        super().__init__(vars(builtins), __import__=self._import)
        self._remote, self._modules = remote, modules

    def __missing__(self, name: str) -> Any:
        if name in ("math", "sys", "re", "collections", "itertools", "random", "string"):
            return importlib.import_module(name)
        return self._remote.get("find", name)

    def _import(
        self, name: str, _g: Any = None, _l: Any = None, names: Any = (), level: int = 0
    ) -> Any:
        if (package := name.partition(".")[0]) not in self._modules:
            return builtins.__import__(name, None, None, names, level)
        module = self._remote.get("find", f"{name}:")
        if not names:
            return self._remote.get("find", f"{package}:")
        if "*" in names:
            return SimpleNamespace()  # its names are found all the same, behind the built-ins
        return SimpleNamespace(**{each: self._member(module, name, each) for each in names})

    def _member(self, module: Any, name: str, member: str) -> Any:
        try:
            return getattr(module, member)
        except AttributeError:
            if hasattr(module, "__path__"):
                return self._remote.get("find", f"{name}.{member}:")
            raise NameError(f"name {member!r} is not defined") from None


class _Run:
    def __init__(self, script: _Script, modules: list[str], remote: Remote) -> None:
        self._script, self._remote = script, remote
        self._names = {"__name__": "tests", "__builtins__": _Names(remote, modules)}

    def results(self) -> Iterator[tuple[str, str]]:
        random.seed(0)
        for code, text in self._script.steps:
            failure = self._attempt(partial(exec, code, self._names))
            if text or failure:
                yield text or "the set-up", failure
            if failure and not text:
                return
        unittest = sys.modules.get("unittest")
        for name, value in list(self._names.items()):
            if isinstance(value, FunctionType) and name.startswith("test"):
                yield name, self._attempt(value)
            elif unittest and isinstance(value, type) and issubclass(value, unittest.TestCase):
                for method in unittest.defaultTestLoader.getTestCaseNames(value):
                    yield f"{name}.{method}", self._attempt(partial(_run_unittest, value(method)))

    def _attempt(self, test: Callable[[], Any]) -> str:
        self._remote.last_call, failure = None, ""
        try:
            if isinstance(outcome := test(), CoroutineType):
                importlib.import_module("asyncio").run(outcome)
        except Ended:
            pass
        except BaseException as error:
            failure = self._explain(error)
            innocent = not self._remote.requests and not isinstance(error, AssertionError)
            if innocent or isinstance(error, Unsendable):
                raise _Broken(failure) from None
        # The empty cause of a closed channel is filled in by whoever saw the process end.
        return f"\0{self._remote.ended}" if self._remote.ended else failure

    def _explain(self, error: BaseException) -> str:
        line, trace = "", error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == _FILE:
                line = self._script.lines[trace.tb_lineno - 1].strip()
            trace = trace.tb_next
        text = " ".join(str(vars(error).get("_gate_text", error))[:500].split())
        raised = f"{type(error).__name__}: {text}".removesuffix(": ")
        parts = [
            f"`{line[:300]}` failed" if line else "",
            "" if raised == "AssertionError" else raised,
        ]
        if self._remote.last_call:
            function, args, answer = self._remote.last_call
            call = f"{function!r}({', '.join(map(_brief.repr, args))})"
            parts.append("" if answer.error else f"{call} gave {_brief.repr(answer.value)}")
        return "; ".join(filter(None, parts)) or raised


def _run_unittest(case: Any) -> None:
    """Raises what the test did. One that is skipped has not passed."""
    unittest, errors = sys.modules["unittest"], []
    result = unittest.TestResult()
    result.addError = result.addFailure = lambda _, info: errors.append(info[1])
    result.addSubTest = lambda _, __, info: errors.extend(info[1:2] if info else ())
    unittest.TestSuite([case]).run(result)
    if errors:
        raise errors[0]
    if result.skipped or result.unexpectedSuccesses:
        raise AssertionError("the test did not run as it should")
