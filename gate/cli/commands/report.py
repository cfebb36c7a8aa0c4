"""`gate report`: renders the saved run and the history, with no model call."""

import os
import re
import zipfile
from argparse import Namespace
from pathlib import Path
from pkgutil import resolve_name

from gate.audit.files import with_audit
from gate.cli import console
from gate.model.errors import GateError
from gate.output import write_text
from gate.project.checkouts.repository import local_history
from gate.project.config import load_history_path, load_name, load_policy, parse_override
from gate.project.files.paths import shown
from gate.project.setup import DEFAULT_CONFIG
from gate.reports import FORMATS
from gate.reports.data import ReportData
from gate.reports.page_cases import MAX_TEXT_CHARS
from gate.reports.terminal import wrapped
from gate.session import run_folder
from gate.verdict.lineage import in_order

_SHEETS = "xl/workbook.xml"


def main(arguments: Namespace) -> int:
    out, output = Path(arguments.out), Path(arguments.output or "")
    by_ending = (
        n for n, each in FORMATS.items() if Path(each.file).suffix == output.suffix.lower()
    )
    form = FORMATS[arguments.format or next(by_ending, "html")]
    data = _report_data(arguments, out)
    if form.needs_run and data.result is None:
        remedy = "Run `gate check`, or name one with --out"
        raise GateError(shown(out), "holds no saved run", remedy)
    if arguments.output:
        _refuse_foreign(output)
    else:
        run_folder.claim(out)
        output = out / form.file
    if isinstance(content := resolve_name(form.renderer)(data), bytes):
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(content)
    else:
        write_text(output, content)
    for note in data.advice:
        console.say(wrapped(("Warning: " if note.warning else "") + note.text))
    console.say(f"Wrote {shown(output)}")
    return 0


def _refuse_foreign(file: Path) -> None:
    """Refuses to overwrite a file of the user's. Raises GateError for a file that holds anything
    but a report of the gate's."""
    if not (file.is_file() and file.stat().st_size):
        return
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as book:
            opening = book.read(_SHEETS) if _SHEETS in book.namelist() else b""
    else:
        with file.open("rb") as stream:
            opening = stream.read(1000)
    if not any(re.search(each.mark, opening.decode(errors="replace")) for each in FORMATS.values()):
        raise GateError(
            shown(file), "is no report of the gate's", "Delete it, or name another file"
        )


def _report_data(arguments: Namespace, out: Path) -> ReportData:
    config, overrides = Path(arguments.config), dict(map(parse_override, arguments.set))
    # A downloaded run needs no project.
    has_config = arguments.config != DEFAULT_CONFIG or config.exists()
    path = load_history_path(config, overrides) if has_config else None
    history = in_order(local_history(config, path, arguments.history_branch)) if path else []
    result = (
        with_audit(run_folder.read_result(out), out) if (out / run_folder.RESULT).exists() else None
    )
    if not (result or history):
        cause = "holds no saved run, and the history is empty"
        raise GateError(shown(out), cause, "Run `gate record` first, or name a run with --out")
    name = load_name(config, overrides, os.environ) if has_config else ""
    if result and (result.cases or not history):
        return ReportData(result, run_folder.trials_by_case(out, MAX_TEXT_CHARS), history, name)
    return ReportData(result, {}, history, name, load_policy(config, overrides))
