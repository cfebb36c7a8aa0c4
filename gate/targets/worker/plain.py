"""Turns a user's own values into JSON data."""

import json
from collections.abc import Mapping
from typing import Any

from .answers import WHAT_TO_RETURN, Misfit
from .origins import is_own, name_of

# Single values, whose text says all that there is to them.
_SCALARS = {"Decimal", "Enum", "Fraction", "PurePath", "UUID", "date", "time", "timedelta"}
_NUMPY = {"generic", "ndarray"}


def plain(value: Any) -> Any:
    """JSON data for an object that `json` does not know."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if (fields := fields_of(value)) is not None:
        return fields
    return list(value) if isinstance(value, set | frozenset) else str(value)


def writable(value: Any) -> Any:
    """What a tool took or gave is no reason for a crash, whatever it is."""
    try:
        return json.loads(json.dumps(value, default=plain))
    except Exception:  # a model's own serialiser can raise anything
        return str(value)


def fields_of(value: Any) -> dict[str, Any] | None:
    """Of a mapping, a dataclass, or a model of Pydantic's or msgspec's."""
    if isinstance(value, Mapping):
        return dict(value)
    for attribute in ("model_fields", "__struct_fields__", "__dataclass_fields__"):
        if (names := getattr(type(value), attribute, None)) is not None:
            return {name: getattr(value, name) for name in names}
    return None


def pruned(value: Any, levels: int) -> Any:
    """JSON data down to this many levels, with an ellipsis for the rest."""
    if isinstance(value, str | int | float | None):
        return value
    if not levels:
        return "…"
    if isinstance(value, dict):
        return {key: pruned(item, levels - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [pruned(item, levels - 1) for item in value]
    return pruned(plain(value), levels)


def require_data(value: Any) -> None:
    """A library's object holds more than the reply, such as the prompt, so it is never graded."""
    waiting, seen = [value], set()
    while waiting:
        item = waiting.pop()
        if isinstance(item, str | int | float | None) or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, list | tuple | set | frozenset):
            waiting += item
        elif isinstance(item, Mapping):
            waiting += item.values()
        elif is_own(item) and (fields := fields_of(item)) is not None:
            # Pydantic knows how to write a model's values, such as its web addresses.
            is_model = hasattr(item, "model_dump")
            waiting += _records(fields) if is_model else fields.values()
        elif not (_SCALARS | _NUMPY) & _kinds(item):
            what = f"{'an object' if item is value else 'data with an object'} of {name_of(item)}"
            raise Misfit(f"it returned {what}, which the gate does not understand", WHAT_TO_RETURN)


def _kinds(value: Any) -> set[str]:
    return {kind.__name__ for kind in type(value).__mro__}


def _records(fields: dict[str, Any]) -> list[Any]:
    items = (x for each in fields.values() for x in (each if isinstance(each, list) else [each]))
    return [item for item in items if not isinstance(item, Mapping) and fields_of(item)]
