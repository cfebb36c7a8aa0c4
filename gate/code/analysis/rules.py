"""What a change did to the code that it was given: rules that need no test to be run."""

import ast
import builtins
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from gate.code.analysis.syntax import (
    Function,
    Names,
    aliases,
    class_header,
    definitions,
    dotted,
    imports,
    module_name,
    names_in,
    parses,
    tree_of,
    uses,
)
from gate.code.replies.paths import changed_paths
from gate.model.text import quote

MAX_REEXPORTS = 5
CONSTRUCTS: dict[str, tuple[type, ...]] = {
    "for": (ast.For, ast.AsyncFor),
    "while": (ast.While,),
    "comprehension": (ast.comprehension,),
    "lambda": (ast.Lambda,),
    "try": (ast.Try, ast.TryStar),
    "global": (ast.Global,),
    "class": (ast.ClassDef,),
    "yield": (ast.Yield, ast.YieldFrom),
    "recursion": (),
}
_DOCSTRING = re.compile(r"""Expr\(value=Constant\(value=(['"])(?:\\.|(?!\1)[^\\])*\1\)\)(, )?""")

_TYPE_MODULES = ("typing.", "collections.abc.", "collections.", "builtins.")


@dataclass(frozen=True)
class Change:
    before: Mapping[str, str]
    after: Mapping[str, str]

    @cached_property
    def paths(self) -> list[str]:
        """The files that were added, edited or removed."""
        return sorted(changed_paths(self.before, self.after))

    @cached_property
    def trees(self) -> dict[str, ast.Module]:
        return {
            p: tree_of(self.after[p]) for p in self.paths if p in self.after and p.endswith(".py")
        }

    @cached_property
    def written(self) -> dict[str, list[ast.stmt]]:
        """By file, the statements and methods that were not there in this form."""
        written = {}
        for path, tree in self.trees.items():
            old = {ast.dump(node) for node in _units(tree_of(self.before.get(path)))}
            written[path] = [node for node in _units(tree) if not old or ast.dump(node) not in old]
        return written

    def definitions(self) -> Iterator[tuple[str, str, ast.stmt, ast.stmt | None]]:
        """Yields each old definition of a changed file: its file and name, and what has become of
        it."""
        for path in filter(_is_python, self.paths):
            now = definitions(self.trees.get(path, tree_of(None)))
            for name, old in definitions(tree_of(self.before.get(path))).items():
                yield path, name, old, now.get(name)

    @property
    def is_idle(self) -> bool:
        """Whether nothing has changed but layout, comments and docstrings."""
        return all(
            _starting_essence(path, self.before.get(path, ""))
            == _essence(path, self.after.get(path, ""))
            for path in self.paths
        )


def _is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


@lru_cache(maxsize=256)
def _starting_essence(path: str, text: str) -> str:
    """Returns what matters of a file that a task starts from. Every sample of a task starts from
    the same files."""
    return _essence(path, text)


def _essence(path: str, text: str) -> str:
    if not (_is_python(path) and parses(text)):
        return " ".join(text.split())
    return _DOCSTRING.sub("", ast.dump(tree_of(text)))


def _units(tree: ast.Module | ast.ClassDef) -> Iterator[ast.stmt]:
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            yield class_header(node)
            yield from _units(node)
        else:
            yield node


def broken_signatures(change: Change) -> Iterator[str]:
    """Yields the changed signatures of public functions. Whether one is `async` is left to the
    tests."""
    for path, name, old, new in change.definitions():
        last = name.rpartition(".")[2]
        if isinstance(old, Function) and (last == "__init__" or not last.startswith("_")):
            if not isinstance(new, Function):
                yield f"removes {quote(name)}"
                continue
            then, now = (
                names_in(tree_of(each[path]), path) for each in (change.before, change.after)
            )
            if not keeps_signature(old, then, new, now):
                yield f"changes the signature {quote(name + written_signature(old), 200)}"


def unrelated_changes(change: Change, may_change: Collection[str]) -> Iterator[str]:
    """Yields the changes to code that the task did not ask about, other than to layout and
    comments. Adding a definition is no change to the others."""
    for _, name, old, new in change.definitions():
        allowed = name in may_change or name.partition(".")[0] in may_change
        if not allowed and (new is None or ast.dump(old) != ast.dump(new)):
            yield (
                f"{'changes' if new else 'removes'} {quote(name)}, which the task does not concern"
            )


