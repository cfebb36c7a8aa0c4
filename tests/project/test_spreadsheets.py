import datetime
import io
import json
import zipfile
from pathlib import Path

import jsonschema
import openpyxl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from wcwidth import wcswidth

from gate import checks, targets
from gate.model.errors import GateError
from gate.project.files.documents import as_yaml
from gate.project.files.values import resolve
from gate.project.files.workbooks import as_shown
from gate.project.files.yaml_text import parse_yaml
from gate.project.schemas import config_schema, suite_schema
from harness.workbench import ROOT, load_suite


def workbook(**sheets):
    """A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for line, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, form = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(line, column, value).number_format = form
    book.save(content := io.BytesIO())
    return content.getvalue()


def load(file):
    cases = load_suite(file)
    return [(case.id, case.category, case.digest) for case in cases]


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (4.0, "General", "4"),
        (0.1 + 0.2, "General", "0.3"),
        (1.1, "0.00", "1.10"),
        (10, "000", "010"),
        (0.125, "0%", "13%"),
        (-1234.5, '"$"#,##0.00;[Red]\\("$"#,##0.00\\)', "($1,234.50)"),
        (datetime.datetime(2026, 3, 4), 'yyyy"年"m"月"d"日"', "2026年3月4日"),
        (datetime.datetime(2026, 3, 4, 15, 6), "dd/mm/yyyy h:mm AM/PM", "04/03/2026 3:06 PM"),
        (datetime.time(12, 30), "hh:mm", "12:30"),
        (True, "General", "TRUE"),
    ],
)
def test_a_cell_keeps_the_form_in_which_it_was_shown(value, form, shown):
    assert as_shown(value, form) == shown


def test_a_workbook_gives_the_cases_of_its_csv(bench):
    plain = bench.write("a.csv", 'id,input,expected,tier\n1,"Two\nlines",1.10,5%\n2,价格？,010,\n')
    header = [" ID", "问题", "Expected Output", "Tier"]
    content = workbook(
        Cover=[["This document was exported from Numbers."], ["Sheet", "Table"]],
        First=[["Our cases"], [], header, [1, "Two\nlines", (1.1, "0.00"), (0.05, "0%")], []],
        Second=[header, [2, "价格？", (10, "000")]],
        Notes=[["Ask before editing"]],
    )
    assert load(bench.write("a.xlsx", content)) == load(plain)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            workbook(S=[["input", "expected"], ["When?", (46000, "mm-dd-yy")]]),
            "cell B2: holds a date",
        ),
        (workbook(S=[["input", "expected"], ["Sum?", "=1+1"]]), "never worked out"),
        (workbook(S=[["input", "expected"], ["a", "b"]], T=[["x", "y"]]), "sheet T:1: no header"),
        (
            workbook(S=[["id", "input", "expected"], [1, 2, 3], [1, 4, 5]]),
            ":3: case `1` is also at",
        ),
        (b"PK not a workbook", "not a readable workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_ambiguous_workbook_names_the_cause(bench, content, words):
    bench.write("a.xlsx", content)
    bench.setup(suite="a.xlsx")
    assert words in bench.refusal()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "客户说;Right;Context;Owner\n你好;ok;店;x\n".encode("gbk")),
        ("a.jsonl", [{"客户说": "你好", "Right": "ok", "Context": "店", "Owner": "x"}]),
    ],
)
def test_the_config_maps_other_names(bench, server, name, content):
    bench.write(name, content)
    columns = {"input": "客户说", "expected": "right", "vars": "context", "ignore": ["owner"]}
    bench.setup(None, {"prompt": "{{ context }}: {{ input }}"}, suite=name, columns=columns)
    assert bench.gate("run").result["pass_rate"] == 1
    assert server.seen[0].question == "店: 你好"


def test_terminal_tables_align_with_wide_characters(bench):
    bench.setup([{"category": name, "input": name, "expected": "ok"} for name in ("退货", "abc")])
    table = bench.gate("run").out.strip().split("\n")[:4]
    assert len({wcswidth(line) for line in table}) == 1


CELLS = (
    st.text(st.characters(categories=["L", "N", "P", "Zs"]), min_size=1, max_size=12)
    .map(str.strip)
    .filter(lambda text: text not in ("", "null") and text[0] not in "#=")
)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3))
def test_a_suite_loads_back_the_same_from_a_workbook(tmp_path_factory, pairs):
    folder, rows = tmp_path_factory.mktemp("suite"), [[str(n), *p] for n, p in enumerate(pairs)]
    names = ["id", "input", "expected"]
    (folder / "a.xlsx").write_bytes(workbook(S=[names, *rows]))
    (folder / "a.json").write_text(json.dumps([dict(zip(names, row, strict=True)) for row in rows]))
    assert load(folder / "a.xlsx") == load(folder / "a.json")


@given(st.data())
def test_a_damaged_workbook_gives_a_suite_or_a_clear_error(tmp_path_factory, data):
    file = tmp_path_factory.mktemp("suite") / "a.xlsx"
    whole = zipfile.ZipFile(io.BytesIO(workbook(S=[["input", "expected"], ["a", 1]])))
    victim = data.draw(st.sampled_from(whole.namelist()))
    with zipfile.ZipFile(file, "w") as damaged:
        for name in whole.namelist():
            part = whole.read(name)
            at = data.draw(st.integers(0, len(part))) if name == victim else None
            damaged.writestr(
                name,
                part
                if at is None
                else part[:at] + data.draw(st.binary(max_size=3)) + part[at + 1 :],
            )
    try:
        assert load(file)
    except GateError as error:
        assert "a.xlsx" in error.place


VALUES = st.recursive(
    st.text(st.characters(exclude_categories=["Cs"]))
    | st.sampled_from(["1e3", "no", "null", "010"])
    | st.integers(-999, 999),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc"), inner, max_size=3),
)


@given(VALUES)
def test_written_yaml_reads_back_the_same(value):
    assert resolve(parse_yaml(as_yaml([value]), "file")) == [[value]]


def test_the_schemas_accept_every_shipped_file_and_refuse_mistakes():
    config = jsonschema.Draft7Validator(config_schema(targets.CATALOGUE))
    suite = jsonschema.Draft7Validator(suite_schema(checks.CATALOGUE))
    for validator in (config, suite):
        validator.check_schema(validator.schema)
    for file in [*ROOT.glob("benchmarks/**/*.y*ml"), *ROOT.glob("examples/*/[gc]a*.y*ml")]:
        if "boundaries" not in file.parts:
            validator = config if file.name == "gate.yml" else suite
            validator.validate(resolve(parse_yaml(file.read_text(), file.name))[0])
    good = yaml.safe_load(Path(ROOT, "gate.yml").read_text())
    assert config.is_valid(good)
    for mistake in ({"treshold": 0}, {"concurrency": 0}, {"target": {"type": "openai"}}):
        assert not config.is_valid(good | mistake)
    assert not suite.is_valid([{"input": "a", "checks": [{"type": "length", "most": 3}]}])


def test_decomposed_accents_no_break_spaces_and_remarks_make_no_other_case(bench):
    plain = bench.write("a.csv", "input,expected\nIn Per\u00fa?,Lima\n")
    resaved = bench.write("b.csv", "input,expected,Notes,Remarks\nIn\u00a0Peru\u0301?,Lima,a,b\n")
    assert load(resaved) == load(plain)


def test_an_empty_input_that_the_prompt_needs_is_refused(bench):
    bench.write("a.csv", "input,expected,tier\n,Lima,gold\n")
    bench.setup(None, {"prompt": "{{ tier }}: {{ input }}"}, suite="a.csv")
    assert "a.csv:2" in bench.refusal()
