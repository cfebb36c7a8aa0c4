"""For `gate init`: finds the prompt or the application that a folder has. Nothing is run."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from gate.model.errors import GateError
from gate.project.checkouts.sources import source_files
from gate.project.files.paths import read_text
from gate.project.references import read_prompt

_MAX_READ_FILES = 2000
_MAX_READ_BYTES = 2**20
_NOT_THE_PRODUCT = re.compile(
    r"(?i)(^|/)(\.|tests?/|test_|examples?/|readme|agents\.md|claude\.md)"
)
_PROMPT_FILE = re.compile(
    r"(?i).*(prompt|system|instructions|persona).*\.(md|txt|j2|jinja2?|prompt)"
)
_PROMPT_CONSTANT = re.compile(r"(?im)^(\w*(?:prompt|instructions|system)\w*) *(?:: *\w+ *)?= ")
_AGENT = re.compile(
    r"(?m)^(\w+) *(?::[^=\n]+)?= *"
    r"(?:\w*Agent(?:\[.*?\])?|create_(?:react_)?agent|(?!re\.)\w+\.compile)\("
)
_FUNCTION = re.compile(r"(?m)^(?:async )?def (answer|ask|chat|respond|reply)\(\s*\w")
_DOCUMENT_FOLDERS = ("knowledge", "knowledge_base", "kb", "policies", "faq", "documents", "data")


def find_prompt(folder: Path) -> str | None:
    """Returns the likeliest system prompt, as a config names it."""
    names = [name for name in _names(folder) if _PROMPT_FILE.fullmatch(name)]
    for name, source in _python_files(folder):
        for constant in _PROMPT_CONSTANT.findall(source):
            with suppress(GateError):
                if len(read_prompt(folder / name, constant).text.split()) > 3:
                    names.append(f"{name}:{constant}")

    def rank(name: str) -> tuple[bool, bool]:
        return "system" not in name.lower(), name.startswith("docs/")

    # A page of the manual that has one of the words in its name is no prompt.
    return min(
        (n for n in names if "prompt" in n.lower() or not rank(n)[1]), key=rank, default=None
    )


def find_entry(folder: Path) -> str | None:
    """Returns the likeliest agent, or else function that answers, as a config names it."""
    files = list(_python_files(folder))
    for pattern in (_AGENT, _FUNCTION):
        for name, source in files:
            # The agent that hands off to the others is made last.
            if found := pattern.findall(source):
                return f"{name}:{found[-1]}"
    return None


def find_documents(folder: Path, entry: str) -> list[str]:
    """Returns the paths that are likely to hold what the application knows."""
    module = Path(entry.partition(":")[0])
    code = module.parent if module.parent.name else module
    return [str(code), *(name for name in _DOCUMENT_FOLDERS if (folder / name).is_dir())]


def _names(folder: Path) -> list[str]:
    """Returns the product's files, those nearest the top first."""
    names = (name for name in source_files(folder, ()) if not _NOT_THE_PRODUCT.search(name))
    return sorted((n for n in names if (folder / n).is_file()), key=lambda name: name.count("/"))


def _python_files(folder: Path) -> Iterator[tuple[str, str]]:
    for name in islice((n for n in _names(folder) if n.endswith(".py")), _MAX_READ_FILES):
        if (folder / name).stat().st_size <= _MAX_READ_BYTES:
            with suppress(GateError):
                yield name, read_text(folder / name)
