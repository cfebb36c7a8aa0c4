"""What the config gives every case, and what any check may have: a `metric` and a `min`."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

from gate.model.check import Check, Function, Not, Scoring, unscored
from gate.model.options import EntryPoint, Options
from gate.model.text import quote
from gate.project.files.values import without
from gate.project.options import Spot, Unread, convert, plain_name


class Defaults(Options):
    """What every case of the suite gets from the config."""

    match: str | None = None
    """The check for the cases that name no `match`, in place of `answer`."""
    checks: Unread | None = None
    """Checks that are added to the last turn of every case, unless it already asks for the same or
    the opposite."""


def with_defaults(
    checks_of_case: tuple[Check, ...], defaults: tuple[Check, ...]
) -> tuple[Check, ...]:
    subjects = [_subject(check) for check in checks_of_case] if defaults else []
    return checks_of_case + tuple(
        check
        for check in defaults
        # The same check with a `metric` has a score to add.
        if check not in checks_of_case
        and (_subject(check) not in subjects or unscored(check) in checks_of_case)
    )


def _subject(check: Check) -> Check:
    check = unscored(check)
    return check.check if isinstance(check, Not) else check


def split_scoring(
    options: Mapping[str, Any], known_keys: Collection[str], spot: Spot
) -> tuple[Scoring | None, Mapping[str, Any]]:
    """Returns the scoring and the other options. `known_keys` are the check's fields, which keep
    their meaning."""
    keys = {plain_name(key) for key in options}
    if "metric" not in keys or "metric" in known_keys:
        return None, options
    shared = [key for key in options if plain_name(key) in {"metric", "min"}.difference(known_keys)]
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
