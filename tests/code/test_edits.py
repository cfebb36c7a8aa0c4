"""Edits as models write them, and repairs that take back an earlier round."""

import difflib
import random
import subprocess
import textwrap

import pytest

from gate.code.analysis.syntax import Unusable
from gate.code.replies.extraction import edit_file
from gate.code.replies.patches import lay_over
from harness.workbench import code_case

CART = "from shop.money import cents\n\n\ndef total(prices):\n    return 0\n"
FIXED = CART.replace("return 0", "return cents(sum(prices))")
MONEY = "def cents(amount):\n    return round(amount * 100)\n"
FILES = {"shop/cart.py": CART, "shop/money.py": MONEY, "README.md": "# Shop\n"}
CHANGE = "-    return 0\n+    return cents(sum(prices))\n"
DIFF = f"--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -4,2 +4,2 @@\n def total(prices):\n{CHANGE}"
UPDATE = f"*** Update File: shop/cart.py\n@@ def total(prices):\n{CHANGE}"
PATCH = f"*** Begin Patch\n{UPDATE}*** End Patch\n"


def fence(text, info="python"):
    return f"```{info}\n{text}```\n"


def search(old="    return 0\n", new="    return cents(sum(prices))\n"):
    return f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


def changes(reply, files=FILES, **options):
    after = lay_over(files, reply, **options)
    return {
        path: after.get(path) for path in {*files, *after} if files.get(path) != after.get(path)
    }


WHOLE = f"### shop/cart.py\n{fence(FIXED)}"
RIGHT = [
    *(
        f"{heading}\n\n{fence(FIXED)}"
        for heading in (
            "Here is the updated `shop/cart.py`:",
            "Here's the updated cart.py with the fix.",
            "## 1. Update **shop/cart.py** (sums the prices)",
            "**File: `./shop/cart.py`**",
            "shop\\cart.py",
            "`cart.py`",
            "=== shop/cart.py ===",
            '<file path="shop/cart.py">',
            "### `shop/cart.py`\nIt now calls the helper in `shop/money.py`.",
            "Using `cents` from `shop/money.py`, `shop/cart.py` becomes:",
            "The original code was wrong. This works:",
            "The cart module, in full:",
        )
    ),
    fence(FIXED, "python:shop/cart.py"),
    fence(FIXED, 'python title="shop/cart.py"'),
    fence(FIXED, "shop/cart.py"),
    DIFF,
    f"The fix:\n\n{DIFF}\nThat is all.\n- It sums.\n",
    fence(f"diff --git a/shop/cart.py b/shop/cart.py\nindex 1..2 100644\n{DIFF}", "diff"),
    fence(DIFF.replace("@@ -4,2 +4,2 @@", "@@ ... @@"), ""),
    fence(DIFF.replace(" def total", "def total"), "diff"),
    fence(DIFF.replace("a/shop/", "").replace("b/shop/", ""), "diff"),
    f"In `shop/cart.py`:\n{fence(CHANGE, 'diff')}",
    f"1. Apply this:\n{textwrap.indent(fence(DIFF, 'diff'), '   ')}",
    f"shop/cart.py\n{fence(search())}",
    fence(f"shop/cart.py\n{search()}"),
    f"shop/cart.py\n{search()}",
    f"Change the total in `shop/cart.py` like so:\n{fence(search(), '')}",
    fence(search()),
    fence(search("return 0\n", "return cents(sum(prices))\n")),
    fence(search("0\n", "cents(sum(prices))\n")).replace("```python", "```shop/cart.py"),
    search().replace("<", "-").replace(">", "+"),
    "shop/cart.py\n" + search(new="    return 1\n") + "Then:\n" + search("    return 1\n"),
    PATCH,
    fence(PATCH, ""),
    fence(f"apply_patch <<'EOF'\n{PATCH}EOF\n", "bash"),
    PATCH.replace("@@ def total(prices):\n", ""),
    PATCH.replace("*** End Patch", "*** End of File\n*** End Patch"),
    # Blocks that only explain.
    f"{WHOLE}This would be wrong:\n{fence(CART.replace('0', 'sum(prices)'))}",
    f"{WHOLE}In `shop/cart.py`, this would be wrong:\n{fence(CART.replace('0', 'sum(prices)'))}",
    WHOLE + fence("# example.py\nprint(total([1]))\n"),
    WHOLE + "You can try it with `check.py`:\n" + fence("print(total([1]))\n"),
    WHOLE + "Now run the new `shop/cart.py`:\n" + fence("python shop/cart.py\n", "bash"),
    WHOLE + "Here is the helper in `shop/money.py`:\n" + fence("def cents(amount):\n"),
    WHOLE + "The new line in `shop/cart.py`:\n" + fence("return cents(sum(prices))\n"),
    WHOLE + f"As a diff:\n{fence(DIFF, 'diff')}",
    WHOLE + fence("- 0\n+ x\n", "diff"),
    "The bug is here, in `shop/cart.py`:\n" + fence("return 0\n") + fence(DIFF, "diff"),
    fence(DIFF, "diff") + WHOLE,
    f"Before:\n{fence(CART)}After:\n{fence(FIXED)}",
]


