"""Writes rows as YAML or JSON Lines, so that they read back as they were typed."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from gate.inputs.files import read_bytes, read_text, shown
from gate.inputs.json_text import parse_json
from gate.inputs.values import Bare, Fields, lossless
from gate.inputs.yaml_text import parse_yaml
from gate.model.errors import GateError
from gate.model.text import as_text


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if isinstance(text, Bare):
            tag = self.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
            return self.represent_scalar(tag, str(text))
        # YAML 1.1 has line breaks of its own, and takes `1e3` for text where we take a number.
        odd = Bare(text).resolved() != text or any(mark in text for mark in "\x85\u2028\u2029")
        style = '"' if odd else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)


def as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def can_append(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml", ".jsonl")


def with_row(file: Path, row: Mapping[str, Any]) -> tuple[str, Fields]:
    """The text that adds the row to the end of the file, and the row as it will then be read."""
    if not can_append(file):
        raise GateError(shown(file), "cannot be added to", "Name a .yaml or .jsonl file with --to")
    before = read_text(file) if file.exists() else ""
    if before and not read_bytes(file).replace(b"\r\n", b"\n").endswith(before.encode()):
        raise GateError(shown(file), "is not UTF-8", "Save it as UTF-8, or name another with --to")
    gap = "\n" if before and not before.endswith("\n") else ""
    if file.suffix.lower() == ".jsonl":
        text = f"{gap}{as_text(lossless(row))}\n"
        return text, parse_json(before + text, shown(file))[-1]
    text = gap + as_yaml([row])
    with suppress(GateError):
        if isinstance(rows := parse_yaml(before + text, shown(file))[-1], list):
            return text, rows[-1]
    text = f"{gap}---\n{as_yaml([row])}"  # the file is no list at the left margin
    return text, parse_yaml(before + text, shown(file))[-1][-1]
