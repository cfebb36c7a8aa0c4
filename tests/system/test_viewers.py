"""The page in a real browser, and the workbooks in a real spreadsheet."""

import re
import subprocess
from contextlib import ExitStack
from functools import cache

import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright

from harness.model_server import tool_call
from harness.workbench import failing, numbered, program
from tests.code.test_rules import EXAMPLE, WHOLLY
from tests.reports.test_reports import HOSTILE, with_history
from tests.reports.viewing import picture, with_pictures

pytestmark = pytest.mark.system

LONG = "international_returns_and_exchanges_2026"


@pytest.fixture
def opened(bench):
    """Writes the page and opens it. It may log nothing, and ask for nothing but itself."""
    file, trouble, stack = bench.folder / ".gate/last/report.html", [], ExitStack()

    # Only after the runs, which cannot start beside Playwright's event loop.
    @cache
    def browser():
        assert bench.gate("report").code == 0
        chromium = stack.enter_context(sync_playwright()).chromium
        return chromium.launch(executable_path=program("chromium"))

    def open_page(width=1200, address=""):
        tab = browser().new_page(viewport={"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda news: trouble.append(news))
        tab.on("request", lambda sent: sent.url == file.as_uri() or trouble.append(sent))
        tab.goto(file.as_uri() + address)
        return tab

    with stack:
        yield open_page
    assert trouble == []


@pytest.fixture
def regressed(bench, server):
    """`a-3` is flaky, and `a-7` has just broken."""
    with_history(bench, [{"a-3": 0.5}] * 25, numbered(10, "a") + numbered(110, "b & c"))
    server.answer = lambda seen: HOSTILE if seen.question == "a-7" else "ok"
    assert bench.gate("check", "--set", "floor=1").code == 1


def test_the_page_filters_and_opens_cases_by_keyboard(regressed, opened):
    tab = opened()
    rows = tab.locator(".case")
    assert (rows.count(), rows.first.locator("i").count()) == (100, 26)
    tab.get_by_role("button", name="Show more cases").press("Enter")
    expect(rows).to_have_count(120)
    expect(rows.nth(100).locator("summary")).to_be_focused()
    tab.locator("#course").press("f")
    expect(rows).to_contain_text(["a-3"])
    expect(rows).to_have_count(1)
    tab.get_by_role("link", name="Clear the filters").press("Enter")
    tab.keyboard.press("Tab")
    tab.keyboard.type("ONERROR")
    expect(rows).to_have_count(1)
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(rows.locator(".trial[open]")).to_contain_text('</script><img src=x onerror="alert')
    assert tab.locator("img").count() == 0
    rows.get_by_text("Run by run").press("Enter")
    expect(rows.locator(".record pre")).to_contain_text(re.compile(r"^[\d-]+: failed\n.+: passed"))


def test_links_lead_to_their_cases_and_can_be_passed_on(regressed, opened):
    tab = opened()
    tab.locator("#categories").get_by_role("link", name="b & c").click()
    expect(tab.locator("#count")).to_have_text("110 of 120 cases.")
    expect(tab.locator("#count")).to_be_in_viewport()
    tab.get_by_role("link", name="1 newly failing").click()
    expect(tab.locator("#category")).to_have_value("")
    tab.locator(".case > summary").click()
    tab.get_by_role("link", name="Link to this case").click()
    other = opened(address=tab.evaluate("location.hash"))
    expect(other.locator(".case[open] > summary")).to_contain_text("a-7")
    expect(other.locator(".trial[open]")).to_be_in_viewport()
    other = opened(address="#category=<img src=x>&runs=constructor")
    expect(other.locator("#count")).to_have_text("0 of 120 cases.")
    expect(other.locator("#category")).to_have_value("<img src=x>")


def test_back_and_reload_keep_the_list_in_step_with_the_filters(regressed, opened):
    tab = opened()

    def expect_shown(category, words, number):
        expect(tab.locator("#category")).to_have_value(category)
        expect(tab.locator("#search")).to_have_value(words)
        expect(tab.locator(".case")).to_have_count(number)

    tab.locator("#category").select_option("a")
    tab.locator("#search").press_sequentially("a-3")
    expect_shown("a", "a-3", 1)
    tab.goto("about:blank")
    tab.go_back()
    expect_shown("a", "a-3", 1)
    tab.reload()
    expect_shown("a", "a-3", 1)
    tab.go_back()
    expect_shown("a", "", 10)
    tab.go_back()
    expect_shown("", "", 100)
    tab.go_forward()
    expect_shown("a", "", 10)


def test_the_keyboard_leads_from_a_chart_to_its_figure_in_each_run(regressed, opened):
    tab = opened()
    rows = tab.locator("#run-list tbody tr:visible")
    expect(rows).to_have_count(5)
    tab.get_by_role("button", name="Show all 26 runs").press("Enter")
    expect(rows).to_have_count(26)
    expect(rows.nth(5)).to_be_focused()
    tab.go_back()
    expect(rows).to_have_count(5)
    tab.locator("figure").get_by_role("link", name="a", exact=True).press("Enter")
    expect(rows).to_have_count(26)
    expect(rows.first).to_be_in_viewport()
    expect(rows.first.locator(".figure")).to_have_text("90%, regression")
    for key in ("Tab", "ArrowDown"):
        tab.keyboard.press(key)
    expect(rows.locator(".figure")).to_have_text(["100%"] * 26)


@pytest.mark.parametrize("width", [390, 980])
def test_long_names_stay_readable_on_a_small_screen(bench, server, opened, width):
    bench.setup(numbered(4, LONG) + numbered(1, "b"), {"model": LONG * 2}, name=LONG * 2)
    bench.gate("record", "--accept", LONG * 3)
    server.answer = failing(f"{LONG}-0")
    bench.gate("check")
    tab = opened(width)
    tab.locator(".case > summary").first.click()
    expect(tab.locator(".trial[open]")).to_be_visible()
    beyond = "all => all.filter(each => each.getBoundingClientRect().right > innerWidth).length"
    assert tab.locator("main *").evaluate_all(beyond) == 0
    # Squeezed into a narrow column, a name would take many lines.
    for place in ("#categories tbody th", "figcaption a", ".case > summary > span"):
        assert tab.locator(place).first.bounding_box()["height"] < 70, place


def test_the_page_shows_tool_calls_and_repair_rounds(bench, server, opened):
    case = {"id": "c", "input": "Weather?", "match": "json", "repairs": 1}
    bench.setup([case], {"tools": [{"name": "look", "result": "rain"}]})
    server.script(tool_call("look", city="Oslo"), "wet", "{}")
    bench.gate("run")
    tab = opened()
    tab.locator(".case > summary").click()
    speakers = ["user", "tool call", "reply", "fail", "repair", "reply"]
    expect(tab.locator(".trial .line > span")).to_have_text(speakers)
    expect(tab.locator(".trial")).to_contain_text('look({"city":"Oslo"})\n→ rain')


def test_a_picture_is_shown_and_nothing_is_fetched(bench, server, opened):
    bench.setup(numbered(1))
    bench.gate("run")
    damaged, address = "data:image/png;base64,AAAA", f"{server.url}/cat.png"
    with_pictures({"general-0": [picture(), damaged, address]})
    tab = opened()
    tab.locator(".case > summary").click()
    lines = tab.locator('[data-speaker="image"] > :last-child')
    expect(lines.first).to_have_js_property("naturalWidth", 1)
    expect(lines).to_have_text(["", "Not shown: the image is damaged.", f"Not shown: {address}"])
    tab.locator("#search").fill("R0lGOD")
    expect(tab.locator(".case")).to_have_count(0)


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


def test_libreoffice_works_out_the_pilot_and_its_scores_are_read(bench, sandbox):
    bench.answer(EXAMPLE, WHOLLY)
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


def test_search_reads_past_line_breaks_and_bold_and_counts_follow_the_category(
    bench, server, opened
):
    with_history(bench, [{}] * 2, numbered(2, "a") + numbered(150, "b"))
    server.answer = lambda seen: "We take **forty**\nfive days" if seen.question == "a-1" else "ok"
    bench.gate("check")
    tab = opened(address="#search=take forty five")
    expect(tab.locator("#count")).to_have_text("1 of 152 cases.")
    tab = opened(address="#category=b")
    expect(tab.locator("#course option[value='newly failing']")).to_have_text("newly failing (0)")
    tab.get_by_role("button", name="Show more cases").click()
    far = tab.locator(".case").nth(120)
    far.locator("summary").click()
    far.get_by_role("link", name="Link to this case").click()
    expect(tab.locator(".case")).to_have_count(1)
    tab.go_back()
    expect(far.locator(".transcripts")).to_be_in_viewport()
