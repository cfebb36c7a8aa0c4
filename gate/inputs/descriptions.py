"""Reads what options mean from their docstrings, for the schemas and the reference.

Python drops the text that follows a field, so it costs a run nothing and has to be read from the
source.
"""

import ast
import inspect
from functools import cache
from itertools import pairwise
from textwrap import dedent


def summary_of(kind: type) -> str:
    """The class's own docstring, on one line."""
    return _one_line(kind.__dict__.get("__doc__") or "")


def descriptions_of(kind: type) -> dict[str, str]:
    """By field, for those that have one. A field with none of its own has that of its base."""
    return {name: text for base in reversed(kind.__mro__) for name, text in _written_in(base)}


@cache
def _written_in(kind: type) -> tuple[tuple[str, str], ...]:
    try:
        [definition] = ast.parse(dedent(inspect.getsource(kind))).body
    except (OSError, TypeError, SyntaxError):  # built in, or made at run time
        return ()
    found = []
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found.append((name, _one_line(text)))
    return tuple(found)


def _one_line(text: str) -> str:
    return " ".join(text.split())
