"""Suites as people write and save them."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gate.model.errors import GateError
from gate.project.files.paths import read_text
from harness.workbench import load_suite, numbered


def load(path):
    return load_suite(path)


def essentials(cases):
    return [(case.id, case.category, case.digest) for case in cases]


ROWS = [
    {
        "id": "a",
        "category": "math",
        "input": "Half of 3, please",
        "expected": "1.50",
        "match": "exact",
    },
    {
        "id": "b",
        "category": "地理",
        "input": "秘鲁的首都是哪里？\n请简短回答。",
        "expected": "利马",
        "match": "contains",
    },
]


def as_csv(rows, **options):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), **options)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.jsonl", ROWS),
        ("s.yaml", ROWS),
        ("s.yml", {"cases": ROWS}),
        ("s.jsonl.gz", gzip.compress("\n\n".join(map(json.dumps, ROWS)).encode(), mtime=0)),
        ("s.csv", as_csv(ROWS)),
        ("s.CSV", as_csv(ROWS).encode("utf-8-sig")),
        ("s.csv", as_csv(ROWS).encode("gbk")),
        ("s.csv", as_csv(ROWS, delimiter=";")),
        ("s.csv", "sep=;\r\n" + as_csv(ROWS, delimiter=";")),
        ("s.tsv", as_csv(ROWS, delimiter="\t").encode("utf-16")),
        ("s.csv", "Our cases, May\n,,,,\n" + as_csv(ROWS) + ",,,,\n\n"),
        (
            "s.csv",
            as_csv(ROWS).replace("id,category,input,expected", " ID ,Category,Question,ANSWER"),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_every_saving_of_a_suite_gives_the_same_cases(bench, name, content):
    assert essentials(load(bench.write(name, content))) == essentials(
        load(bench.write("clean.json", ROWS))
    )


def test_a_semicolon_file_keeps_its_commas(bench, server):
    bench.write("s.csv", "input;expected\nHalf of 3, please;1,5\n")
    bench.setup(suite="s.csv")
    server.script("It is 1,5")
    assert bench.gate("run").category()["pass_rate"] == 1
    assert server.seen[0].question == "Half of 3, please"


@pytest.mark.parametrize(
    "typed", ["no", "1.10", "010", "12:30", "true", "2024-01-02", "1e3", "0x1F"]
)
def test_yaml_scalars_are_compared_and_rendered_as_typed(bench, server, typed):
    bench.write("s.yaml", f"- {{input: q, expected: {typed}, match: exact, vars: {{v: {typed}}}}}")
    bench.setup(suite="s.yaml", target={"prompt": "{{ v }}"})
    server.answer = lambda seen: seen.question
    assert bench.gate("run").category()["pass_rate"] == 1
    assert server.seen[0].question == typed


def test_defaults_and_an_id_that_follows_the_input(bench):
    [case] = load(bench.write("a.json", [{"input": "hi", "expected": "x"}]))
    [reworded] = load(bench.write("b.json", [{"input": "hi", "expected": "y"}]))
    assert (case.category, case.turns[0].checks[0].claim) == ("general", "contains `x`")
    assert case.id == reworded.id
    assert case.digest != reworded.digest


def test_a_folder_suite_leaves_out_the_config_history_and_recordings(bench):
    bench.write("cases/more.jsonl", numbered(2))
    bench.write("replies.jsonl", [{"id": f"general-{n}", "output": "ok"} for n in range(2)])
    bench.setup(suite=".", target={"type": "replay", "path": "replies.jsonl"})
    assert bench.gate("record").code == 0
    assert bench.gate("check").category()["total"] == 2
    assert bench.gate("check", "--set", "suite=[cases/*.jsonl]").verdict == "pass"


def test_further_columns_feed_the_prompt(bench, server):
    bench.write("s.csv", "input,expected,Customer Name\nhi,ok,Li\n")
    bench.setup(suite="s.csv", target={"prompt": "{{ customer_name }}: {{ input }}"})
    assert bench.gate("run").code == 0
    assert server.seen[0].question == "Li: hi"


def test_case_text_is_never_a_template(bench, server):
    text = "${#a[@]} and {{input}} {% if %}"
    bench.setup([{"input": text, "expected": "ok"}], {"prompt": "Explain: {{input}}"})
    assert bench.gate("run").code == 0
    assert server.seen[0].question == f"Explain: {text}"


BOMB = (
    "a: &a ["
    + "x," * 9
    + "x]\n"
    + "".join(
        f"{name}: &{name} [{','.join(['*' + before] * 10)}]\n"
        for before, name in zip("abcdefgh", "bcdefghi", strict=True)
    )
)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        (
            "s.csv",
            "input,expeted,match\nCapital of Peru?,Lima,contains",
            ["s.csv:2", "`expeted`", "`expected` is missing"],
        ),
        (
            "s.csv",
            "input,expected\nq,ok\nCapital of Peru?,",
            ["s.csv:3", "`expected` is missing or empty"],
        ),
        ("s.csv", "input,expected\nHalf of 3, please,1.5", ["s.csv:2", "column 3", "quotes"]),
        ("s.csv", 'input,expected\n"open,ok\nq,ok', ["s.csv:2", "quote"]),
        ("s.csv", "a,b\n1,2", ["no header row"]),
        ("s.json", '[\n{"input": "q", "expected": ""}]', ["s.json:2", "would pass any reply"]),
        ("s.json", "[]", ["no cases"]),
        ("s.json", '[\n{"input": "q" "expected": "a"}]', ["s.json:2", "not valid JSON"]),
        ("s.json", '[{"input": "q", "input": "r"}]', ["given twice"]),
        ("s.json", '[{"input": "\\ud83d", "expected": "a"}]', ["half of a character"]),
        ("s.json", "[" * 100_000, ["nested"]),
        ("s.jsonl", numbered(1) * 2, ["s.jsonl:2", "also at s.jsonl:1"]),
        ("s.jsonl", numbered(1, "math") + numbered(1, "Math"), ["s.jsonl:2", "letter case"]),
        ("s.jsonl.gz", b"not gzip", ["cannot be read"]),
        (
            "s.yaml",
            "- id: a\n  input: q\n  expected: x\n  match: contians",
            ["case `a`", "Did you mean `contains`"],
        ),
        ("s.yaml", "- input: q\n  expcted: x", ["s.yaml:2", "Did you mean `expected`"]),
        ("s.yaml", "- input: q\n  expected: x\n  expected: y", ["s.yaml:3", "first at s.yaml:2"]),
        ("s.yaml", "- input: q\n  expected: [Yes]\n  match: exact", ["s.yaml:1", "in quotes"]),
        ("s.yaml", "- input: q\n\texpected: x", ["s.yaml:2", "tabs"]),
        ("s.yaml", "- input: !!python/name:os.system q", ["tag"]),
        ("s.yaml", "- {input: q, expected: '(', match: regex}", ["not a regular expression"]),
        ("s.yaml", '- {input: q, expected: "\\bx", match: regex}', ["backspace"]),
        ("s.yaml", "- {input: q, expected: '(a{9999}){9999}', match: regex}", ["repeats"]),
        ("s.yaml", "- {input: q, expected: '1,5,0', match: number}", ["not a number"]),
        ("s.yaml", "- {input: q, expected: x, match: semantic}", ["needs a judge"]),
        ("s.yaml", "- {input: q, expected: x, critical: true}", ["in the config"]),
        ("s.yaml", "- {input: q, checks: [{type: length}]}", ["no bounds"]),
        (
            "s.yaml",
            "- {input: q, checks: [{type: json, schema: {$ref: other.json}}]}",
            ["Copy that part"],
        ),
        (
            "s.yaml",
            "- {input: q, checks: [{type: json, schema: {type: text}}]}",
            ["schema is not valid"],
        ),
        ("s.yaml", "- {input: [{role: usr, content: q}], expected: x}", ["Did you mean `user`"]),
        ("s.yaml", "[" * 100_000, ["nest"]),
        ("s.yaml", BOMB, ["aliases expand"]),
        ("s.txt", "q", ["unknown format"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) and isinstance(value[-1], str) else "",
)
def test_a_bad_suite_is_refused_before_any_call(bench, server, name, content, words):
    bench.write(name, content)
    bench.setup(suite=name)
    message = bench.refusal()
    assert [word for word in words if word not in message] == [], message
    assert not server.seen


TEXT = st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Cn", "Co", "Cf", "Zl", "Zp"]), min_size=1
)
CELL = TEXT.map(str.strip).filter(lambda text: text not in ("", "~", "null"))


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4))
def test_a_suite_loads_back_the_same_from_every_format(tmp_path_factory, pairs):
    folder = tmp_path_factory.mktemp("formats")
    rows = [
        {"id": f"c{n}", "input": text, "expected": expected}
        for n, (text, expected) in enumerate(pairs)
    ]
    savings = {
        "s.json": json.dumps(rows, ensure_ascii=False),
        "s.yaml": yaml.safe_dump(rows, allow_unicode=True),
        "s.csv": as_csv(rows),
        "s.tsv": as_csv(rows, delimiter="\t"),
    }
    for name, text in savings.items():
        (folder / name).write_bytes(text.encode())
        turns = [case.turns[0] for case in load(folder / name)]
        assert [(turn.input, turn.checks[0].expected) for turn in turns] == pairs, name


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\ufeff")))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, text):
    file = tmp_path_factory.mktemp("text") / "t"
    file.write_bytes(f"input: {text}".encode())
    assert read_text(file) == f"input: {text}"


PIECES = [
    "input",
    "expected",
    "checks",
    "type",
    "turns",
    "vars",
    "match",
    "json",
    "id",
    *'-:,"[]{}\n &*a1',
    ": ",
    "- ",
]


@given(
    st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map(lambda p: "".join(p).encode()),
    st.sampled_from([".json", ".yaml", ".csv", ".jsonl.gz"]),
)
def test_any_bytes_give_a_suite_or_a_clear_error(tmp_path_factory, content, ending):
    file = Path(tmp_path_factory.mktemp("bytes"), f"s{ending}")
    file.write_bytes(content)
    try:
        assert load(file)
    except GateError as error:
        assert file.name in error.place