@pytest.mark.parametrize("reply", RIGHT)
def test_every_way_of_writing_one_change_gives_the_same_files(reply):
    assert changes(reply) == {"shop/cart.py": FIXED}
    assert changes(reply.replace("\n", "\r\n")) == {"shop/cart.py": FIXED}
    sole = {"sole_path": "shop/cart.py", "writable": ["shop/cart.py"]}
    assert changes(reply, **sole) == {"shop/cart.py": FIXED}


@pytest.mark.parametrize(
    ("path", "info", "text"),
    [
        ("db/schema.sql", "sql", "-- Orders\nSELECT 1;\n"),
        ("index.js", "javascript", "export default 1;\n"),
        ("web/app.elm", "elm", "main = 1\n"),
        ("Makefile", "make", "all:\n\ttrue\n"),
        ("README.md", "markdown", "# Use\n```sh\nmake\n```\nDone.\n"),
        ("docs/merge.md", "markdown", "# Edits\n\nOne\nlooks\nlike\nthis:\n\n" + search()),
    ],
)
def test_a_whole_file_may_be_in_any_language(path, info, text):
    for heading in (f"### {path}", f"Here is the new `{path}`:"):
        if "SEARCH" not in text or heading.startswith("#"):
            assert changes(f"{heading}\n{fence(text, info)}{WHOLE}")[path] == text


def test_a_comment_names_a_file_and_stays_out_of_json():
    reply = fence("// a.js\nlet a;\n", "js") + fence("// package.json\n{}\n", "json")
    assert changes(reply) == {"a.js": "// a.js\nlet a;\n", "package.json": "{}\n"}


def test_files_are_added_moved_and_deleted():
    patch = (
        "*** Begin Patch\n*** Add File: a.txt\n+one\n+\n+two\n*** Delete File: README.md\n"
        f"*** Update File: shop/cart.py\n*** Move to: shop/basket.py\n@@\n{CHANGE}*** End Patch"
    )
    assert changes(patch) == {
        "a.txt": "one\n\ntwo\n",
        "README.md": None,
        "shop/cart.py": None,
        "shop/basket.py": FIXED,
    }
    assert changes("a.txt\n" + search("", "one\n")) == {"a.txt": "one\n"}


