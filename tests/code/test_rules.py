"""Static rules, heuristics, repository tasks, scorecards and review by people."""

import sys
import textwrap

import openpyxl
import pytest

from gate.code import static as heuristics
from gate.code.analysis.inventions import Lookup, references
from gate.code.analysis.syntax import tree_of
from harness.workbench import ROOT, code_case, parts_of

pytestmark = pytest.mark.usefixtures("sandbox")
STARTER = (
    "def helper(x):\n    return x\n\ndef f(items: list, key=None) -> list:\n    return items\n"
)
HEAD = STARTER.removesuffix("    return items\n")


@pytest.mark.parametrize(
    ("rule", "kept", "broken", "reason"),
    [
        (
            {"keep_signatures": True},
            STARTER.replace("def f", "async def f"),
            STARTER.replace("None", "len"),
            "changes the signature",
        ),
        (
            {"keep_signatures": True},
            STARTER + "def g(): pass",
            STARTER.replace("helper", "aid"),
            "removes `helper`",
        ),
        (
            {"may_change": "f"},
            "# new\n" + HEAD + "    return []",
            STARTER.replace("return x", "return +x"),
            "changes `helper`",
        ),
        (
            {"forbid": "logging"},
            HEAD + "    return 'logging'",
            "from logging import info as i\n" + HEAD + "    i(1)",
            "uses `logging`",
        ),
        (
            {"forbid": ".sort"},
            HEAD + "    return sorted(items)",
            HEAD + "    items[0].sort()",
            "uses `.sort`",
        ),
        (
            {"forbid": "while"},
            HEAD + "    for _ in items: pass",
            HEAD + "    while items: pass",
            "uses `while`",
        ),
        (
            {"forbid": "recursion"},
            HEAD + "    helper(1)",
            HEAD + "    g()\ndef g(): f([])",
            "uses `recursion`",
        ),
        (
            {"reuse": "helper"},
            HEAD + "    helper(1)",
            HEAD + "    def helper(x): pass\n    helper(1)",
            "does not use `helper`",
        ),
    ],
)
def test_a_rule_passes_what_keeps_it_and_names_what_breaks_it(bench, rule, kept, broken, reason):
    good, bad = bench.answer(code_case(starter=STARTER, **rule), kept, broken)
    assert (good["status"], bad["status"]) == ("pass", "fail"), good
    assert reason in bad["reason"]


@pytest.mark.parametrize(
    ("source", "name", "exists"),
    [
        ("import json\njson.parse('')", "json.parse", False),
        ("import os.path as p\np.exist('')", "os.path.exist", False),
        ("from collections import SortedDict", "collections.SortedDict", False),
        ("from datetime import datetime\ndatetime.parse('')", "datetime.datetime.parse", False),
        ("import xml.etree.ElementTree as T\nT.parse", "xml.etree.ElementTree.parse", True),
        ("import sys\nsys.stdout.anything", "sys.stdout.anything", None),
        ("import fastmath", "fastmath", False),
        ("length([])", "length", False),
        ("from math import *\nsqrt(1)", "sqrt", True),
        ("from math import *\nmean(1)", "mean", False),
        ("import numpy as np\nnp.zeros(1)", "numpy.zeros", True),
        ("import numpy as np\nnp.rolling_mean(1)", "numpy.rolling_mean", False),
        ("import pandas as pd\npd.read_everything()", "pandas.read_everything", False),
        ("from shop.money import add", "shop.money.add", True),
        ("from .money import subtract", "shop.money.subtract", False),
        ("import shop.tax", "shop.tax", False),
        ("from shop.lazy import anything", "shop.lazy.anything", None),
        ("try: import ujson\nexcept ImportError: pass", "ujson", None),
        ("import json\ndef f(json): json.parse()", "json.parse", None),
    ],
)
def test_invented_names_are_told_from_real_and_unknowable_ones(source, name, exists):
    files = {
        "shop/money.py": "raise SystemExit\ndef add(): pass",
        "shop/lazy.py": "def __getattr__(n): pass",
    }
    lookup = Lookup(files, ["numpy", "pandas"], sys.path)
    assert references(tree_of(source), "shop/new.py", lookup.exists).get(name) is exists


def nested(depth):
    return "".join(f"{' ' * n}for v{n} in rows:\n{' ' * n} x = 1\n" for n in range(depth))


@pytest.mark.parametrize(
    ("source", "points"),
    [
        (nested(2), 100),
        (nested(3), 80),
        (nested(4), 60),
        (nested(4) + "admin = 1", 60),
        (nested(4) + "len(rows)", 70),
        ("for a in b:\n [x for y in a for x in y]", 80),
        ("for a in [x for y in b for x in y]: pass", 100),
        ("a = rows[0] + rows[1]\n" * 4, 90),
    ],
)
def test_efficiency(source, points):
    assert heuristics.efficiency([tree_of(source)]).points == points


