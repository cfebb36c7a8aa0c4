"""Screens code for commands, connections and file access. It is a review aid, not a sandbox."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from gate.code.analysis.syntax import Function, Names, imports, names_in, roots_of, tree_of, uses

Hazard = Literal["commands", "network", "files", "deletion"]
DOINGS: dict[Hazard, str] = {
    "commands": "run commands",
    "network": "use the network",
    "files": "read or write files",
    "deletion": "delete files",
}
_NAMES: dict[Hazard, str] = {
    "commands": r"(subprocess|pty|ctypes|multiprocessing)(\..*)?|__import__|importlib\..*"
    r"|os\.(system|popen|exec\w+|spawn\w+|posix_spawnp?|fork\w*|kill\w*|startfile)"
    r"|asyncio\.create_subprocess_\w+",
    "network": r"(socket|ssl|http\.(client|server)|urllib\.request|urllib3|requests|httpx|aiohttp"
    r"|ftplib|smtplib|telnetlib|paramiko|xmlrpc|socketserver)(\..*)?"
    r"|asyncio\.(open_connection|start_server)",
    "deletion": r"os\.(remove|removedirs|rmdir|unlink|truncate)|shutil\.rmtree",
    "files": r"(io\.|os\.|codecs\.|builtins\.)?open|(shutil|tempfile|shelve|glob|fileinput)(\..*)?"
    r"|os\.(mkdir|makedirs|rename|replace|chmod|chown|listdir|scandir|walk|symlink|link)",
}
_PATTERNS = {hazard: re.compile(pattern) for hazard, pattern in _NAMES.items()}
# The parts of those modules that only work something out.
_HARMLESS = re.compile(
    r"socket\.(inet_\w+|[hn]to[hn][ls]|AF_\w+|error)|http\.client\.(responses|[A-Z_]+)(\..*)?"
    r"|shutil\.get_terminal_size|glob\.escape|multiprocessing\.cpu_count"
    r"|subprocess\.list2cmdline|ctypes\.c_u?(int\d*|long|float|double)"
)
# The methods of a path. Any class may have one of the same name.
_METHODS: dict[str, Hazard] = {
    **dict.fromkeys(["unlink", "rmdir"], "deletion"),
    **dict.fromkeys(["read_text", "read_bytes", "write_text", "write_bytes"], "files"),
    **dict.fromkeys(["open", "touch", "mkdir"], "files"),
}


def hazards_in(
    tree: ast.Module, nodes: Iterable[ast.AST], path: str = "", files: Mapping[str, str] = {}
) -> Iterator[tuple[Hazard, str]]:
    """Yields what these parts of the tree would do, each with the name that shows it. The tree is
    that of `path` among the `files`."""
    names = names_in(tree, path)
    local_roots = roots_of(files) - sys.stdlib_module_names
    used = {name for node in uses(tree) for name in names.outside(node)}
    # An import is no hazard where it serves something harmless. Other uses of it still are.
    excused = tuple(f"{name}." for name in filter(_HARMLESS.fullmatch, used))
    for root in nodes:
        called = {node.func for node in ast.walk(root) if isinstance(node, ast.Call)}
        inner = {node.value for node in ast.walk(root) if isinstance(node, ast.Attribute)}
        outermost = [node for node in uses(root) if node not in inner]
        for name in [
            *(full for _, full, _ in imports(root, path) if not _leads_to(full, excused)),
            *(name for node in outermost for name in sorted(names.outside(node))),
        ]:
            if name.partition(".")[0] not in local_roots and (hazard := _hazard(name)):
                yield hazard, name
        for node in outermost:
            if isinstance(node, ast.Attribute) and node.attr in _METHODS:
                is_unknown = node in called and not _is_defined(node.attr, tree, files)
                if is_unknown or _is_from_library(node, names, tree, local_roots):
                    yield _METHODS[node.attr], min(names.outside(node), default=f".{node.attr}")


def _leads_to(module: str, names: Iterable[str]) -> bool:
    return any(name.startswith(f"{module}.") for name in names)


def _hazard(name: str) -> Hazard | None:
    found = (hazard for hazard, pattern in _PATTERNS.items() if pattern.fullmatch(name))
    return None if _HARMLESS.fullmatch(name) else next(found, None)


def _is_defined(method: str, tree: ast.Module, files: Mapping[str, str]) -> bool:
    others = (tree_of(text) for p, text in files.items() if p.endswith(".py") and method in text)
    return any(
        node.name == method
        if isinstance(node, Function)
        else isinstance(node, ast.Attribute) and (node.attr, type(node.ctx)) == (method, ast.Store)
        for each in (tree, *others)
        for node in ast.walk(each)
    )


def _is_from_library(
    method: ast.Attribute, names: Names, tree: ast.Module, local_roots: set[str]
) -> bool:
    """Whether it is a function like `gzip.open`, or a method of something made by `pathlib`."""
    libraries = {full.partition(".")[0] for _, full, _ in imports(tree)} - local_roots
    return any(name.partition(".")[0] in libraries for name in names.outside(method)) or any(
        name.partition(".")[0] == "pathlib" for name in names.origins(method.value)
    )
