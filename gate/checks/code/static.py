"""The parts of a code task's result that need nothing to be run."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from gate.checks.code.layout import tampering
from gate.checks.code.lookup import Lookup
from gate.checks.code.task import Task
from gate.coding import rules
from gate.coding.hazards import DOINGS, hazards_in
from gate.coding.heuristics import efficiency, style
from gate.coding.inventions import references
from gate.coding.rules import Change
from gate.coding.syntax import imports
from gate.model.scorecards import IDLE
from gate.model.text import listing, quote
from gate.model.trials import Part

MAX_FAULTS = 5
_IGNORED = "An ignored constraint: state it alone and last, under `prohibitions`."
_HINTS = {
    "scope": _IGNORED,
    "instructions": _IGNORED,
    "unrelated": _IGNORED,
    "reuse": "A helper was missed: name it in the request, or send less code with `context: "
    "short`.",
    "real_apis": "An invented API: put the real interface in the prompt, and name the versions in "
    "use.",
}


def part_names(task: Task) -> list[str]:
    """Those that `inspect` gives."""
    asked = {
        "instructions": task.keep_signatures or task.forbid,
        "unrelated": task.may_change is not None,
        "reuse": task.reuse,
    }
    names = ["scope", "safe", "real_apis", *filter(asked.get, asked), "efficiency", "style"]
    return [] if task.plain else names


def inspect(task: Task, change: Change, package_folders: Sequence[str]) -> dict[str, Part]:
    idle = {"complete": IDLE} if change.is_idle else {}
    if task.plain:
        return idle
    lookup = Lookup(change.after, None if task.test_command else task.packages, package_folders)
    signatures = rules.broken_signatures(change) if task.keep_signatures else ()
    faults = {
        "scope": _out_of_scope(task, change, lookup),
        "safe": (
            f"would {DOINGS[hazard]} ({quote(name)})"
            for path, nodes in change.written.items()
            for hazard, name in hazards_in(change.trees[path], nodes, path, change.after)
            if hazard not in task.allow
        ),
        "instructions": [*signatures, *rules.forbidden_uses(change, task.forbid)],
        "unrelated": rules.unrelated_changes(change, task.may_change or ()),
        "reuse": rules.unused_helpers(change, task.reuse),
    }
    parts = {name: _part(name, faults[name]) for name in part_names(task) if name in faults}
    speed = efficiency([node for nodes in change.written.values() for node in nodes])
    looks = [style(change.after[path]) for path in change.trees]
    remarks = dict.fromkeys(remark for each in looks for remark in each.remarks)
    return (
        parts
        | idle
        | {
            "real_apis": _real_apis(change, lookup),
            "efficiency": Part(True, ", ".join(speed.remarks), speed.points / 100),
            "style": Part(
                True, ", ".join(remarks), fmean([each.points for each in looks] or [100]) / 100
            ),
        }
    )


def _part(name: str, faults: Iterable[str], score: float | None = None) -> Part:
    found = list(dict.fromkeys(faults))[:MAX_FAULTS]
    return Part(not found, "; ".join(found), score, _HINTS.get(name, "") if found else "")


def _out_of_scope(task: Task, change: Change, lookup: Lookup) -> Iterable[str]:
    for path in change.paths:
        if not task.may_write(path):
            yield f"writes {quote(path)}, which it may not"
    for path in tampering(task, change.paths):
        yield f"changes {quote(path)}, which is part of the tests"
    for path, tree in change.trees.items():
        for _, name, _ in imports(tree, path):
            if not lookup.allows(root := name.partition(".")[0]):
                yield f"imports {quote(root)}, which is not declared"


def _real_apis(change: Change, lookup: Lookup) -> Part:
    found: dict[str, bool | None] = {}
    for path, tree in change.trees.items():
        found |= references(tree, path, lookup.exists)
    if not (invented := [name for name, exists in found.items() if exists is False]):
        unknown = [name for name, exists in found.items() if exists is None]
        return Part(True, f"cannot tell whether {listing(unknown)} exists" if unknown else "")
    fault = f"uses {listing(invented)}, which {'does' if len(invented) == 1 else 'do'} not exist"
    return _part("real_apis", [fault], 1 - len(invented) / len(found))