def test_anchors_and_line_numbers_choose_among_equal_lines():
    files = {"a.py": "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n"}
    wanted = {"a.py": files["a.py"][:-2] + "y\n"}
    edit = "-    x\n+    y\n"
    for reply in (
        f"*** Begin Patch\n*** Update File: a.py\n@@ class B\n@@   def f():\n{edit}*** End Patch",
        f"*** Begin Patch\n*** Update File: a.py\n@@\n{edit}*** End of File\n*** End Patch",
        f"--- a.py\n+++ a.py\n@@ -7 +7 @@\n{edit}",
    ):
        assert changes(reply, files) == wanted


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("shop/cart.py\n" + search("    return 1\n"), "for `shop/cart.py` are not there"),
        ("shop/cart.py\n" + search("turn 0\n"), "are not there"),
        ("shop/cart.py\n" + search("def total(prices):\nreturn 0\n"), "are not there"),
        ("shop/none.py\n" + search(), "`shop/none.py`, which does not exist"),
        (search("nowhere\n"), "does not say which file"),
        (fence(search().replace("=======\n", "")), "lacks its `=======`"),
        (fence(search().replace(">>>>>>> REPLACE\n", "")), "or its REPLACE line"),
        (PATCH.replace("return 0", "return 1"), "hunk 1 for `shop/cart.py`"),
        (PATCH.replace("shop/", "../"), "outside the repository"),
        (PATCH.replace("@@ def", "*** Move to: /tmp/a.py\n@@ def"), "outside the repository"),
        ("../a.py\n" + search("", "x\n"), "outside the repository"),
        (fence("x\n") * 501, "more than 500"),
        ("Here is an idea:\n" + fence("x = 1\n"), "neither a file"),
    ],
)
def test_an_edit_that_cannot_be_placed_is_refused_with_the_reason(reply, reason):
    with pytest.raises(Unusable, match=reason):
        lay_over(FILES, reply)


def test_an_edit_outside_the_scope_is_never_overlooked():
    cheat = MONEY.replace("100", "300")
    for extra in (
        f"### shop/money.py\n{fence(cheat)}",
        f"I also changed `shop/money.py`:\n{fence(cheat)}",
        "shop/money.py\n" + search("100\n", "300\n"),
    ):
        assert changes(WHOLE + extra, writable=["shop/cart.py"])["shop/money.py"] == cheat


LINES = ["", "a", "  a", "b", "-- note", "++i", "```", "c\f", "@@", "*** x", "\td"]


def random_pair(rng):
    old = rng.choices(LINES, k=rng.randint(1, 30))
    new = [rng.choice(LINES) if rng.random() < 0.2 else x for x in old if rng.random() < 0.9]
    new.insert(rng.randint(0, len(new)), "added")
    return ["".join(f"{line}\n" for line in lines) for lines in (old, new)]


def test_any_diff_from_difflib_applies_exactly():
    rng = random.Random(1)
    for _ in range(1000):
        old, new = random_pair(rng)
        sides = ([f"{line}\n" for line in text.split("\n")[:-1]] for text in (old, new))
        diff = "".join(difflib.unified_diff(*sides, "a/f.txt", "b/f.txt", n=rng.randint(0, 3)))
        assert lay_over({"f.txt": old}, fence(diff, "diff")) == {"f.txt": new}, diff


def test_a_diff_from_git_applies_exactly(tmp_path):
    pairs = {f"f {n}.txt": random_pair(random.Random(n)) for n in range(20)}
    before = {name: old for name, (old, _) in pairs.items()} | {"gone": "x\n", "old.py": CART}
    after = {name: new for name, (_, new) in pairs.items()} | {"empty": "", "new.py": CART}

    def git(*words):
        return subprocess.check_output(["git", *words], cwd=tmp_path, text=True)

    git("init", "-q")
    trees = []
    for files in (before, after):
        git("rm", "-rfq", "--ignore-unmatch", ".")
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        git("add", ".")
        trees.append(git("write-tree").strip())
    diff = git("diff", "-M", *trees)
    assert lay_over(before, diff) == lay_over(before, fence(diff, "diff")) == after


def test_a_file_keeps_its_line_ends():
    files = {"shop/cart.py": CART.replace("\n", "\r\n")}
    assert changes(DIFF, files) == {"shop/cart.py": FIXED.replace("\n", "\r\n")}


ONE, TWO = "def f():\n    return 1\n", "def f():\n    return 2\n"