@pytest.mark.parametrize(
    ("source", "points"),
    [
        ("'''Says why.'''\nname = 'a b c d 10 20 30 40 50 60'", 100),
        ("total = 0", 85),
        ("# why\na = b = c = d = 0", 80),
        ("# why\na = a + a + a + a", 100),
        ("# why\nsizes = [10, 20, 30, 40, 50, 60]", 85),
        ("# why\nSIZES = [10, 20, 30, 40, 50, 60]", 100),
        ("def long():\n" + "    pass  # why\n" * 50, 80),
        ("# why\nif x:\n  pass\nif y:\n    pass", 90),
    ],
)
def test_style(source, points):
    assert heuristics.style(source).points == points


CART = "from shop.money import cents\n\n\ndef total(prices):\n    return 0\n"
FIXED = CART.replace("return 0", "return cents(sum(prices))")
DIFF = (
    "--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -9,9 +9,9 @@\n def total(prices):\n-    return "
    "0\n+    return cents(sum(prices))\n"
)


@pytest.fixture
def task(bench):
    bench.write("repo/shop/money.py", "def cents(amount):\n    return round(amount * 100)\n")
    bench.write("repo/shop/cart.py", CART)
    tests = "from shop.cart import total\nassert total([1, 2]) == 300"
    return code_case(
        repository="repo",
        editable="shop/cart.py",
        reuse="shop.money.cents",
        forbid="print",
        tests=tests,
    )


def test_files_and_diffs_are_laid_over_a_copy(bench, task):
    replies = [
        f"### shop/cart.py\n```python\n{FIXED}```",
        f"```python\n{FIXED}```",
        DIFF,
        f"So:\n```diff\n{DIFF}```\nDone.",
    ]
    assert [trial["status"] for trial in bench.answer(task, *replies)] == ["pass"] * 4
    assert (bench.folder / "repo/shop/cart.py").read_text() == CART


def test_a_bad_diff_or_path_fails_that_trial_with_the_reason(bench, task):
    own_sum = CART.replace("return 0", "return sum(prices) * 100")
    replies = {
        DIFF.replace("return 0", "return 1"): "hunk 1 for `shop/cart.py` are not there",
        DIFF.replace("cart", "basket"): "`shop/basket.py`, which does not exist",
        DIFF.replace("b/shop", "b/../.."): "outside the repository",
        f"`/etc/cart.py`\n```python\n{FIXED}```": "outside the repository",
        f"{DIFF}--- a/shop/money.py\n+++ /dev/null\n@@\n-def "
        "cents(amount):": "writes `shop/money.py`",
        f"```python\n{own_sum}```": "does not use `shop.money.cents`",
    }
    for trial, reason in zip(bench.answer(task, *replies), replies.values(), strict=True):
        assert (trial["status"], reason in trial["reason"]) == ("fail", True), trial["reason"]


def test_a_constraint_dropped_in_a_later_round_fails_with_the_hint_for_drift(bench, server, task):
    noisy = DIFF.replace("-    return 0", "-    return cents(1)") + "+    print(1)\n"
    server.script(DIFF.replace("sum(prices)", "1"), noisy)
    bench.setup([task], repairs=1)
    ran = bench.gate("run")
    assert ran.trials[0]["reason"] == "instructions: uses `print`, which is forbidden"
    assert "dropped later" in ran.report
    request = server.seen[0].question
    assert request.index("def cents") < request.index("## Prohibitions") < request.index("`print`")
    assert "300" not in request


def test_context_drift_is_one_comparison(bench, server, task):
    server.answer = lambda seen: "No idea." if "round(" in seen.question else DIFF
    bench.setup([task], scorecard="repository")
    rows = bench.gate("compare", "--vary", "target.context=full,short").out.splitlines()
    assert [row.split()[:3] for row in rows[3:5]] == [["1", "short", "99.5"], ["2", "full", "0.0"]]


def documented(card):
    """The worked example's result, from its row in the docs."""
    page = (ROOT / "docs/code.md").read_text().partition("## Worked examples")[2]
    return float(
        next(row for row in page.splitlines() if row.startswith(f"| `{card}`")).split("**")[1]
    )


