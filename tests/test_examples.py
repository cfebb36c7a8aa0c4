"""The manual's other commands and its tables of grades, each tried as it is printed."""

import re
import shlex
import shutil
import subprocess

import pytest

from gate.cli.arguments import COMMANDS
from harness.workbench import MODEL, ROOT, git
from perf.walkthrough import DOCS, blocks_of, not_printed, stand_in
from tests.test_docs import PAGES

PROMPT, FRIENDLIER = re.findall(r"<<'END'\n(.*?)END", (DOCS / "tutorial.md").read_text(), re.DOTALL)
CASES = [
    {"id": name, "category": category, "input": question, "expected": answer}
    for name, category, question, answer in [
        ("return-window", "returns", "When can items be returned?", "45 days"),
        ("return-fee", "returns", "What does it take to have items returned?", "$6"),
        ("refund-time", "returns", "When do refunds arrive?", "12 days"),
        ("shipping-cost", "shipping", "What does shipping cost?", "$4"),
        ("shipping-time", "shipping", "How long does shipping take?", "3 days"),
        ("shipping-both", "shipping", "Tell me about shipping.", "$4"),
    ]
]
# `.ci/run` runs these two, and `make test` cannot run itself.
FROM_A_CLONE = "make demo    # writes cases for a prompt, then catches a harmful edit\nmake test\n"


def only_a_prompt(bench, server):
    bench.write("prompts/system.md", PROMPT)
    bench.commit()


def shop(bench, server):
    """The tutorial's bike shop, with its baseline on main."""
    bench.write("prompts/system.md", PROMPT)
    bench.write("prompts/short.md", re.sub(r"Items.*\n", "", PROMPT))
    bench.write("cases.yaml", CASES)
    bench.setup(None, {"system_prompt": "prompts/system.md"}, suite="cases.yaml")
    assert bench.gate("record").code == 0
    bench.commit()


def harmed_shop(bench, server):
    shop(bench, server)
    git(bench.folder, "switch", "--create", "friendlier")
    bench.write("prompts/system.md", FRIENDLIER)
    bench.commit()


def promptfoo_config(bench, server):
    shutil.copytree(ROOT / "tests/fixtures/promptfoo", bench.folder, dirs_exist_ok=True)


def careless_coder(bench, server):
    bench.setup(None, MODEL, suite="cases.yaml")
    server.script("```python\ndef dedupe(items):\n    return list(set(items))\n```")


# Where the reader of a page stands, if it is not in the shop.
SCENES = {
    "README.md": only_a_prompt,
    "verdict.md": harmed_shop,
    "next-steps.md": harmed_shop,
    "explain.md": harmed_shop,
    "tests.md": promptfoo_config,
    "code.md": careless_coder,
}


def examples_of(page):
    """The blocks up to the last command, but for those that tests/test_tutorial.py follows."""
    blocks = [b for b in blocks_of(page.read_text()) if not b.is_way_in and b.text != FROM_A_CLONE]
    last = max((at for at, block in enumerate(blocks, 1) if block.steps), default=0)
    return blocks[:last]


def run(bench, command):
    if command.startswith("gate "):
        ran = bench.gate(*shlex.split(command, comments=True)[1:])
        return ran.code, ran.err + ran.out
    done = subprocess.run(["bash", "-ec", command], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.name)
def test_each_command_prints_what_its_page_shows(bench, server, page, request):
    if page.name == "code.md":
        request.getfixturevalue("sandbox")
    server.answer = stand_in
    SCENES.get(page.name, shop)(bench, server)
    for block in examples_of(page):
        if name := re.match(r"# (\w+\.\w+)\n", block.text):
            bench.write(name[1], block.text)
        for step in block.steps:
            code, output = run(bench, step.command)
            assert code == step.exit_code, f"{step.command}\n{output}"
            assert not not_printed(step.shown, output), f"{step.command}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_in_a_sentence_has_the_flags_that_it_names(page):
    for command, rest in re.findall(r"`gate ([a-z]+)([^`]*)`", page.read_text()):
        assert set(re.findall(r"--[\w-]+", rest)) <= {*COMMANDS[command][2], "--verbose"}


def documented_grades():
    """Each check, its `expected`, a reply and its grade, from the tables of docs/checks.md."""
    for line in (DOCS / "checks.md").read_text().splitlines():
        cells = [re.findall(r"`(.+?)`|(Passes|Fails)", cell) for cell in line.split("|")[1:-1]]
        cells = [["".join(found) for found in cell] for cell in cells]
        if cells and cells[-1] in (["Passes"], ["Fails"]):
            if len(cells) == 5:
                [expected], [reply], *grades = cells
                for match, [grade] in zip(("answer", "phrase", "contains"), grades, strict=True):
                    yield match, expected, reply, grade
            else:
                [match], expected, replies, [grade] = cells
                yield from ((match, "".join(expected), reply, grade) for reply in replies)


def test_each_reply_gets_the_grade_that_its_table_shows(bench):
    rows = list(documented_grades())
    assert {match for match, *_ in rows} >= {"contains", "choice", "label", "number", "refusal"}
    cases = []
    for number, (match, expected, _, _) in enumerate(rows):
        check = {"type": match} | ({"expected": expected} if expected else {})
        check |= {"options": ["Lima", "Quito"]} if match == "choice" else {}
        cases.append({"id": f"row-{number}", "input": f"Question {number}", "checks": [check]})
    bench.write("replies.jsonl", [{"id": f"row-{n}", "output": r[2]} for n, r in enumerate(rows)])
    bench.setup(cases, {"type": "replay", "path": "replies.jsonl"})
    grades = ["Passes" if case["passes"] else "Fails" for case in bench.gate("run").result["cases"]]
    assert [(*row[:3], grade) for row, grade in zip(rows, grades, strict=True)] == rows