def forbidden_uses(change: Change, forbidden: Collection[str]) -> Iterator[str]:
    """Yields the uses of forbidden names. A name covers all that is in it, so `logging` covers
    `logging.info`. `.sort` is any method."""
    for path, nodes in change.written.items():
        names = names_in(change.trees[path], path)
        inner = [each for node in nodes for each in ast.walk(node)]
        used = [each for node in nodes for each in uses(node)]
        outside = {f"{full}." for node in nodes for _, full, _ in imports(node, path)}
        outside |= {f"{name}." for each in used for name in names.outside(each)}
        # A rule may name a function or a variable of the task's own, but `sum` is the builtin.
        prefixes = {f"{dotted(each, {})}." for each in used}
        for rule in forbidden:
            if rule in CONSTRUCTS:
                found = any(isinstance(node, CONSTRUCTS[rule]) for node in inner)
                found |= rule == "recursion" and _recurses(inner, names)
            elif rule.startswith("."):
                found = any(name.endswith(f"{rule}.") for name in outside | prefixes)
            else:
                meant = outside if _is_standard(rule) else outside | prefixes
                found = any(name.startswith((f"{rule}.", f"builtins.{rule}.")) for name in meant)
            if found:
                yield f"uses {quote(rule)}, which is forbidden"


def _is_standard(name: str) -> bool:
    root = name.partition(".")[0]
    return root in sys.stdlib_module_names or hasattr(builtins, root)


def _recurses(nodes: list[ast.AST], names: Names) -> bool:
    """Whether a function can reach itself, through others too."""
    functions = [node for node in nodes if isinstance(node, Function)]

    def called(name: ast.expr) -> Sequence[object]:
        match name:
            case ast.Name():
                return names.bindings(name)
            case ast.Attribute(value=ast.Name(id="self")):
                return [each for each in functions if each.name == name.attr]
        return []

    calls: dict[object, set[object]] = {
        node: {each for n in ast.walk(node) if isinstance(n, ast.Call) for each in called(n.func)}
        for node in functions
    }
    while leaves := [node for node, reached in calls.items() if reached.isdisjoint(calls)]:
        for node in leaves:
            del calls[node]
    return bool(calls)


def unused_helpers(change: Change, helpers: Collection[str]) -> Iterator[str]:
    """Yields the required helpers that the code does not use. An import alone is no use, and
    neither is a call to one's own copy of the helper."""
    used = set()
    for path, nodes in change.written.items() if helpers else ():
        names = names_in(change.trees[path], path)
        rewritten = {node for node in nodes if isinstance(node, Function)}
        for each in (each for node in nodes for each in uses(node)):
            used |= names.outside(each)
            if isinstance(each, ast.Attribute):
                used.add(dotted(each, {}))
            is_copy = isinstance(each, ast.Name) and rewritten.intersection(names.bindings(each))
            if (name := names.at_top(each)) and not is_copy and not names.outside(each):
                used.add(f"{module_name(path)}.{name}")
    used |= {origin for name in used for origin in _origins(name, change.after)}
    for helper in helpers:
        if not any(name == helper or name.endswith(f".{helper}") for name in used):
            yield f"does not use {quote(helper)}"


def _origins(name: str, files: Mapping[str, str]) -> Iterator[str]:
    """Yields the other names of something that one module of the repository takes from another."""
    for _step in range(MAX_REEXPORTS):
        module, _, last = name.rpartition(".")
        stem = module.replace(".", "/")
        paths = (f"{top}{stem}{end}" for top in ("", "src/") for end in (".py", "/__init__.py"))
        path = next(filter(files.__contains__, paths), "")
        if not (name := aliases(tree_of(files.get(path)), path).get(last, "")):
            return
        yield name


# Whether a function keeps its signature.


def written_signature(function: Function) -> str:
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return f"({ast.unparse(function.args)}){returns}"


def keeps_signature(old: Function, then: Names, new: Function, now: Names) -> bool:
    """Whether the function's signature is as it was. An annotation may be added where there was
    none, or be another name for the same type."""
    if _shape(old.args) != _shape(new.args):
        return False
    return all(
        before is None
        or (after is not None and ast.dump(before) == ast.dump(after))
        or _type(before, then) == _type(after, now)
        for before, after in zip(_annotations(old), _annotations(new), strict=True)
    )


def _shape(arguments: ast.arguments) -> list[list[str | None]]:
    """Returns the names of each kind of parameter, and the defaults."""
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
    """Returns the members of the union that it is, so that `Optional[List[int]]` is `list[int] |
    None`."""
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
