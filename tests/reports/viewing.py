"""What `gate report` writes, read back as a user sees it, but with no browser."""

import json
import re
from base64 import b64decode, b64encode
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import openpyxl


def report(bench, form, *arguments):
    file = Path(".gate/shown", f"report.{form}")
    assert bench.gate("report", "--format", form, "--output", file, *arguments).code == 0
    return file


def picture(padding=0):
    """A GIF of one pixel, as a data URL."""
    pixel = b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
    return "data:image/gif;base64," + b64encode(pixel + bytes(padding)).decode()


def with_pictures(by_case):
    """Adds lines of the speaker `image` to the saved trials, whatever their text."""
    file = Path(".gate/last/trials.jsonl")
    trials = [json.loads(line) for line in file.read_text().splitlines()]
    for trial in trials:
        pictures = by_case[trial["case"]]
        trial["rounds"][0]["messages"] += [{"role": "image", "content": url} for url in pictures]
    file.write_text("".join(json.dumps(trial) + "\n" for trial in trials))


def plain(markup):
    return " ".join(unescape(re.sub("<[^>]*>", "", markup)).split())


class Page:
    def __init__(self, bench, *arguments):
        self.markup = report(bench, "html", *arguments).read_text()
        self.text = plain(self._between("<main>", "</main>"))
        self.name = plain(self._between("<h1>", "</h1>"))
        self.data = json.loads(self._between('type="application/json">', "</script>"))
        self.cases = {case["id"]: case for case in self.data["cases"]}

    def _between(self, start, end):
        return self.markup.partition(start)[2].partition(end)[0]

    def table(self, start):
        head, *rows = (
            [plain(cell) for cell in re.findall("<t[hd][ >].*?</t[hd]>", row, re.DOTALL)]
            for row in re.findall("<tr.*?</tr>", self._between(start, "</table>"), re.DOTALL)
        )
        return [dict(zip(head, row, strict=True)) for row in rows]

    @property
    def categories(self):
        return {row["Category"]: row for row in self.table('id="categories"')}

    @property
    def runs(self):
        return self.table('id="run-list"')

    @property
    def charts(self):
        found = re.findall("<svg.*?</svg>", self.markup, re.DOTALL)
        labelled = (
            (svg.get("aria-label").rpartition(": now "), svg)
            for svg in map(ElementTree.fromstring, found)
        )
        return {title: (latest, _drawn(svg)) for (title, _, latest), svg in labelled}

    def having(self, label):
        return {case for case, row in self.cases.items() if label in row["labels"]}


def _drawn(chart):
    """From left to right: the class of each dot, and "outage" for each hatched gap."""
    kinds = ("dot", "regressed", "suspected", "outage")
    marks = [each for each in chart.iter() if each.get("class") in kinds]
    marks.sort(key=lambda each: float(each.get("cx") or each.get("d")[1:].split()[0]))
    return [each.get("class") for each in marks]


def trend(bench):
    """Each chart's figure and marks, by its title."""
    groups = ElementTree.parse(report(bench, "svg")).findall("{*}g")
    return {group[0].text: (group[1].text, _drawn(group)) for group in groups}


def badge(bench):
    return ElementTree.parse(report(bench, "badge")).findtext("{*}title").removeprefix("gate: ")


def sheets(bench):
    """Each sheet's rows, by the columns' names."""
    book = openpyxl.load_workbook(report(bench, "xlsx"))
    return {
        sheet.title: [dict(zip(head, row, strict=True)) for row in rows]
        for sheet in book
        for head, *rows in [sheet.values]
    }
