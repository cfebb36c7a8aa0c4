"""Whether a function keeps its signature."""

import ast

from gate.coding.scopes import Names
from gate.coding.syntax import Function, tree_of

_TYPE_MODULES = ("typing.", "collections.abc.", "collections.", "builtins.")


def written_signature(function: Function) -> str:
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return f"({ast.unparse(function.args)}){returns}"


def keeps_signature(old: Function, then: Names, new: Function, now: Names) -> bool:
    """An annotation may be added where there was none, or be another name for the same type."""
    if _shape(old.args) != _shape(new.args):
        return False
    return all(
        before is None
        or (after is not None and ast.dump(before) == ast.dump(after))
        or _type(before, then) == _type(after, now)
        for before, after in zip(_annotations(old), _annotations(new), strict=True)
    )


def _shape(arguments: ast.arguments) -> list[list[str | None]]:
    """The names of each kind of parameter, and the defaults."""
    return [
        [
            each.arg if isinstance(each, ast.arg) else each and ast.dump(each)
            for each in (value if isinstance(value, list) else [value])
        ]
        for _, value in ast.iter_fields(arguments)
    ]


def _annotations(function: Function) -> list[ast.expr | None]:
    parameters = (n for n in ast.iter_child_nodes(function.args) if isinstance(n, ast.arg))
    return [*(each.annotation for each in parameters), function.returns]


def _type(node: ast.AST | None, names: Names) -> frozenset[object]:
    """The members of the union that it is, so that `Optional[List[int]]` is `list[int] | None`."""
    match node:
        case None:
            return frozenset()
        case ast.Constant(value=str(text)) if len(body := tree_of(text).body) == 1:
            return _type(getattr(body[0], "value", None), names)
        case ast.BinOp(op=ast.BitOr()):
            return _type(node.left, names) | _type(node.right, names)
        case ast.Subscript():
            generic = _type(node.value, names)
            items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            if generic == {"literal"}:
                return frozenset(map(ast.dump, items))
            members = [_type(item, names) for item in items]
            if generic <= {"optional", "union"}:
                return frozenset(["None"] if "optional" in generic else []).union(*members)
            return frozenset([(generic, *members)])
        case ast.Name() | ast.Attribute():
            name = min(names.outside(node), key=len, default=ast.unparse(node))
            is_standard = name.startswith(_TYPE_MODULES)
            return frozenset([name.rpartition(".")[2].lower() if is_standard else name])
    return frozenset([ast.unparse(node)])
