"""Prompts that are kept inside an application's files: `prompts.py:SYSTEM`, `prompts.yaml:a.b`."""

import os
import re
from pathlib import Path

from gate.inputs.constants import constant_in
from gate.inputs.files import format_of, read_text, shown
from gate.inputs.keys import key_in_json, key_in_yaml
from gate.model.errors import GateError
from gate.model.options import Excerpt, Prompt
from gate.model.text import quote

_READERS = {".py": constant_in, ".yaml": key_in_yaml, ".yml": key_in_yaml, ".json": key_in_json}
_REFERENCE = re.compile(
    r"(?P<file>[^{}\n:#]{1,300}?\.(?:py|ya?ml|json[lc5]?|toml|ini|[cm]?[jt]sx?|md|txt|prompty?))"
    r"(?:(?P<mark>\s*(?:::?|#)\s*)(?P<key>[^{}\n]{0,300}))?",
    re.I,
)
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?)")
# As an `entry` may be written.
_IN_MODULE = re.compile(r"([^\W\d][\w.]{0,200}):([^\W\d][\w.]*)")
_HAS_MESSAGES = re.compile(
    r"""^[\s\[{-]*["']?role["']?\s*:\s*["']?(system|user)["']?\s*([,}]|$)""", re.M
)


def referenced(text: str, folder: Path) -> tuple[str, str] | None:
    """The file and key, if the text names a part of a file, or a file that is no prompt as a whole.

    Raises ValueError, with a remedy, for what is plainly meant as a reference but is none.
    """
    if not (found := _REFERENCE.fullmatch(text)):
        module = _IN_MODULE.fullmatch(text)
        name = f"{module[1].replace('.', '/')}.py" if module else ""
        if module and (os.path.isfile(folder / name) or ("." in module[1] and module[2].isupper())):  # noqa: PTH113
            raise ValueError(f"Name its file, as in {quote(f'{name}:{module[2]}')}")
        return None
    name, mark, key = found["file"].replace("\\", "/"), found["mark"], found["key"] or ""
    exists = os.path.isfile(folder / name)  # noqa: PTH113 (it never raises)
    # A sentence may mention a file: "Review main.py: be brief."
    is_file = (
        exists or (" " not in name and " " not in (mark or "")) or ("/" in name and mark == ":")
    )
    is_sentence = not is_file or (" " in key and not (exists and mark == ":"))
    if is_sentence or (not mark and format_of(Path(name)) in (".md", ".txt", ".prompt")):
        return None
    if mark and (mark != ":" or not key):
        raise ValueError(f"Write it as {quote(name + ':' + (key or 'NAME'))}")
    return name, key


def read_prompt(file: Path, key: str) -> Prompt:
    source = read_text(file)
    if key:
        return Prompt(excerpt_of(source, file, key).text, file, key)
    if _CODE.fullmatch(format_of(file)):
        cause, example = "is code, and not a prompt", "SYSTEM"
    elif ".prompt." in file.name.lower() or _HAS_MESSAGES.search(source.replace("{", "\n")):
        is_list = source.lstrip().startswith(("[", "- "))
        cause, example = (
            "holds messages, and not one prompt",
            "messages." * (not is_list) + "0.content",
        )
    else:
        return Prompt(source.rstrip("\n"), file)
    remedy = f"Name the text in it, as in {quote(f'{file.name}:{example}')}"
    raise GateError(shown(file), cause, remedy)


def excerpt_of(source: str, file: Path, key: str) -> Excerpt:
    if not (reader := _READERS.get(format_of(file))):
        cause = f"{quote(key)} cannot be looked up in a file of this kind"
        raise GateError(shown(file), cause, "Keep it in Python, YAML or JSON, or in a file alone")
    text, spans = reader(source, shown(file), key)
    if not text.strip():
        raise GateError(shown(file), f"{quote(key)} is empty", "Name a prompt, or leave it out")
    if re.search("[\ud800-\udfff]", text):
        cause = f"{quote(key)} holds half of a character"
        raise GateError(shown(file), cause, "Complete or remove its \\u escape")
    return Excerpt(text.rstrip("\n"), spans)