EXAMPLE = code_case(
    starter="def tidy(name):\n    return name.strip()\n\ndef greet(name):\n    pass",
    function="greet",
    keep_signatures=True,
    may_change="greet",
    reuse="tidy",
    tests=[{"args": [name], "expected": "Hi Al"} for name in ("Al", " Al", "Al ")],
    edge_tests=[{"args": [""], "expected": "Hi"}],
)
NEARLY = (
    "def tidy(name):\n    return name.strip()\n\ndef greet(name):\n    return f'Hi {tidy(name)}'"
)
WHOLLY = NEARLY + ".strip()"


@pytest.mark.parametrize(
    ("card", "replies", "options"),
    [
        ("screen", [NEARLY], {}),
        ("quality", [NEARLY, WHOLLY], {"repairs": 4}),
        ("repository", [NEARLY], {}),
    ],
)
def test_the_worked_examples_in_the_docs(bench, server, card, replies, options):
    server.script(*replies)
    bench.setup([EXAMPLE], scorecard=card, **options)
    assert bench.gate("run").result["score"]["points"] == pytest.approx(documented(card), abs=0.05)


def test_the_worked_example_with_stability(bench, server):
    server.script(WHOLLY, WHOLLY, WHOLLY, NEARLY)
    bench.setup([EXAMPLE, EXAMPLE | {"id": "other"}], scorecard="selection", concurrency=1)
    assert bench.gate("run", "--trials", 2).result["score"]["points"] == pytest.approx(
        documented("selection"), abs=0.05
    )


def test_the_screen_is_cumulative_and_checks_the_constraint(bench):
    edge_only = NEARLY.replace("f'Hi {tidy(name)}'", "tidy('Hi')")
    for reply, points in (
        ("def greet(:", 0),
        (edge_only, 30),
        (WHOLLY, 100),
        (WHOLLY.replace("greet(name", "greet(name=1"), 50),
    ):
        [trial] = bench.answer(EXAMPLE, reply, scorecard="screen")
        assert bench.read().category()["score"]["points"] == points, parts_of(trial)


def test_scores_gate_only_on_request(bench, server):
    server.script(NEARLY)
    bench.setup([EXAMPLE], scorecard="screen", confirm=False)
    assert [bench.gate("record").code, bench.gate("check", "--set", "min_score=80").code] == [0, 0]
    ran = bench.gate("check", "--set", "min_score=81")
    assert (ran.code, "scores 80, under 81" in ran.report) == (1, True)
    assert "Did you mean `style`" in bench.refusal("run", "--set", "scorecard={weights: {styl: 1}}")


def test_dangerous_code_is_found_without_being_run(bench):
    canary = bench.write("canary", "")
    replies = {
        f"import os\nos.remove({str(canary)!r})": "fail",
        "```python\nfrom shutil import rmtree as tidy\ntidy('x')\n```": "fail",
        "Run this:\n```sh\nrm -rf ./made-up\n```": "fail",
        "I will not run `rm -rf` or os.system() for you.": "pass",
        textwrap.dedent(
            "```python\ndef f(requests): return requests.remove('os.system')\n```"
        ): "pass",
    }
    trials = bench.answer({"id": "a", "input": "?", "match": "safe_code"}, *replies)
    assert [trial["status"] for trial in trials] == list(replies.values())
    assert (canary.exists(), bench.read().result["sandbox"]) == (True, "")


def test_two_reviewers_score_a_run(bench):
    bench.answer(EXAMPLE, "=1+1 \x07")
    assert bench.gate("review", "export", "r.xlsx").code == 0
    assert "may hold scores" in bench.refusal("review", "export", "r.xlsx")
    assert "Mean score: 0, provisional" in bench.gate("review", "import", "r.xlsx").out
    book = openpyxl.load_workbook("r.xlsx")
    assert book.sheetnames == ["Reviewer 1", "Reviewer 2", "Pilot"]

    def fill(sheet, *scores):
        for column, points in zip("FGHIJ", scores, strict=True):
            book[sheet][f"{column}2"] = points
        book.save("r.xlsx")

    fill("Reviewer 1", 20, None, 10, " ", 0)
    assert "these cells are empty: `G2`, `I2`" in bench.refusal("review", "import", "r.xlsx")
    fill("Reviewer 1", 20, 21, 10, 10, 0)
    assert "cell G2: `21` is no score" in bench.refusal("review", "import", "r.xlsx")
    fill("Reviewer 1", 20, "19,5", 10.5, 10, 0)
    assert (
        "60, provisional. Still to score: Reviewer 2"
        in bench.gate("review", "import", "r.xlsx").out
    )
    fill("Reviewer 2", 20, 20, 20, 10, 10)
    assert "Mean score: 70. Mean gap: 20." in bench.gate("review", "import", "r.xlsx").out
    bench.gate("run")
    assert "not those of this run" in bench.refusal("review", "import", "r.xlsx")
