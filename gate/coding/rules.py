"""What a change did to the code that it was given: rules that need no test to be run."""

import ast
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from gate.coding.syntax import Function, aliases, definitions, dotted, imports, module_name, tree_of
from gate.model.text import quote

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


@dataclass(frozen=True)
class Change:
    before: Mapping[str, str]
    after: Mapping[str, str]

    @cached_property
    def paths(self) -> list[str]:
        """The files that were added, edited or removed."""
        every = sorted({*self.before, *self.after})
        return [path for path in every if self.before.get(path) != self.after.get(path)]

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

    def definitions(self) -> Iterator[tuple[str, ast.stmt, ast.stmt | None]]:
        """Each old definition of a changed file, with what has become of it."""
        for path in self.paths:
            now = definitions(self.trees.get(path, tree_of(None)))
            for name, old in definitions(tree_of(self.before.get(path))).items():
                yield name, old, now.get(name)


def _units(tree: ast.Module | ast.ClassDef) -> Iterator[ast.stmt]:
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            yield ast.ClassDef(node.name, node.bases, [], [], node.decorator_list)
            yield from _units(node)
        else:
            yield node


def broken_signatures(change: Change) -> Iterator[str]:
    """Of public functions. Whether one is `async` is left to the tests."""
    for name, old, new in change.definitions():
        last = name.rpartition(".")[2]
        if isinstance(old, Function) and (last == "__init__" or not last.startswith("_")):
            if not isinstance(new, Function):
                yield f"removes {quote(name)}"
            elif _signature(old) != _signature(new):
                yield f"changes the signature {quote(name + _signature(old), 200)}"


def _signature(function: Function) -> str:
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return f"({ast.unparse(function.args)}){returns}"


def unrelated_changes(change: Change, may_change: Collection[str]) -> Iterator[str]:
    """Layout and comments aside. Adding a definition is no change to the others."""
    for name, old, new in change.definitions():
        allowed = name in may_change or name.partition(".")[0] in may_change
        if not allowed and (new is None or ast.dump(old) != ast.dump(new)):
            yield (
                f"{'changes' if new else 'removes'} {quote(name)}, which the task does not concern"
            )


def forbidden_uses(change: Change, forbidden: Collection[str]) -> Iterator[str]:
    """A name covers all that is in it, so `logging` covers `logging.info`. `.sort` is any
    method."""
    for path, nodes in change.written.items():
        known = aliases(change.trees[path], path)
        names = {f"{full}." for node in nodes for _, full, _ in imports(node, path)}
        inner = [each for node in nodes for each in ast.walk(node)]
        names |= {f"{dotted(n, known)}." for n in inner if _is_use(n)}
        for rule in forbidden:
            if rule in CONSTRUCTS:
                found = any(isinstance(node, CONSTRUCTS[rule]) for node in inner)
                found |= rule == "recursion" and _recurses(inner)
            elif rule.startswith("."):
                found = any(name.endswith(f"{rule}.") for name in names)
            else:
                found = any(name.startswith((f"{rule}.", f"builtins.{rule}.")) for name in names)
            if found:
                yield f"uses {quote(rule)}, which is forbidden"


def _is_use(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)


def _recurses(nodes: list[ast.AST]) -> bool:
    """Whether a function can reach itself, through others too."""
    calls = {
        node.name: {
            dotted(each.func, {}).removeprefix("self.")
            for each in ast.walk(node)
            if isinstance(each, ast.Call)
        }
        for node in nodes
        if isinstance(node, Function)
    }
    while leaves := [name for name, called in calls.items() if called.isdisjoint(calls)]:
        for name in leaves:
            del calls[name]
    return bool(calls)


def unused_helpers(change: Change, helpers: Collection[str]) -> Iterator[str]:
    """An import alone is no use, and neither is a call to one's own copy of the helper."""
    used = set()
    for path, nodes in change.written.items():
        tree, module = change.trees[path], module_name(path)
        rewritten = {n.name for node in nodes for n in ast.walk(node) if isinstance(n, Function)}
        local = {name: f"{module}.{name}" for name in definitions(tree)}
        known = aliases(tree, path) | local | dict.fromkeys(rewritten, "")
        used |= {dotted(n, known) for node in nodes for n in ast.walk(node) if _is_use(n)}
    for helper in helpers:
        if not any(name == helper or name.endswith(f".{helper}") for name in used):
            yield f"does not use {quote(helper)}"
