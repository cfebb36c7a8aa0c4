"""Makes the README's pictures from the demo. It needs Chromium and an emoji font.

Usage: python -m docs.pictures
"""

import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options
from playwright.sync_api import sync_playwright

import gate
from gate.main import main as gate_main
from gate.project.project import load_project
from harness.workbench import git
from perf.worlds import write_history

DOCS = Path(__file__).resolve().parent
EDITED = {"target.system_prompt": "benchmarks/support/prompts/system-edited.md"}
COMMENT_STYLE = """<meta charset="utf-8"><style>
body { font: 14px/1.5 system-ui; color: #1f2328; margin: 0; padding: 4px 18px 12px;
  border: 1px solid #d1d9e0; border-radius: 6px; }
table { border-collapse: collapse; } td, th { border: 1px solid #d1d9e0; padding: 5px 13px; }
code, pre { font-size: 12px; background: #eff1f3; border-radius: 5px; padding: 2px 4px; }
pre { padding: 12px; white-space: pre-wrap; } pre code { padding: 0; } details { margin: 8px 0; }
</style>"""


def comment() -> str:
    gate.check(overrides=EDITED)
    report = Path(".gate/last/report.md").read_text()
    return cmarkgfm.github_flavored_markdown_to_html(report, Options.CMARK_OPT_UNSAFE)


def page_with_a_simulated_year() -> Path:
    rates = {case.id: case.passes / case.trials for case in gate.run(trials=10).cases}
    older = {case: 0.8 * rate for case, rate in rates.items()}
    runs = [("old model", older)] * 8 + [("new/first", rates)] * 9 + [("new/second", rates)] * 8
    shutil.rmtree("history")
    project = load_project(Path("gate.yml"), {})
    write_history(project, [(n.replace("new", project.config.target.label), r) for n, r in runs])
    gate.check(overrides=EDITED)
    gate_main(["report"])
    return Path(".gate/last/report.html").resolve()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        for name in ("benchmarks/support", "history"):
            shutil.copytree(DOCS.parent / name, Path(folder, name))
        shutil.copy(DOCS.parent / "gate.yml", folder)
        os.chdir(folder)
        # The demo runs in a clone, where there is a base.
        git(folder, "init")
        git(folder, "add", "--all")
        git(folder, "-c", "user.name=demo", "-c", "user.email=", "commit", "--message", "Demo")
        markup, page = comment(), page_with_a_simulated_year()
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 760, "height": 300}, device_scale_factor=1.5)
        tab.set_content(COMMENT_STYLE + markup)
        tab.locator("body").screenshot(path=DOCS / "comment.png")
        tab = browser.new_page(viewport={"width": 1200, "height": 1720})
        tab.goto(page.as_uri())
        tab.screenshot(path=DOCS / "report.png")


if __name__ == "__main__":
    main()
