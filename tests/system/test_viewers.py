"""The page in a real browser, and the workbooks in a real spreadsheet."""

import subprocess
from contextlib import contextmanager

import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.model_server import tool_call
from tests.reports.test_reports import HOSTILE, with_history
from tests.workbench import failing, numbered, program

pytestmark = pytest.mark.system


@contextmanager
def opened(file, width=1200):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        tab, trouble = browser.new_page(viewport={"width": width, "height": 800}), []
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda news: trouble.append(news))
        tab.on("request", lambda request: request.url == file.as_uri() or trouble.append(request))
        tab.goto(file.as_uri())
        yield tab
        assert trouble == []


def test_the_page_filters_and_opens_cases_by_keyboard(bench, server):
    with_history(bench, [{"a-3": 0.5}] * 25, numbered(10, "a") + numbered(110, "b"))
    server.answer = lambda seen: HOSTILE if seen.question == "a-7" else "ok"
    bench.gate("check")
    bench.gate("report")
    with opened(bench.folder / ".gate/last/report.html", width=375) as tab:
        rows = tab.locator(".case")
        assert (rows.count(), rows.first.locator("i").count()) == (100, 26)
        tab.get_by_role("button").press("Enter")
        expect(rows).to_have_count(120)
        tab.get_by_label("Course").select_option("flaky")
        expect(rows).to_contain_text(["a-3"])
        tab.get_by_label("Course").select_option("")
        tab.get_by_label("Search").fill("ONERROR")
        expect(rows).to_have_count(1)
        for key in ("Tab", "Tab", "Tab", "Enter"):
            tab.keyboard.press(key)
        expect(rows.locator(".trial[open]")).to_contain_text('</script><img src=x onerror="alert')
        assert tab.locator("img").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_page_shows_tool_calls_and_repair_rounds(bench, server):
    case = {"id": "c", "input": "Weather?", "match": "json", "repairs": 1}
    bench.setup([case], {"tools": [{"name": "look", "result": "rain"}]})
    server.script(tool_call("look", city="Oslo"), "wet", "{}")
    bench.gate("run")
    bench.gate("report")
    with opened(bench.folder / ".gate/last/report.html") as tab:
        tab.locator(".case > summary").click()
        speakers = ["user", "tool call", "reply", "fail", "repair", "reply"]
        expect(tab.locator(".line > span")).to_have_text(speakers)
        expect(tab.locator(".trial")).to_contain_text('look({"city":"Oslo"})\n→ rain')


def resaved(file):
    profile = f"-env:UserInstallation={(file.parent / 'profile').as_uri()}"
    options = ["--headless", "--convert-to", "xlsx", "--outdir", file.parent / "resaved"]
    subprocess.run([program("soffice"), profile, *options, file], check=True, capture_output=True)
    return file.parent / "resaved" / file.name


def test_libreoffice_keeps_the_workbooks_charts_and_text(bench, server):
    with_history(bench, [{}] * 3)
    server.answer = lambda seen: HOSTILE
    bench.gate("check", "--set", "confirm=false")
    bench.gate("report", "--output", "report.xlsx")
    book = openpyxl.load_workbook(resaved(bench.folder / "report.xlsx"), data_only=True)
    assert [len(book[name]._charts) for name in ("Summary", "Trend")] == [1, 1]
    assert book["Cases"]["H2"].value.startswith("=1+1</script>")


def test_libreoffice_works_out_the_pilot_and_its_scores_are_read(bench, server):
    bench.setup(numbered(1))
    server.answer = failing()
    bench.gate("run")
    bench.gate("review", "export", "review.xlsx")
    book = openpyxl.load_workbook("review.xlsx")
    book["Pilot"]["B3"], book["Pilot"]["C3"], book["Pilot"]["B4"] = 60, 15, 100
    for column in "FGHIJ":
        book["Reviewer 1"][f"{column}2"] = 18
    book.save("review.xlsx")
    file = resaved(bench.folder / "review.xlsx")
    totals = [cell.value for cell in openpyxl.load_workbook(file, data_only=True)["Pilot"][2]]
    assert totals == ["All tasks", 60, 15, 45, 0.75, "A saving: go on"]
    assert "Mean score: 90, provisional" in bench.gate("review", "import", file).out
