"""Finds the text under a dotted key of a YAML or JSON file, and the place where it is written."""

import json
import re
from collections.abc import Callable
from typing import Any

import yaml

from gate.inputs.json_text import parse_json
from gate.inputs.values import Bare
from gate.inputs.yaml_text import yaml_errors
from gate.model.errors import GateError
from gate.model.options import Excerpt
from gate.model.records import Place
from gate.model.text import quote, suggestion

_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?', re.S)
_STANDARD_TAG = "tag:yaml.org,2002:"


def key_in_json(source: str, file: str, key: str) -> Excerpt:
    parse_json(source, file)  # for its errors
    spans: list[tuple[int, int]] = []

    def numbered(found: re.Match[str]) -> str:
        spans.append(found.span(1))
        return found[0] if found[2] else f'"{len(spans) - 1}"'

    try:
        # With each text swapped for its number, the key leads to its place.
        number = _at(json.loads(_JSON_STRING.sub(numbered, source)), key, file, _json_members)
        if not isinstance(number, str):
            raise _no_text(file, key, _json_members(number))
        start, end = spans[int(number)]
        return Excerpt(json.loads(source[start:end]), ((start, end),))
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON: {error.msg.removesuffix(' at')}"
        raise GateError(file, cause, "Keep one value in it, with `\\n` for a line break") from None


def key_in_yaml(source: str, file: str, key: str) -> Excerpt:
    """It is the application's own file, so the rest may hold tags that the gate does not know."""
    with yaml_errors(source, file):
        node = _at(yaml.compose(source, yaml.SafeLoader), key, file, _yaml_members)
        members = _yaml_members(node)
    place = Place(file, node.start_mark.line + 1)
    if not isinstance(node, yaml.ScalarNode) or (
        not node.style and Bare(node.value).resolved() is None
    ):
        raise _no_text(place, key, members)
    if not node.tag.startswith(_STANDARD_TAG):
        cause = f"{quote(key)} has the tag {quote(node.tag)}, which only your application knows"
        raise GateError(place, cause, "Name the text itself, or the file that holds it")
    return Excerpt(
        node.value, ((node.start_mark.index, len(source[: node.end_mark.index].rstrip())),)
    )


def _at(value: Any, key: str, file: str, members_of: Callable[[Any], dict[str, Any]]) -> Any:
    steps = re.sub(r"\[(\d+)\]", r".\1", key).removeprefix(".").split(".")
    while steps:
        members = members_of(value)
        # A key may have dots of its own.
        taken = next((n for n in range(len(steps), 0, -1) if ".".join(steps[:n]) in members), 0)
        if not taken:
            remedy = suggestion(steps[0], members) if members else "End the key at a text"
            raise GateError(file, f"has no key {quote(key)}", remedy)
        value, steps = members[".".join(steps[:taken])], steps[taken:]
    return value


def _json_members(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(position): item for position, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _yaml_members(node: Any) -> dict[str, Any]:
    if not isinstance(node, yaml.MappingNode):
        return _json_members(node.value) if node else {}
    # As in PyYAML, which most applications read it with, the last of two keys counts.
    yaml.SafeLoader("").flatten_mapping(node)
    return {str(key.value): value for key, value in node.value}


def _no_text(place: object, key: str, members: dict[str, Any]) -> GateError:
    inner = [f"{key}.{name}" for name in members]
    remedy = suggestion("", inner) if inner else "Name a key that holds the prompt"
    return GateError(place, f"{quote(key)} is no text", remedy)
