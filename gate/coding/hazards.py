"""Screens code for commands, connections and file access. It is a review aid, not a sandbox."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from gate.coding.syntax import aliases, bound_names, dotted, imports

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
    "deletion": r"os\.(remove|removedirs|rmdir|unlink|truncate)|shutil\.rmtree|.*\.(unlink|rmdir)",
    "files": r"(io\.|os\.|codecs\.|builtins\.)?open|(shutil|tempfile|shelve|glob|fileinput)(\..*)?"
    r"|os\.(mkdir|makedirs|rename|replace|chmod|chown|listdir|scandir|walk|symlink|link)"
    r"|.*\.((read|write)_(text|bytes)|open|touch|mkdir)",
}
_PATTERNS = {hazard: re.compile(pattern) for hazard, pattern in _NAMES.items()}


def hazards_in(tree: ast.Module, nodes: Iterable[ast.AST]) -> Iterator[tuple[Hazard, str]]:
    """What these parts of the tree would do, each with the name that shows it."""
    known, own = aliases(tree), set(bound_names(tree))
    stars = [full[:-1] for name, full, _ in imports(tree) if name == "*"]
    for root in nodes:
        called = {node.func for node in ast.walk(root) if isinstance(node, ast.Call)}
        names = [full for _, full, _ in imports(root)]
        for node in ast.walk(root):
            if isinstance(node, ast.Name | ast.Attribute):
                name = dotted(node, known)
                # A variable may well be called `open` or `requests`.
                if name.partition(".")[0] not in own:
                    names += [name, *(star + name for star in stars if node in called)]
                elif node in called and isinstance(node, ast.Attribute):
                    names.append(f".{node.attr}")
        for name in names:
            for hazard, pattern in _PATTERNS.items():
                if pattern.fullmatch(name):
                    yield hazard, name
                    break
