"""Brings a row to the form of a case: usual names for fields, and well-known data sets."""

import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from os.path import isfile
from pathlib import Path
from typing import Any
from unicodedata import normalize

from msgspec import structs

from gate.model.errors import GateError
from gate.model.messages import Attachment
from gate.model.options import Options
from gate.model.text import nearest, quote
from gate.project.files.paths import read_bytes, shown
from gate.project.files.tables import Cell
from gate.project.files.values import Fields, is_blank
from gate.project.options import Spot, convert, plain_name, unpacked

CASE_FIELDS = (
    "id",
    "category",
    "input",
    "expected",
    "match",
    "checks",
    "vars",
    "turns",
    "constraints",
    "tool_faults",
    "reference",
    "faulty",
    "repairs",
    "description",
    "attachments",
)
_SYNONYMS = {
    "id": "case_id test_id 编号",
    "category": "类别 分类",
    "input": "question 问题 输入",
    "expected": (
        "answer ideal expected_output expected_answer 答案 期望 预期 期望输出 预期输出 标准答案"
    ),
    "match": "匹配方式",
    "description": "notes remarks 备注",
}
USUAL_NAMES = {name: field for field, names in _SYNONYMS.items() for name in names.split()}
_CONVERSATION_KEYS = {
    "overall": re.compile(r"\s*(?:[\[{]|-\s|\w+:\s)"),
    "user": re.compile(r"""(?s).*\b(?:goal|max_turns)["']?\s*:"""),
}
POLICY_FIELDS = ("critical", "quarantine", "quarantined")

# Fetches the function by an import, which puts it before a built-in of the same name.
_IMPORT = "from solution import {}"

# As base64 this is 28 MB, and Anthropic takes requests of up to 32 MB.
MAX_ATTACHED_BYTES = 20 * 2**20
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
    "application/pdf": rb".{0,1024}%PDF-\d",
}
_FILE_ENDING = re.compile(r"""\.[a-z][a-z\d]{1,4}["'\s]*(?:$|[,;|\n\]])""", re.I)
_MEDIA_ENDING = re.compile(r"\.(?:png|jpe?g|gif|webp|pdf)$", re.I)
# A comma may also be part of a name.
_SEPARATOR = re.compile(r"[;|\n]|(?<=\.(?:png|jpg|gif|pdf)),|(?<=\.(?:jpeg|webp)),", re.I)
_TOO_LARGE = f"over the limit of {MAX_ATTACHED_BYTES // 2**20} MiB for a case"
_SHRINK = "Scale images down, or attach fewer pages"


class Columns(Options):
    """The suite's own names for the keys of a case, where they are not the usual ones. They hold
    for every format, not only for tables."""

    id: str | None = None
    """The column that holds each case's id."""
    category: str | None = None
    """The column that holds each case's category."""
    input: str | None = None
    """The column that holds what is sent to the target."""
    expected: str | None = None
    """The column that holds the expected answer."""
    match: str | None = None
    """The column that names each case's check."""
    attachments: str | None = None
    """The column that names the files to attach."""
    vars: tuple[str, ...] = ()
    """The keys that become variables of the prompt. A table's further columns do so without being
    listed."""
    ignore: tuple[str, ...] = ()
    """The columns to leave out, such as notes for people. Editing one then does not count as
    editing the case."""


@cache
def own_names(columns: Columns) -> dict[str, list[str]]:
    """Returns, for each column that the config names, the fields that it holds."""
    fields: dict[str, list[str]] = {}
    for field, names in structs.asdict(columns).items():
        for name in [names] if isinstance(names, str) else dict.fromkeys(names or ()):
            fields.setdefault(plain_name(name), []).append(field)
    return fields


def is_about_conversation(key: str, value: object) -> bool:
    """Whether this is a case's `overall` or `user`. Data sets have those names too, for a rating
    and a person, so the value decides."""
    form = _CONVERSATION_KEYS.get(plain_name(key))
    return bool(form and form.match(str(value)))


