import re
import subprocess
import sys

import pytest

import gate
from docs import reference
from gate.project.suite.shapes import USUAL_NAMES
from harness.workbench import MODEL, ROOT, numbered

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
LINKED = [*PAGES, ROOT / "perf/README.md"]
EXAMPLE = re.compile(r"```\w+\n# (\w+\.\w+)\n(.*?)```", re.DOTALL)
CASES = [*numbered(1), *numbered(1, "safety"), {"id": "flaky-one", "input": "a", "expected": "ok"}]


def test_the_reference_is_that_of_the_code():
    assert reference.FILE.read_text() == reference.render(), "run `python -m docs.reference`"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_work(bench, page, request):
    for name, text in EXAMPLE.findall(page.read_text()):
        bench.write("cases.yaml", CASES)
        bench.write("prompts/system.md", "Be brief.")
        tools = [{"name": "cancel", "result": "done"}]
        bench.setup(None, {"tools": tools}, suite="cases.yaml", judge=MODEL)
        bench.write(name, text)
        if "type: code" in text:
            request.getfixturevalue("sandbox")
        if name.startswith("test_"):
            assert bench.gate("record").code == 0
            subprocess.run([sys.executable, "-m", "pytest", "-q", name], check=True)
        ran = bench.gate("validate")
        assert ran.code == 0, ran.err


@pytest.mark.parametrize("page", LINKED, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_public_names_are_all_documented():
    assert all(f"`gate.{name}`" in (ROOT / "docs/python.md").read_text() for name in gate.__all__)
    assert all(f"`{name}`" in (ROOT / "docs/suites.md").read_text() for name in USUAL_NAMES)


def test_every_name_of_the_python_api_can_be_imported():
    assert [getattr(gate, name).__name__ for name in gate.__all__] == gate.__all__
