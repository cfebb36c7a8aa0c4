"""Runs a suite's test scripts in a sandbox of their own, from which they call the code.

Each top-level `assert` or call is a test, as is each `test*` function, and each such method
of a unittest class or a `Test*` class.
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

from gate.code.sandbox.channel import Channel, Ended
from gate.code.sandbox.remote import Remote, Unsendable

FILE = "<tests>"
NEEDS_COMMAND = "which the built-in runner cannot do. Run such tests with `test_command`"
_Function = ast.FunctionDef | ast.AsyncFunctionDef

# A script that imports no more than these, and sets no attribute, leaves nothing behind.
_STATELESS = frozenset(
    "collections copy functools itertools math operator random re string typing".split()  # noqa: SIM905
)
_brief = reprlib.Repr()
_brief.maxlist = _brief.maxtuple = _brief.maxdict = _brief.maxset = 20
_brief.maxstring = _brief.maxother = 120


class Script(NamedTuple):
    # Each statement, with its text if it is a test, and the name that it defines.
    steps: list[tuple[CodeType, str, str]]
    lines: list[str]
    imports: set[str]
    sets_attributes: bool
    # Functions that are named like tests, but take arguments from the script itself.
    helpers: set[str]
    obstacle: str


@lru_cache(maxsize=2000)
def compiled(source: str) -> Script:
    tree, steps = ast.parse(source), []
    for statement in _statements(tree):
        is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        is_test = isinstance(statement, ast.Assert) or (is_call and _is_check(statement))
        code = compile(ast.Module([statement], []), FILE, "exec", dont_inherit=True)
        if not (is_call and ast.unparse(statement).startswith("unittest.main(")):
            text = ast.unparse(statement) if is_test else ""
            steps.append((code, text, getattr(statement, "name", "")))
    nodes = list(ast.walk(tree))
    imports = {a.name for n in nodes if isinstance(n, ast.Import) for a in n.names}
    imports |= {n.module or "" for n in nodes if isinstance(n, ast.ImportFrom)}
    stores = any(isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load) for n in nodes)
    roots = {name.partition(".")[0] for name in imports}
    used = {n.id for n in nodes if isinstance(n, ast.Name)}
    used |= {n.asname or n.name for n in nodes if isinstance(n, ast.alias)}
    helpers = {n.name for n in tree.body if isinstance(n, _Function) and _needed(n)} & used
    obstacle = next(_obstacles(tree, roots, helpers), "")
    return Script(steps, source.split("\n"), roots, stores, helpers, obstacle)


def _statements(tree: ast.Module) -> Iterator[ast.stmt]:
    """Yields the script's top-level statements, and those under `if __name__ == "__main__"` if it
    holds asserts of its own."""
    for statement in tree.body:
        is_main = isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)
        if is_main and any(isinstance(node, ast.Assert) for node in ast.walk(statement)):
            yield from getattr(statement, "body", ())
        else:
            yield statement


def _is_check(statement: Any) -> bool:
    """Whether the statement tests something. `check(f)` is a test. `cart.add(1)` only prepares
    one."""
    return isinstance(statement.value.func, ast.Name) and statement.value.func.id != "print"


def _obstacles(tree: ast.Module, imports: set[str], helpers: set[str]) -> Iterator[str]:
    for node in ast.walk(tree):
        for decorator in map(ast.unparse, getattr(node, "decorator_list", ())):
            for word in ("fixture", "parametrize", "given"):
                if decorator.partition("(")[0].endswith((word, f"{word}s")):
                    yield f"it uses `{word}`"
        # A patch would change the tests' own process, and not the code's.
        called = ast.unparse(node.func).split(".") if isinstance(node, ast.Call) else []
        if imports & {"unittest", "mock"} and (called[:1] == ["patch"] or _is_mocks(called)):
            yield "it uses `patch`"
    classes = (n for n in ast.walk(tree) if isinstance(n, ast.ClassDef))
    owners: list[Any] = [tree, *(n for n in classes if n.name.startswith("Test") or n.bases)]
    for owner in owners:
        for test in (n for n in owner.body if isinstance(n, _Function)):
            if test.name.startswith("test") and test.name not in helpers:
                yield from _unrunnable(test, is_method=owner is not tree)


def _is_mocks(called: list[str]) -> bool:
    return "mock" in called and "patch" in called


def _needed(function: _Function) -> int:
    return len(function.args.args) - len(function.args.defaults)


def _unrunnable(test: _Function, is_method: bool) -> Iterator[str]:
    if _needed(test) > is_method and not test.decorator_list:
        yield f"`{test.name}` takes a fixture"
    if any(isinstance(s, ast.Expr) and isinstance(s.value, ast.Yield) for s in _own(test)):
        yield f"`{test.name}` yields its tests"


def _own(node: ast.AST) -> Iterator[ast.AST]:
    """Yields what is in it, but not in a function that it defines."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _Function):
            yield child
            yield from _own(child)


class _Broken(Exception):
    """The script is at fault."""


