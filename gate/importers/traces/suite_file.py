"""Adds cases to the end of cases.yaml, and remembers which it has had, so that edits last."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gate.importers.traces.conversations import exchange_key, keys_of
from gate.importers.traces.spans import as_list, as_mapping
from gate.importers.traces.turns import PlainModel
from gate.model.errors import GateError
from gate.project.files.documents import as_yaml, read_rows, with_row
from gate.project.files.paths import MAX_FILE_BYTES, read_text, shown
from gate.project.files.values import MAX_ROWS

CASES, IMPORTED = "cases.yaml", "imported.txt"
_HEADER = (
    "# Made from production traces. A recorded reply may be wrong, and names and postal addresses\n"
    "# may still be in here, so read it before you commit. Later imports keep your edits.\n"
)
_IMPORTED_HEADER = "# What `gate import traces` has added, so that a deleted case stays away.\n"

CONFIG, PROMPT = "gate.yml", "prompts/system.md"


class SuiteFile:
    def __init__(self, folder: Path) -> None:
        self.path, self._imported = folder / CASES, folder / IMPORTED
        self.ids: set[str] = set()
        # Of the conversations that it has or once had.
        self.keys: set[str] = set()
        # Each category's spelling, by its lower case.
        self.categories: dict[str, str] = {}
        # The case that expects each exchange.
        self.expecting: dict[str, str] = {}
        self._size = 0
        if self._imported.exists() and not read_text(self._imported).startswith(_IMPORTED_HEADER):
            raise GateError(shown(self._imported), "is not the gate's", "Name another with --into")
        if self.path.exists():
            self._read()

    def _read(self) -> None:
        if self._imported.exists():
            self.keys.update(read_text(self._imported).split("\n"))
        for row in read_rows(self.path, None):
            self._size += 1
            self.ids.add(name := str(row.get("id", row.place)))
            if category := str(row.get("category", "")):
                self.categories.setdefault(category.casefold(), category)
            turns = [as_mapping(turn) for turn in as_list(row.get("turns"))] or [row]
            self.keys.update(keys_of(str(turn.get("input")) for turn in turns))
            for turn in turns:
                for check in map(as_mapping, as_list(turn.get("checks"))):
                    if check.get("type") == "as_good":
                        key = exchange_key(str(turn.get("input")), str(check.get("expected")))
                        self.expecting[key] = name

    def add(self, cases: Iterable[tuple[str, dict[str, Any]]]) -> None:
        """Adds all the rows, each of which comes with its key, or leaves the file as it was."""
        file, keys = self.path.resolve(), []
        file.parent.mkdir(parents=True, exist_ok=True)
        draft, is_new = file.with_name(f".{file.name}.new"), not file.exists()
        try:
            if is_new:
                draft.write_text(_HEADER, encoding="utf-8")
            else:
                shutil.copy(file, draft)
            with draft.open("ab") as out:
                for key, text in self._texts(cases, is_new):
                    keys.append(key)
                    out.write(text.encode())
                    if out.tell() > MAX_FILE_BYTES or self._size + len(keys) > MAX_ROWS:
                        cause = "would be larger than a suite may be"
                        raise GateError(shown(self.path), cause, "Take fewer cases with --sample")
            if not keys:
                return
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
        with self._imported.open("w" if is_new else "a", encoding="utf-8") as imported:
            imported.write(_IMPORTED_HEADER * (not imported.tell()) + "\n".join(keys) + "\n")

    def _texts(
        self, cases: Iterable[tuple[str, dict[str, Any]]], is_new: bool
    ) -> Iterator[tuple[str, str]]:
        for position, (key, row) in enumerate(cases):
            # Only the first row must be fitted to whatever the file ends in.
            is_first = not (is_new or position) and self._size
            yield key, "\n" + (with_row(self.path, row)[0] if is_first else as_yaml([row]))


def starter_files(setup: PlainModel) -> dict[str, str]:
    api = "anthropic" if setup.model.startswith("claude") else "openai"
    model, prompt = {"type": api, "model": setup.model}, setup.system_prompt
    target = model | ({"system_prompt": PROMPT} if prompt else {})
    if any(mark in prompt for mark in ("{{", "{%", "{#")):
        prompt = f"{{% raw %}}{prompt}{{% endraw %}}"
    config = as_yaml({"suite": CASES, "target": target, "judge": model})
    return {CONFIG: config} | ({PROMPT: f"{prompt}\n"} if prompt else {})
