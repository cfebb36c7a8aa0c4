"""Changes one value in a config's text, and leaves its comments and layout as they are."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from gate.explain.pieces import shared_ends
from gate.model.text import quote
from gate.project.checkouts.checkout import NoPatch

_PLAIN = re.compile(r"[\w./+-]+(?::[\w./+-]+)*")


class ConfigText:
    """`spelling` gives the form in which two keys count as the same."""

    def __init__(self, text: str, spelling: Callable[[str], str]) -> None:
        self.text, self._spelling = text, spelling

    def restore(self, path: Sequence[str], base: "ConfigText") -> None:
        """Gives a key the value that it has in the base, or removes it if it has none there."""
        ours, theirs = self._entries(path), base._entries(path, merged=True)
        if len(theirs) < len(path):
            self.remove(path)
        elif len(ours) == len(path):
            self._replace(path, _flow(theirs[-1][1]))
        elif isinstance(ours[-1][1], MappingNode):
            entry = _flow(theirs[-1][1])
            for key, _ in reversed(theirs[len(ours) + 1 :]):
                entry = f"{{{_flow(key)}: {entry}}}"
            self._insert(path[: len(ours)], f"{_flow(theirs[len(ours)][0])}: {entry}")
        else:
            self._replace(path[: len(ours)], _flow(theirs[len(ours) - 1][1]))

    def write(self, path: Sequence[str], value: str) -> None:
        """Sets a key to a text, in the style that it has if that can hold the text."""
        quoted, entries = json.dumps(value, ensure_ascii=False), self._entries(path)
        if len(entries) < len(path):
            self._insert(path[:-1], f"{json.dumps(path[-1])}: {quoted}")
            return
        node, text = entries[-1][1], self.text
        source = text[node.start_mark.index : self._end(node)]
        for candidate in (*_in_same_style(source, str(node.value), value), quoted):
            with suppress(yaml.YAMLError):
                self._replace(path, candidate)
                if [found.value for _, found in self._entries(path)[len(path) - 1 :]] == [value]:
                    return
            self.text = text
        raise _cannot(path)

    def remove(self, path: Sequence[str]) -> None:
        if len(entries := self._entries(path)) < len(path):
            return
        (key, value), parent = self._own(path), entries[-2][1]
        start, end = key.start_mark.index, self._end(value)
        before, after = self.text[:start], self.text[end:]
        if parent.flow_style:
            if comma := re.match(r"\s*,\s*", after):
                self.text = before + after[comma.end() :]
            else:
                self.text = re.sub(r",\s*\Z", "", before) + after
        elif len(parent.value) == 1:
            self.remove(path[:-1])
        else:
            self.text = before.rstrip(" ") + after.partition("\n")[2]

    def outside(self, key: str) -> Any:
        """Returns all but one top-level key, which an anchor could have changed as well."""
        settings = yaml.load(self.text, yaml.BaseLoader)
        return {name: each for name, each in settings.items() if self._spelling(name) != key}

    def _replace(self, path: Sequence[str], source: str) -> None:
        key, value = self._own(path)
        start, end = value.start_mark.index, self._end(value)
        is_block = not (isinstance(value, ScalarNode) or getattr(value, "flow_style", False))
        if is_block or start >= end:
            start, source = key.end_mark.index, f": {source}"
            end = max(end, value.end_mark.index * (not is_block))
        self.text = self.text[:start] + source + self.text[end:]

    def _insert(self, path: Sequence[str], entry: str) -> None:
        _, mapping = self._own(path)
        if mapping.flow_style:
            at = self.text.index("{", mapping.start_mark.index) + 1
            entry += ", " if mapping.value else ""
        else:
            # After the last entry's line, so that no comment is parted from its key.
            at = f"{self.text}\n".index("\n", self._end(mapping))
            entry = f"\n{' ' * mapping.value[0][0].start_mark.column}{entry}"
        self.text = self.text[:at] + entry + self.text[at:]

    def _own(self, path: Sequence[str]) -> tuple[Any, Any]:
        """Returns the key and value as they stand at this place. An alias has the marks of its
        anchor, which stands elsewhere."""
        entries = self._entries(path)
        if len(entries) < len(path) or any(
            value.start_mark.index < key.end_mark.index for key, value in entries
        ):
            raise _cannot(path)
        return entries[-1]

    def _end(self, node: Any) -> int:
        """Returns where the node's text ends, before the blank lines and comments that the marks of
        a block take in."""
        if isinstance(node, ScalarNode) or node.flow_style:
            return len(self.text[: node.end_mark.index].rstrip())
        last = node.value[-1]
        return max(map(self._end, last)) if isinstance(node, MappingNode) else self._end(last)

    def _entries(self, path: Sequence[str], merged: bool = False) -> list[tuple[Any, Any]]:
        """Returns the key and value at each step of the path, as far as it leads."""
        node, entries = yaml.compose(self.text, yaml.SafeLoader), []
        for name in map(self._spelling, path):
            if not isinstance(node, MappingNode):
                break
            if merged:
                yaml.SafeLoader("").flatten_mapping(node)
            if not (found := [e for e in node.value if self._spelling(e[0].value) == name]):
                break
            entries.append(found[-1])
            node = found[-1][1]
        return entries


def _cannot(path: Sequence[str]) -> NoPatch:
    return NoPatch(f"{quote('.'.join(path))} cannot be rewritten where it stands in the config")


def _flow(node: Node) -> str:
    """Returns the value as YAML. On one line, which fits at any indentation."""
    if isinstance(node, MappingNode):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(value)}" for key, value in node.value) + "}"
    if isinstance(node, SequenceNode):
        return "[" + ", ".join(map(_flow, node.value)) + "]"
    assert isinstance(node, ScalarNode)
    if not node.style and (_PLAIN.fullmatch(node.value) or not node.value):
        return str(node.value) or "null"
    return json.dumps(node.value, ensure_ascii=False)


def _in_same_style(source: str, old: str, new: str) -> list[str]:
    """Ways to write the new text, which the caller checks by reading them back."""
    if block := re.match(r"(\|.*\n)\n*( +)", source):
        lines = new.rstrip("\n").split("\n")
        return [block[1] + "\n".join(line and block[2] + line for line in lines)]
    start, tail = shared_ends(old, new)
    # A little of what stays, to find the place by.
    start = max(0, start - 10)
    gone, come = old[start : len(old) - tail], new[start : len(new) - tail]
    return [source.replace(gone, come, 1)]