def serve(channel: Channel, packages: list[str]) -> None:
    sys.path += packages
    while True:
        source, modules = channel.receive(descriptors=1)
        with socket.socket(fileno=channel.descriptors[0]) as link:
            link.setblocking(True)
            script, results = compiled(source), 0
            try:
                for name, failure in _Run(script, modules, Remote(Channel(link))).results():
                    channel.send(["result", name, failure])
                    results += 1
                broken = "" if results else "it holds no assert, test function or unittest class"
            except _Broken as error:
                broken = str(error)
        reusable = not script.sets_attributes and script.imports <= _STATELESS | set(modules)
        channel.send(["end", broken, reusable])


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
    def __init__(self, script: Script, modules: list[str], remote: Remote) -> None:
        self._script, self._remote = script, remote
        self._names = {"__name__": "tests", "__builtins__": _Names(remote, modules)}

    def results(self) -> Iterator[tuple[str, str]]:
        if self._script.obstacle:
            raise _Broken(f"{self._script.obstacle}, {NEEDS_COMMAND}")
        random.seed(0)
        # Taken as they come, since a later test of the same name would hide an earlier one.
        defined = []
        for code, text, name in self._script.steps:
            failure = self._attempt(partial(exec, code, self._names))
            if text or failure:
                yield text or "the set-up", failure
            if failure and not text:
                return
            defined += [(name, self._names[name])] if name else []
        for name in ("setUpModule", "setup_module"):
            if failure := self._attempt(partial(_hook, self._names.get(name))):
                yield "the set-up", failure
                return
        seen = {id(value) for _, value in defined}
        others = [each for each in self._names.items() if id(each[1]) not in seen]
        for name, value in (*defined, *others):
            for title, test in self._tests_in(name, value):
                yield title, self._attempt(test)

    def _tests_in(self, name: str, value: Any) -> Iterator[tuple[str, Callable[[], Any]]]:
        unittest = sys.modules.get("unittest")
        is_named_so = name.startswith("test") and name not in self._script.helpers
        if isinstance(value, FunctionType) and is_named_so:
            hooks = map(self._names.get, ("setup_function", "teardown_function"))
            yield name, partial(_between, value, *hooks)
        elif not isinstance(value, type):
            return
        elif unittest and issubclass(value, unittest.TestCase):
            for method in unittest.defaultTestLoader.getTestCaseNames(value):
                yield f"{name}.{method}", partial(_run_unittest, value(method))
        elif name.startswith("Test") and value.__module__ == "tests":
            for member in dir(value):
                if member.startswith("test") and callable(getattr(value, member)):
                    yield f"{name}.{member}", partial(_run_method, value, member)
                elif member.startswith("Test"):
                    yield from self._tests_in(f"{name}.{member}", getattr(value, member))

    def _attempt(self, test: Callable[[], Any]) -> str:
        self._remote.last_call, self._remote.got_array, failure = None, False, ""
        try:
            _finish(test())
        except Ended:
            pass
        except BaseException as error:
            failure = self._explain(error)
            if type(error).__name__ in ("Skipped", "SkipTest") and not _is_the_codes(error):
                raise _Broken(f"it skips a test, {NEEDS_COMMAND}") from None
            misused = isinstance(error, AttributeError | TypeError) and not _is_the_codes(error)
            if misused and self._remote.got_array:
                raise _Broken(f"it uses the code's numpy array as one, {NEEDS_COMMAND}") from None
            innocent = not self._remote.requests and not isinstance(error, AssertionError)
            if innocent or isinstance(error, Unsendable):
                raise _Broken(failure) from None
        # The empty cause of a closed channel is filled in by whoever saw the process end.
        return f"\0{self._remote.ended}" if self._remote.ended else failure

    def _explain(self, error: BaseException) -> str:
        line, trace = "", error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == FILE:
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


def _is_the_codes(error: BaseException) -> bool:
    return "_gate_text" in vars(error)


def _finish(outcome: Any) -> None:
    if isinstance(outcome, CoroutineType):
        importlib.import_module("asyncio").run(outcome)


def _hook(function: Any, subject: Any = None) -> None:
    """Calls a set-up or tear-down function, if there is one. pytest gives a set-up its test, if it
    has a parameter for that."""
    if function:
        takes = function.__code__.co_argcount - hasattr(function, "__self__")
        function(*[subject][:takes])


def _between(test: Callable[[], Any], before: Any, after: Any) -> None:
    _hook(before, test)
    try:
        _finish(test())
    finally:
        _hook(after, test)


def _run_method(kind: type, name: str) -> None:
    _hook(getattr(kind, "setup_class", None), kind)
    owner = kind()
    hooks = (getattr(owner, hook, None) for hook in ("setup_method", "teardown_method"))
    _between(getattr(owner, name), *hooks)


def _run_unittest(case: Any) -> None:
    """Runs one test of unittest's. Raises what the test did. One that is skipped has not passed."""
    unittest, errors = sys.modules["unittest"], []
    result = unittest.TestResult()
    result.addError = result.addFailure = lambda _, info: errors.append(info[1])
    result.addSubTest = lambda _, __, info: errors.extend(info[1:2] if info else ())
    unittest.TestSuite([case]).run(result)
    if errors:
        raise errors[0]
    method = getattr(case, case.id().rpartition(".")[2])
    if any(getattr(each, "__unittest_skip__", False) for each in (case, method)):
        raise unittest.SkipTest
    if result.skipped or result.unexpectedSuccesses:
        raise AssertionError("the test did not run as it should")
