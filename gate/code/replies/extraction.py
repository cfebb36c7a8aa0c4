"""Finds the one file that a task asks for, in a chat reply or a bare completion."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable, Mapping

from gate.code.analysis.syntax import (
    Unusable,
    aliases,
    bound_names,
    definitions,
    parse,
    parses,
    tree_of,
)
from gate.code.replies.blocks import Block, blocks_in
from gate.code.replies.edits import holds_edits
from gate.code.replies.patches import lay_over
from gate.code.replies.paths import is_example
from gate.model.text import quote

_CODE_START = re.compile(r"^(?:def |class |import |from \S+ import |async def |@)", re.MULTILINE)
_FUTURE = re.compile(r"^from __future__ import [\w ,]+$", re.MULTILINE)
MAX_BLOCKS = 50


def edit_file(
    files: Mapping[str, str], reply: str, path: str, wanted: Collection[str], stub: str = ""
) -> dict[str, str]:
    """Returns the edited file. As `find_file`, but the reply may also be an edit of the file as it
    stands in `files`."""
    if holds_edits(reply) and not parses(reply):
        blocks = [block for block in blocks_in(reply) if block.is_python and not block.is_edit]
        if not any(_defined(block) & set(wanted) for block in blocks if not block.is_disowned):
            start = {path: files[path]} if path in files else {}
            if path not in (edited := lay_over(start, reply, path, [path])):
                raise Unusable(f"has no {quote(path)}")
            return edited
    return find_file(reply, path, wanted, stub)


def find_file(reply: str, path: str, wanted: Collection[str], stub: str = "") -> dict[str, str]:
    """Returns the file at `path`, and any others that the reply names. The tests use the `wanted`
    names.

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
    at = max(reversed(range(len(python))), key=lambda at: _merit(python[at], path, wanted))
    chosen = python[at]
    earlier, later = (
        [block for block in part if block.path in (None, chosen.path) and not block.is_disowned]
        for part in (python[:at], python[at + 1 :])
    )
    code = _with_later_helpers(_with_helpers(chosen.text, earlier), later)
    others = {
        block.path: block.text
        for block in blocks
        if block.path not in (None, path, chosen.path)
        and not (block.shows_use or block.is_disowned)
    }
    return {**others, path: _behind(stub, code)}


def _merit(block: Block, path: str, wanted: Collection[str]) -> tuple[bool, ...]:
    defined = _defined(block)
    is_answer = not (block.is_edit or block.is_disowned or is_example(block.path or ""))
    return not defined.isdisjoint(wanted), is_answer, block.path in (None, path), bool(defined)


def _defined(block: Block) -> set[str]:
    # By pattern, so that a final version with a syntax error still outranks its draft.
    return set(re.findall(r"^(?:async +)?(?:def|class) +(\w+)", block.text, re.MULTILINE))


def _with_helpers(code: str, earlier: list[Block]) -> str:
    """Returns the code, behind the earlier blocks that define what it uses and lacks."""
    for block in reversed(earlier):
        tree, helper = tree_of(code), tree_of(block.text)
        if (_used(tree) - _names(tree)) & _names(helper):
            kept = (n for n in helper.body if not isinstance(n, ast.Expr | ast.Assert | ast.If))
            code = _joined(kept, code)
    return code


def _with_later_helpers(code: str, later: list[Block]) -> str:
    """Returns the code with what later blocks define for it. Later blocks also show the code in
    use, so only the statements that it needs are taken."""
    if not later:
        return code
    offered = [
        (node, _names(ast.Module([node], [])))
        for block in later
        for node in tree_of(block.text).body
    ]
    tree = tree_of(code)
    known = {*bound_names(tree), *aliases(tree), *dir(builtins)}
    lacking, taken = _used(tree) - known, set[ast.stmt]()
    for _ in range(MAX_BLOCKS):
        found = [(node, names) for node, names in offered if names & lacking]
        taken.update(node for node, _ in found)
        known.update(*(names for _, names in found))
        lacking = {n for node, _ in found for n in _used(node) - set(bound_names(node))} - known
    return _joined((node for node, _ in offered if node in taken), code)


def _joined(helpers: Iterable[ast.stmt], code: str) -> str:
    """Returns the pieces of code as one file. An import from `__future__` has to stay in front."""
    futures = [found[0] for found in _FUTURE.finditer(code)]
    if not (texts := list(map(ast.unparse, helpers))):
        return code
    return "\n".join([*futures, *texts, _FUTURE.sub("", code)])


def _used(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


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