def shape_case(row: Fields, mapped: Columns, has_default_match: bool = False) -> Fields:
    row, mapped_names = as_code_case(row) or row, own_names(mapped)
    shaped, columns = Fields(row.place), Fields(row.place)
    names = {f for n in map(plain_name, row) for f in mapped_names.get(n, [n])}
    for key, value in row.items():
        name, place = plain_name(key), row.place_of(key)
        if is_about_conversation(key, value):
            shaped.add(name, value, place)
            continue
        if name in mapped_names:
            fields = dict.fromkeys(mapped_names[name])
            if "vars" in fields and "ignore" not in fields:
                columns.add(name, value, place)
            for field in fields.keys() - {"vars", "ignore"}:
                shaped.add(field, value, place)
            continue
        if name == "attachments" and isinstance(value, Cell) and not names_files(value):
            columns.add(name, value, place)
            continue
        if name in USUAL_NAMES and USUAL_NAMES[name] not in names:
            name = USUAL_NAMES[name]
        if name == "description":
            continue  # for people only
        if name in POLICY_FIELDS:
            remedy = "List such cases in the config, under `critical:` or `quarantine:`"
            raise GateError(place, f"{quote(key)} is policy, which a suite cannot set", remedy)
        if name in CASE_FIELDS or not isinstance(value, Cell):
            shaped.add(name if name in CASE_FIELDS else key, value, place)
        elif meant := _misspelt(name, frozenset(names)):
            cause = f"there is a column {quote(key)} but {quote(meant)} is missing"
            raise GateError(
                place, cause, "Correct the header, or give the column a less similar name"
            )
        else:
            columns.add(name, value, place)
    if columns:
        shaped["columns"] = columns
    if is_blank(shaped.get("match")):
        _apply_usual_scoring(shaped, names, has_default_match)
    return shaped


@cache
def _misspelt(name: str, given_names: frozenset[str]) -> str | None:
    return nearest(name, set(CASE_FIELDS[:6]) - given_names, cutoff=0.8)


def _apply_usual_scoring(case: Fields, given_names: set[str], has_default_match: bool) -> None:
    expected, match = case.get("expected"), None
    is_list = isinstance(expected, list)
    if "answer" in given_names and isinstance(expected, str) and "\n####" in expected:  # GSM8K
        case["expected"], match = expected.rpartition("####")[2].strip(), "number"
    elif "ideal" in given_names and (is_list or isinstance(case.get("input"), list)):
        match = "starts_with"  # OpenAI Evals
        if isinstance(expected, list) and len(expected) == 1:
            [case["expected"]] = expected
    if match and not has_default_match:
        case["match"] = match


def as_code_case(row: Fields) -> Fields | None:
    texts = {key: str(value) for key, value in row.items() if isinstance(value, str)}
    if texts.keys() >= {"task_id", "prompt", "entry_point", "test"}:
        given = human_eval_case(texts)
    elif texts.keys() >= {"task_id", "code"} and isinstance(row.get("test_list"), list):
        given = _mbpp_case(texts, row)
    else:
        return None
    case = Fields(row.place)
    case.update(given, id=texts["task_id"], category=row.get("category"))
    return case


def human_eval_case(row: dict[str, str]) -> dict[str, Any]:
    prompt, function = row["prompt"], row["entry_point"]
    # The tests get the prompt's helpers from the prompt, so that a reply cannot replace them.
    script = "\n".join([prompt, _IMPORT.format(function), row["test"], f"check({function})"])
    check = {"type": "code", "plain": "true", "function": function, "starter": prompt}
    return {
        "input": prompt,
        "checks": [check | {"hidden_tests": script}],
        "reference": row.get("canonical_solution"),
    }


