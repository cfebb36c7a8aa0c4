"""`gate report`: renders the saved run and the history, with no model call."""

import os
import re
import zipfile
from argparse import Namespace
from pathlib import Path

from gate.audit.files import with_audit
from gate.cli import console
from gate.model.errors import GateError
from gate.output import write_text
from gate.project.checkouts.repository import local_history
from gate.project.config import load_history_path, load_name, load_policy, parse_override
from gate.project.files.paths import shown
from gate.project.setup import DEFAULT_CONFIG
from gate.reports.charts import render_badge, render_trend
from gate.reports.comment import render_comment
from gate.reports.data import ReportData
from gate.reports.junit import render_junit
from gate.reports.page import render_page
from gate.reports.page_cases import MAX_TEXT_CHARS
from gate.reports.terminal import wrapped
from gate.reports.view import ICONS
from gate.session import run_folder
from gate.verdict.lineage import in_order

FILES = {
    "html": "report.html",
    "xlsx": "report.xlsx",
    "junit": "junit.xml",
    "markdown": "report.md",
    "svg": "trend.svg",
    "badge": "badge.svg",
}
_SHEETS = "xl/workbook.xml"
# What each format has near its start.
_OWN_REPORT = re.compile(
    r"default-src 'none'; img-src data:; style-src"
    r'|name="Summary".*name="Cases".*name="Trend".*name="Notes"'
    r'|<testsuites name="gate"'
    rf"|\A### ({'|'.join(ICONS.values())}|📋|🛑) "
    r"|<title>(Pass rate by category, and|gate: )"
)


def main(arguments: Namespace) -> int:
    out, output = Path(arguments.out), Path(arguments.output or "")
    by_ending = (form for form, name in FILES.items() if Path(name).suffix == output.suffix.lower())
    form = arguments.format or next(by_ending, "html")
    data = _report_data(arguments, out)
    if arguments.output:
        _refuse_foreign(output)
    else:
        run_folder.claim(out)
        output = out / FILES[form]
    if form == "xlsx":
        from gate.reports.workbook import render_workbook

        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(render_workbook(data))
    else:
        write_text(output, _render(form, data, out))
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
    if not _OWN_REPORT.search(opening.decode(errors="replace")):
        raise GateError(
            shown(file), "is no report of the gate's", "Delete it, or name another file"
        )


def _render(form: str, data: ReportData, out: Path) -> str:
    if form not in ("junit", "markdown"):
        return {"html": render_page, "svg": render_trend, "badge": render_badge}[form](data)
    if data.result is None:
        raise GateError(
            shown(out), "holds no saved run", "Run `gate check`, or name one with --out"
        )
    if form == "junit":
        return render_junit(data.result, data.trials)
    return render_comment(data.result, data.trials)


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