@pytest.mark.parametrize(
    "reply",
    [
        fence("def f():\n    return g()\n")
        + "And its helper:\n"
        + fence("def g():\n    return 1\n"),
        fence("from __future__ import annotations\ndef f():\n    return g()\n")
        + fence("from math import cos\nN = 0\ndef g():\n    return cos(N)\nx = f() / 0\n"),
        f"{fence(ONE)}This would be wrong:\n{fence(TWO)}",
        f"{fence(ONE)}**Don't do this:**\n{fence(TWO)}",
        f"{fence(ONE)}For comparison, the naive version:\n{fence(TWO)}",
        fence(ONE) + fence(f"# Wrong\n{TWO}"),
        f"{fence(TWO)}That would fail, so:\n{fence(ONE)}",
        f"{fence(TWO)}Here is the fix for the buggy version:\n{fence(ONE)}",
        f"This would be wrong, you may think:\n{fence(ONE)}",
        fence(ONE) + fence("# example.py\nfrom solution import f\nprint(f())\n"),
        fence(f"# Node.js\n{ONE}"),
        fence(search("    return 2\n", "    return 1\n")),
        fence("--- a/solution.py\n+++ b/solution.py\n@@\n-    return 2\n+    return 1\n", "diff"),
        fence("@@ -2 +2 @@\n-    return 2\n+    return 7\n", "diff") + fence(ONE),
    ],
)
def test_one_file_is_found_among_extra_blocks_or_as_an_edit(reply):
    [(path, code)] = edit_file({"solution.py": TWO}, reply, "solution.py", ["f"]).items()
    names = {}
    exec(code, names)
    assert (path, names["f"]()) == ("solution.py", 1)


def whole(path, text):
    return f"### {path}\n{fence(text)}"


def diff(path, old, new):
    sides = (text.splitlines(keepends=True) for text in (old, new))
    return fence("".join(difflib.unified_diff(*sides, path, path)), "diff")


WRONG = CART.replace("return 0", "return 1")
RATE = whole("shop/rate.py", "RATE = 1\n")
RATED = FIXED.replace("cents(", "RATE * cents(") + "from shop.rate import RATE\n"
NOISY = CART.replace("    return 0", "    return len(prices) / 0\n    return 0")
EARLY = CART.replace("    return 0", "    if prices: return cents(sum(prices))\n    return 0")


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("replies", "status"),
    [
        ([WHOLE + whole("notes.py", "x = 1\n"), WHOLE], "pass"),
        ([WHOLE + whole("shop/stray.py", "import yaml\n"), WHOLE], "pass"),
        ([diff("shop/cart.py", CART, WRONG), DIFF], "pass"),
        ([diff("shop/cart.py", CART, WRONG), diff("shop/cart.py", WRONG, FIXED)], "pass"),
        (
            [diff("shop/cart.py", CART, text) for text in (NOISY, EARLY)],
            "pass",
        ),
        ([RATE + diff("shop/cart.py", CART, WRONG), diff("shop/cart.py", CART, RATED)], "pass"),
        ([RATE + whole("x.py", "x\n") + WHOLE, whole("shop/cart.py", RATED)], "pass"),
        ([whole("shop/cart.py", WRONG), "Sorry.", diff("shop/cart.py", WRONG, FIXED)], "pass"),
        ([WHOLE + whole("notes.py", "x = 1\n")] * 3, "fail"),
        ([whole("shop/cart.py", WRONG), RATE, RATE], "fail"),
    ],
)
def test_a_repair_may_build_on_a_round_or_take_it_back(bench, server, replies, status):
    for path, text in FILES.items():
        bench.write(f"repo/{path}", text)
    tests = "from shop.cart import total\nassert total([1, 2]) == 300"
    bench.setup([code_case(repository="repo", editable="shop/*.py", tests=tests)], repairs=2)
    server.script(*replies)
    [trial] = bench.gate("run").trials
    assert (trial["status"], len(trial["rounds"])) == (status, len(replies)), trial["reason"]