def _mbpp_case(row: dict[str, str], lists: Fields) -> dict[str, Any]:
    tests = [str(test) for test in lists["test_list"]]
    defined = re.findall(r"^(?:def|class) +(\w+)", row["code"], re.MULTILINE)
    used = [name for name in defined if any(re.search(rf"\b{name}\b", test) for test in tests)]
    setup = [*map(_IMPORT.format, used), *(lists.get("test_imports") or ())]
    script = "\n".join([*map(str, setup), row.get("test_setup_code", ""), *tests])
    task = row.get("prompt") or row.get("text", "")
    return {
        "input": "\n".join([task, "Your code should pass these tests:", "", *tests]),
        "checks": [{"type": "code", "plain": "true", "tests": script}],
        "reference": row["code"],
    }


# Finds the files that a case attaches, and makes sure that a model can be sent them.


def names_files(cell: str) -> bool:
    """Whether the cell names files to attach. A table's column of this name may be a mere variable,
    with values such as `2` or `none`."""
    return bool(_FILE_ENDING.search(cell))


def finds_a_file(cell: Cell, spot: Spot) -> bool:
    """Whether it names a file that is there, and is called an image or a PDF."""
    try:
        return any(_MEDIA_ENDING.search(name) and _file(name, spot) for name in _names(cell, spot))
    except GateError:  # it holds no paths
        return False


def read_attachments(value: Any, spot: Spot) -> tuple[Attachment, ...]:
    return tuple(_attachment(name, spot, isinstance(value, Cell)) for name in _names(value, spot))


def _names(value: Any, spot: Spot) -> list[str]:
    names = unpacked(value, spot)
    if isinstance(names, Cell):
        names = [name for name in _SEPARATOR.split(names) if name.strip()]
    return [] if is_blank(names) else [name.strip() for name in convert(names, list[str], spot)]


def _file(name: str, spot: Spot) -> Path | None:
    # A Mac and a spreadsheet may spell the same accent differently.
    spellings = (name, normalize("NFC", name), normalize("NFD", name))
    return next(filter(isfile, (convert(each, Path, spot) for each in spellings)), None)


def require_room(attachments: Iterable[Attachment], spot: Spot) -> None:
    """Refuses a case whose attachments are too large. Those of all its turns count, since the last
    request holds them all."""
    if sum(each.size for each in attachments) > MAX_ATTACHED_BYTES:
        raise spot.error(f"its attachments are {_TOO_LARGE}", _SHRINK)


def _attachment(name: str, spot: Spot, in_table: bool) -> Attachment:
    otherwise = (
        ". If the column is a prompt's variable, list it under `columns.vars`" if in_table else ""
    )
    if "://" in name:
        remedy = "Save it beside the suite, so that it cannot change unseen"
        raise spot.error(f"{quote(name)} is a web address", remedy + otherwise)
    if (file := _file(name, spot)) is None:
        remedy = "Paths are relative to the config file"
        raise spot.error(f"there is no file {quote(name)}", remedy + otherwise)
    if (status := file.stat()).st_size > MAX_ATTACHED_BYTES:
        raise spot.error(f"{quote(name)} is {_TOO_LARGE}", _SHRINK)
    try:
        media_type, digest = _examined(file.absolute(), status.st_size, status.st_ctime_ns)
    except ValueError as remedy:
        cause = f"{quote(name)} is no PNG, JPEG, GIF, WebP or PDF"
        raise spot.error(cause, f"{remedy}{otherwise}") from None
    return Attachment(shown(file), media_type, status.st_size, digest)


@cache
def _examined(file: Path, size: int, changed_ns: int) -> tuple[str, str]:
    """Returns its type, by its content since providers refuse a wrong one, and its hash."""
    if file.suffix.lower() == ".gz":
        raise ValueError("Unpack it")
    content = read_bytes(file)
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            return media_type, sha256(content).hexdigest()
    if content.startswith(b"version https://git-lfs"):
        raise ValueError(
            "It is a pointer of Git LFS: run `git lfs pull`, or check out with `lfs: true`"
        )
    raise ValueError("Convert it, or put its text in `input`")
