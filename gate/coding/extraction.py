"""Finds the one file that a task asks for, in a chat reply or a bare completion."""

import ast
import re
from collections.abc import Collection

from gate.coding.blocks import Block, blocks_in
from gate.coding.syntax import Unusable, aliases, definitions, parse, parses, tree_of

_CODE_START = re.compile(r"^(?:def |class |import |from \S+ import |async def |@)", re.MULTILINE)
MAX_BLOCKS = 50


def find_file(reply: str, path: str, wanted: Collection[str], stub: str = "") -> dict[str, str]:
    """The file at `path`, and any others that the reply names. The tests use the `wanted` names.

    A `stub` is the start of the file, which the reply continues or repeats.
    """
    if not reply.strip():
        raise Unusable("is empty")
    if parses(stub + reply) or not (blocks := blocks_in(reply)[-MAX_BLOCKS:]):
        continues = bool(stub) and (parses(stub + reply) or reply.lstrip("\n")[0].isspace())
        return {path: stub + reply if continues else _behind(stub, _without_prose(reply))}
    python = [block for block in blocks if block.is_python]
    if not python:
        raise Unusable("has no block of Python")
    # A draft comes before the final version, and examples of use come after it.
    chosen = max(reversed(python), key=lambda block: _merit(block, path, wanted))
    earlier = [
        block for block in python[: python.index(chosen)] if block.path in (None, chosen.path)
    ]
    others = {b.path: b.text for b in blocks if b.path not in (None, path, chosen.path)}
    return {**others, path: _behind(stub, _with_helpers(chosen.text, earlier))}


def _merit(block: Block, path: str, wanted: Collection[str]) -> tuple[bool, bool, bool]:
    # By pattern, so that a final version with a syntax error still outranks its draft.
    defined = set(re.findall(r"^(?:async +)?(?:def|class) +(\w+)", block.text, re.MULTILINE))
    return not defined.isdisjoint(wanted), block.path in (None, path), bool(defined)


def _with_helpers(code: str, earlier: list[Block]) -> str:
    """The code, behind the earlier blocks that define what it uses and lacks."""
    for block in reversed(earlier):
        tree, helper = tree_of(code), tree_of(block.text)
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        if (used - _names(tree)) & _names(helper):
            kept = (n for n in helper.body if not isinstance(n, ast.Expr | ast.Assert | ast.If))
            code = "\n".join([*map(ast.unparse, kept), code])
    return code


def _names(tree: ast.Module) -> set[str]:
    return {*definitions(tree), *aliases(tree)}


def _behind(stub: str, code: str) -> str:
    return code if not stub or "from __future__" in code else f"{stub}\n{code}"


def _without_prose(reply: str) -> str:
    if parses(reply) or not (start := _CODE_START.search(reply)):
        return reply
    code = reply[start.start() :]
    if isinstance(error := parse(code), SyntaxError) and error.lineno:
        lines = code.split("\n")
        head, rest = lines[: error.lineno - 1], "\n".join(lines[error.lineno - 1 :])
        # Only a closing paragraph is dropped: not a broken line, and no code that follows one.
        if head and not head[-1].strip() and rest[:1].isalpha() and not _CODE_START.search(rest):
            return "\n".join(head)
    return code
