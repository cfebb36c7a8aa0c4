"""Static rules go by what a name refers to."""

import pytest

from gate.code.analysis import rules
from gate.code.analysis.hazards import hazards_in
from gate.code.analysis.rules import Change
from gate.code.analysis.syntax import tree_of
from harness.workbench import code_case

SESSION = "class Session:\n    def touch(self): pass\n    def open(self): pass\n"
FILES = {"app/session.py": SESSION + "def unlink(): pass", "app/glob.py": "", "requests.py": ""}
PATH = "from pathlib import Path\n"


@pytest.mark.parametrize(
    ("source", "hazard"),
    [
        ("def f(session): session.touch()", None),
        ("from app.session import Session\nSession().touch()\nSession.open(1)", None),
        ("from . import session\nsession.unlink()", None),
        ("class Node:\n    def rmdir(self): self.next.rmdir()", None),
        (f"{PATH}def f(all_): all_[Path('a').name].touch()", None),
        ("from . import glob\nfrom .glob import x\nglob.glob()", None),
        ("import requests\nrequests.get(1)", None),
        ("def f(open, os): return open(os.system)", None),
        ("def f(door): return door.read_text", None),
        ("x = [socket.id for socket in ()]", None),
        ("import socket\nsocket.inet_aton('1.2.3.4')", None),
        ("import socket\nsocket.inet_aton('1.2.3.4')\nsocket.socket()", "network"),
        ("import subprocess", "commands"),
        (f"{PATH}Path('a').touch()", "files"),
        (f"{PATH}def f(home: Path):\n    for p in (home / 'a').iterdir(): p.unlink()", "deletion"),
        (f"{PATH}class A:\n    def f(s): s.p = Path()\n    def g(s): s.p.touch()", "files"),
        ("import pathlib\nlist(map(pathlib.Path.unlink, ()))", "deletion"),
        ("def f(path): path.write_text('')", "files"),
        ("import gzip\ngzip.open('a')", "files"),
        ("class Door:\n    def open(self): return open('a')", "files"),
        ("import os\ndef f(os): pass\ndef g(): os.system('')", "commands"),
        ("import os\nshell = os\nshell.system('')", "commands"),
        ("def f(open=open): pass", "files"),
        ("open = open", "files"),
        ("def f():\n    global o\n    import os as o\ndef g(): o.remove('')", "deletion"),
        ("from os import *\nsystem('')", "commands"),
    ],
)
def test_a_hazard_is_what_a_name_refers_to(source, hazard):
    tree = tree_of(source)
    assert tree.body
    found = {kind for kind, _ in hazards_in(tree, [tree], "app/new.py", FILES)}
    assert found == ({hazard} if hazard else set())


@pytest.mark.usefixtures("sandbox")
def test_the_codes_own_method_runs(bench):
    case = code_case(tests="assert f() is None")
    [trial] = bench.answer(case, f"{SESSION}def f(): return Session().touch()")
    assert trial["status"] == "pass", trial["reason"]


@pytest.mark.parametrize(
    ("rule", "source", "broken"),
    [
        ("sum", "def f(xs):\n    sum = 0\n    return sum", False),
        ("sorted", "def sorted(xs): pass\nsorted([])", False),
        ("time", "def f(time): return time.hour", False),
        ("sum", "def g(sum): pass\ndef f(xs): return sum(xs)", True),
        ("time.sleep", "from time import *\nsleep(1)", True),
        ("time.sleep", "import time\nclock = time\nclock.sleep(1)", True),
        ("helper", "def helper(): pass\nhelper()", True),
        ("recursion", "class A:\n    def sum(self): return sum(self.xs)", False),
        ("recursion", "def f(f): return f()", False),
        ("recursion", "def f():\n    def g(): pass\n    g()\ndef g(): f()", False),
        ("recursion", "class A:\n    def f(self): self.f()", True),
        ("recursion", "def f():\n    def g(): g()", True),
    ],
)
def test_a_prohibition_is_of_the_thing_and_not_its_name(rule, source, broken):
    assert any(rules.forbidden_uses(Change({}, {"a.py": source}), [rule])) is broken


@pytest.mark.parametrize(
    ("source", "used"),
    [
        ("from shop.money import *\ncents(1)", True),
        ("from shop import cents\ncents(1)", True),
        ("from shop.money import cents\nclass A:\n    def cents(self): return cents(1)", True),
        ("from shop.money import cents\ndef f(cents): return cents", False),
        ("def cents(x): pass\ncents(1)", False),
    ],
)
def test_a_helper_is_used_under_any_name(source, used):
    given = {"shop/__init__.py": "from .money import cents", "shop/money.py": "def cents(x): pass"}
    change = Change(given, given | {"shop/cart.py": source})
    assert any(rules.unused_helpers(change, ["shop.money.cents"])) is not used


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("(a, *, b=1)", "(a: int, *, b: int = 1) -> int", True),
        ("(a: Optional[List[int]])", "(a: None | list[int])", True),
        ("(a: 'int') -> Union[int, str]", "(a: int) -> str | int", True),
        ("(a: int)", "(a)", False),
        ("(a) -> int", "(a) -> float", False),
        ("(a: List[int])", "(a: list[str])", False),
        ("(a, b)", "(a, *, b)", False),
        ("(a=1)", "(a: int = 2)", False),
    ],
)
def test_type_hints_may_be_added_or_respelled(old, new, kept):
    typing = "from typing import List, Optional, Union\n"
    change = Change(*({"a.py": f"{typing}def f{each}: pass"} for each in (old, new)))
    assert any(rules.broken_signatures(change)) is not kept
