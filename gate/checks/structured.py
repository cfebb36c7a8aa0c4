"""The check on JSON replies: that they parse, equal a value or fit a schema."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from ipaddress import IPv4Address, IPv6Address
from typing import Any

import msgspec
from msgspec import structs

from gate.checks.strings import Lenient
from gate.model.check import Exchange
from gate.model.options import Document
from gate.model.text import as_text, clip, quote
from gate.model.trials import CheckResult

_FENCED = re.compile(r"\A```(?:[\w-]*[ \t]*\r?\n|(?i:json))?(.*)```\Z", re.DOTALL)
# JSON Schema applies these to one type of value, and lets any other type pass.
_IMPLIED_TYPES = {"required": dict, "properties": dict, "items": list}

_LABEL = r"(?!-)[a-z\d-]{1,63}(?<!-)"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]++"
_URI_REST = r"(?:[\w.~:/?#\[\]@!$&'()*+,;=-]|%[\da-f]{2})*+"


def same_json(left: Any, right: Any, subset: bool = False) -> bool:
    """Tests for equality in which `true` is not 1. With `subset`, `right` may have more keys at any
    depth."""
    if isinstance(left, dict) and isinstance(right, dict):
        keys_fit = left.keys() <= right.keys() if subset else left.keys() == right.keys()
        return keys_fit and all(same_json(value, right[key], subset) for key, value in left.items())
    if isinstance(left, list) and isinstance(right, list):
        pairs = zip(left, right, strict=False)
        return len(left) == len(right) and all(same_json(a, b, subset) for a, b in pairs)
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


class Json(Lenient):
    """The reply is JSON, bare or in one code fence. It equals `expected` and fits `schema`, where
    those are given."""

    digest_name = "Json"

    expected: Any = None
    """The value that the reply must equal, like `{status: shipped}`. The order of keys does not
    count."""
    schema: Document | None = None
    """A JSON Schema that the reply must fit, like `{required: [status]}`, or its file."""
    subset: bool = False
    """Let the reply have keys that `expected` lacks, at any depth."""

    def __post_init__(self) -> None:
        if isinstance(self.expected, str):
            with suppress(msgspec.DecodeError):
                structs.force_setattr(self, "expected", msgspec.json.decode(self.expected))
        if isinstance(self.expected, str) and self.expected.lstrip().startswith(("{", "[")):
            raise ValueError('`expected` is not valid JSON. Write it like `{"key": "value"}`')
        if self.schema is not None:
            _validator(as_text(self.schema))

    def evaluate(self, exchange: Exchange) -> CheckResult:
        text = exchange.text.strip()
        fenced = None if self.literal else _FENCED.match(text)
        try:
            value = msgspec.json.decode(fenced[1] if fenced else text)
        except (msgspec.DecodeError, RecursionError) as error:
            return _repairable(f"is not JSON: {error}")
        if self.expected is not None and not same_json(self.expected, value, self.subset):
            return CheckResult("fail", f"differs from {quote(as_text(self.expected))}")
        if self.schema is not None:
            if not self.literal and (kind := _lacking_type(value, self.schema)):
                return _repairable(f"is not a JSON {kind}")
            for fault in _validator(as_text(self.schema)).iter_errors(value):
                return _repairable(f"breaks the schema at {fault.json_path}: {fault.message}")
        return CheckResult("pass")

    @property
    def claim(self) -> str:
        value = "" if self.expected is None else f" {quote(as_text(self.expected))}"
        return f"is JSON{value}" + ("" if self.schema is None else " that fits the schema")


def _lacking_type(value: Any, schema: dict[str, Any]) -> str | None:
    """Returns what the value should have been, where the schema implies a type and names none."""
    implied = tuple(kind for keyword, kind in _IMPLIED_TYPES.items() if keyword in schema)
    if "type" in schema or not implied or isinstance(value, implied):
        return None
    return "object" if dict in implied else "array"


def _repairable(reason: str) -> CheckResult:
    return CheckResult("fail", reason, feedback=f"It {clip(reason, 1000)}")


@cache
def _validator(schema_text: str) -> Any:
    import jsonschema
    import referencing

    from gate.checks.patterns import search

    def timed_pattern(validator: Any, pattern: str, value: Any, _: Any) -> Iterator[Exception]:
        if isinstance(value, str) and not search(pattern, value):
            yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")

    def known_format(validator: Any, name: str, value: Any, _: Any) -> Iterator[Exception]:
        if isinstance(value, str) and not has_format(value, name):
            yield jsonschema.ValidationError(f"{value!r} is not a valid {name}")

    schema = msgspec.json.decode(schema_text)
    if remote := next((ref for ref in _references(schema) if not ref.startswith("#")), None):
        raise ValueError(f"the schema refers to {quote(remote)}. Copy that part in, under `$defs`")
    draft = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    try:
        draft.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"the schema is not valid at {error.json_path}: {error.message}") from None
    # The draft that dropped `dependencies` would pass over it in silence.
    older = jsonschema.Draft7Validator.VALIDATORS["dependencies"]
    keywords = {"pattern": timed_pattern, "format": known_format, "dependencies": older}
    if schema and not schema.keys() & {*draft.VALIDATORS, *keywords}:
        raise ValueError(
            "the schema has no rule, so any JSON would fit. Write it like `{required: [status]}`"
        )
    # A reference to the root would lead back to the plain keywords of the draft that it names.
    if isinstance(schema, dict):
        schema.pop("$schema", None)
    timed = jsonschema.validators.extend(draft, keywords)  # type: ignore[no-untyped-call]
    return timed(schema, registry=referencing.Registry())


def _references(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(schema.get("$ref"), str):
            yield schema["$ref"]
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _references(part)


# The values of a schema's `format` that can be enforced.
#
# jsonschema's own checker passes any value whose format needs a package that is not installed, so
# the same reply would be graded by what else the machine has.


def _fits(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern, re.ASCII | re.IGNORECASE).fullmatch


def _is_date(text: str) -> object:
    return _fits(r"\d{4}-\d\d-\d\d")(text) and date.fromisoformat(text)


_is_time = _fits(
    r"(?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60)(?:\.\d+)?(?:z|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)"
)
# Each gives something false, or raises ValueError, for a text that does not fit.
_FORMATS: dict[str, Callable[[str], object]] = {
    "date": _is_date,
    "time": _is_time,
    "date-time": lambda text: _is_date(text[:10]) and text[10:11] in "Tt " and _is_time(text[11:]),
    "duration": _fits(
        r"P(?:\d+W|(?=.)(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+S)?)?)"
    ),
    "email": _fits(rf"{_ATOM}(?:\.{_ATOM})*+@(?:{_LABEL}\.)++{_LABEL}"),
    "hostname": _fits(rf"(?=.{{1,254}}\Z){_LABEL}(?:\.{_LABEL})*+\.?"),
    "ipv4": IPv4Address,
    "ipv6": IPv6Address,
    "uri": _fits(rf"[a-z][a-z\d+.-]*+:{_URI_REST}"),
    "url": _fits(rf"(?:https?|ftp)://(?![/?#]|\Z){_URI_REST}"),
    "uri-reference": _fits(_URI_REST),
    "json-pointer": _fits(r"(?:/(?:[^~/]|~[01])*+)*+"),
    "uuid": _fits(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"),
}
FORMATS = tuple(_FORMATS)


def has_format(text: str, name: str) -> bool:
    """Whether the text has this format. Any text fits a format that is not known here, as JSON
    Schema says."""
    try:
        return name not in _FORMATS or bool(_FORMATS[name](text))
    except ValueError:
        return False
