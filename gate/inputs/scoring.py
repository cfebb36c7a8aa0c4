"""Reads what any check may have: a `metric` and a `min`, and a plain function for its `type`."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

from gate.inputs.options import Spot, convert, plain_name
from gate.inputs.values import without
from gate.model.options import EntryPoint
from gate.model.scored import Function, Scoring
from gate.model.text import quote


def split_scoring(
    options: Mapping[str, Any], own: Collection[str], spot: Spot
) -> tuple[Scoring | None, Mapping[str, Any]]:
    """The scoring and the other options. `own` are the check's fields, which keep their meaning."""
    keys = {plain_name(key) for key in options}
    if "metric" not in keys or "metric" in own:
        return None, options
    shared = [key for key in options if plain_name(key) in {"metric", "min"}.difference(own)]
    others = [key for key in options if key not in shared]
    return convert(without(options, *others), Scoring, spot), without(options, *shared)


def read_function(name: str, function: Any, negated: bool, spot: Spot) -> Function:
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        cause = f"{quote(name)} cannot be called with the exchange alone"
        remedy = "Give it one parameter. For a check with options, subclass `gate.Check`"
        raise spot.error(cause, remedy) from None
    return Function(entry=convert(name, EntryPoint, spot), function=function, negated=negated)
