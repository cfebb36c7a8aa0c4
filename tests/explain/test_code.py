"""Edits of an agent's code and files."""

import sys

import pytest

from harness.model_server import Raw, tool_call
from harness.workbench import git, numbered

PYTHON = {"type": "python", "entry": "agent.py:run"}
AGENT = """\
GREETING = "Hello"


def number_of(said):
    digits = said.rpartition("-")[2]
    return int(digits)


def run(said):
    limit = 10
    answer = "ok"
    if number_of(said) >= limit:
        answer = "too many"
    return answer


def farewell():
    return "Bye"
"""
HARMLESS = AGENT.replace("Hello", "Hi").replace("Bye", "See you")


def start(bench, files, target=PYTHON, cases=4):
    for name, content in files.items():
        bench.write(name, content)
    bench.setup(numbered(cases), target, concurrency=2)
    assert bench.gate("record").code == 0
    bench.commit()


def places(ran):
    found = ran.result["explanation"].get("causes", [])
    return [[(e.get("file", e["key"]), e.get("line")) for e in c["edits"]] for c in found]


def explained(bench):
    """The places that are named, once it is sure that the patch fixes the check."""
    status = git(bench.folder, "status", "--porcelain")
    ran = bench.gate("explain", "--base", "main")
    assert git(bench.folder, "status", "--porcelain") == status
    assert "\ngit apply .gate/last/fix.patch\n" in ran.out, ran.out
    git(bench.folder, "apply", ".gate/last/fix.patch")
    assert bench.gate("check", "--base", "main").verdict == "pass"
    assert not (bench.folder / ".gate/last/fix.patch").exists()
    return places(ran)


def agent(bench):
    return (bench.folder / "agent.py").read_text()


def test_names_the_harmful_hunk_of_three_and_reverts_only_that(bench):
    start(bench, {"agent.py": AGENT})
    bench.write("agent.py", HARMLESS.replace("= 10", "= 2"))
    assert explained(bench) == [[("agent.py", 10)]]
    assert agent(bench) == HARMLESS


def test_adjacent_lines_are_told_apart(bench):
    start(bench, {"agent.py": AGENT})
    harmless = AGENT.replace('answer = "ok"', "answer = 'ok'\n    print(said)")
    bench.write("agent.py", harmless.replace("= 10", "= 2"))
    assert explained(bench) == [[("agent.py", 10)]]
    assert agent(bench) == harmless


@pytest.mark.parametrize(("old", "new", "line"), [("= 10", "= 2", 10), (">= cap", "< cap", 12)])
def test_a_rename_stays_even_on_the_harmful_line(bench, old, new, line):
    start(bench, {"agent.py": AGENT})
    renamed = AGENT.replace("limit", "cap").replace("number_of", "index_of")
    bench.write("agent.py", renamed.replace(old, new))
    assert explained(bench) == [[("agent.py", line)]]
    assert agent(bench) == renamed


def test_a_renamed_entry_point_is_not_blamed(bench):
    start(bench, {"agent.py": AGENT})
    bench.setup(None, PYTHON | {"entry": "agent.py:reply"}, concurrency=2)
    bench.write("agent.py", AGENT.replace("def run", "def reply").replace("int(", "9 + int("))
    assert explained(bench) == [[("agent.py", 6)]]


def test_the_use_of_a_new_module_is_blamed_and_not_its_import(bench):
    start(bench, {"agent.py": AGENT})
    bench.write("tidy.py", "def shorten(text):\n    return text[:1]\n")
    imported = "from tidy import shorten\n" + AGENT
    bench.write("agent.py", imported.replace("return answer", "return shorten(answer)"))
    assert explained(bench) == [[("agent.py", 15)]]
    assert agent(bench) == imported


def test_a_line_of_an_imported_module_among_many_unrelated_edits(bench):
    notes = {f"docs/{n}.md": f"Note {n}.\n" for n in range(40)}
    start(bench, {"agent.py": "from lib.core import run\n", "lib/core.py": AGENT, **notes})
    for name in notes:
        bench.write(name, "Another note.\n")
    bench.write("lib/core.py", HARMLESS.replace("= 10", "= 2"))
    assert explained(bench) == [[("lib/core.py", 10)]]


def test_a_crash_is_found_and_a_mixtures_own_crash_is_not_blamed(bench):
    start(bench, {"agent.py": AGENT})
    # No name ties the two halves of this change of type.
    harmless = AGENT.replace("int(digits)", "[int(digits)]").replace("(said) >=", "(said)[0] >=")
    harm = "    assert said[-1] < '2'\n"
    bench.write("agent.py", harmless.replace("    return answer", f"{harm}    return answer"))
    assert explained(bench) == [[("agent.py", 14)]]
    assert agent(bench) == harmless


def test_a_watched_file_of_a_command(bench):
    script = "print('ok' if 'Refunds: yes' in open('the règles.txt').read() else 'no')\n"
    rules = "\ufeffHours: 9\r\nRefunds: yes\r\nFee: 5"
    target = {"type": "command", "command": [sys.executable, "agent.py"], "watch": "*.txt"}
    start(bench, {"agent.py": script, "the règles.txt": rules}, target)
    bench.write("the règles.txt", "\ufeffHours: 8\r\nRefunds: no\r\nFee: 6")
    assert explained(bench) == [[("the règles.txt", 2)]]
    left = (bench.folder / "the règles.txt").read_bytes().decode()
    assert left == "\ufeffHours: 8\r\nRefunds: yes\r\nFee: 6"


@pytest.mark.parametrize("content", [None, b"\0no"])
def test_a_deleted_or_binary_file_is_one_edit(bench, content):
    code = "import glob\nrun = lambda _: ''.join(open(f).read()[1:] for f in glob.glob('*.bin'))\n"
    start(bench, {"agent.py": code, "reply.bin": b"\0ok"})
    (bench.folder / "reply.bin").unlink()
    bench.write("reply.bin" if content else "notes.md", content or "Gone.")
    assert explained(bench) == [[("reply.bin", None)]]


def test_harm_in_both_the_code_and_the_prompt(bench):
    code = (
        "def run(said):\n    text = str(said)\n    if 'Greet' in text and '-0' in text:\n"
        "        return 'no'\n    return 'no' if '-9' in text else 'ok'\n"
    )
    target = PYTHON | {"system_prompt": "system.md"}
    start(bench, {"agent.py": code, "system.md": "Help.\n"}, target)
    bench.write("system.md", "Help us.\nGreet them.\n")
    bench.write("agent.py", code.replace("-9", "-1"))
    assert explained(bench) == [[("system.md", 2)], [("agent.py", 5)]]
    assert (bench.folder / "system.md").read_text() == "Help us.\n"


def test_an_edited_case_is_explained(bench):
    start(bench, {"agent.py": AGENT})
    cases = [case | {"input": f"Now {case['input']}"} for case in numbered(4)]
    bench.setup(cases, PYTHON, concurrency=2)
    bench.write("agent.py", HARMLESS.replace("= 10", "= 2"))
    assert explained(bench) == [[("agent.py", 10)]]


def test_a_patch_that_would_hold_a_secret_is_not_written(bench, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hunter2-hunter2")
    code = AGENT.replace("    limit", "    token = 'hunter2-hunter2'\n    limit")
    start(bench, {"agent.py": code})
    bench.write("agent.py", code.replace("= 10", "= 2"))
    ran = bench.gate("explain", "--base", "main")
    assert places(ran) == [[("agent.py", 11)]]
    assert "No patch was written: `it would hold a secret`" in ran.out
    assert not any("hunter2" in f.read_text() for f in (bench.folder / ".gate/last").iterdir())


@pytest.mark.parametrize(
    "limit", ["project.checkouts.sources.MAX_FILES", "explain.change.MAX_EDITS"]
)
def test_says_when_the_change_is_too_large(bench, monkeypatch, limit):
    start(bench, {"agent.py": AGENT})
    monkeypatch.setattr(f"gate.{limit}", 1)
    bench.write("agent.py", AGENT.replace("= 10", "= 2"))
    bench.write("README.md", "New.")
    ran = bench.gate("explain", "--base", "main")
    assert ran.code == 3
    assert "more than 1 " in ran.result["explanation"]["doubt"]


def test_the_prompt_is_still_mixed_if_the_agent_needs_an_ignored_file(bench):
    code = "from local import OK\nrun = lambda said: 'no' if 'Greet' in str(said) else OK\n"
    files = {"agent.py": code, "local.py": "OK = 'ok'", ".gitignore": "local.py", "s.md": "Hi.\n"}
    start(bench, files, PYTHON | {"system_prompt": "s.md"})
    bench.write("s.md", "Hi.\nGreet them.\n")
    assert explained(bench) == [[("s.md", 2)]]


def test_the_action_needs_no_git_and_annotates_the_line(hosted, monkeypatch):
    bench = hosted.bench
    bench.write("agent.py", AGENT)
    bench.write(".github/notes.txt", "Hidden.")
    bench.setup(numbered(4), PYTHON, concurrency=2)
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    bench.write("agent.py", HARMLESS.replace("= 10", "= 2"))
    job = hosted.pull_request(1, explain="true")
    monkeypatch.setattr("gate.git.git", lambda *_, **__: None)
    ran = hosted.run(job)
    assert "::error file=agent.py,line=10,title=This edit caused the drop::" in ran.out
    assert "of the 3 made" in job.summary
    assert "-    limit = 2\n+    limit = 10\n" in job.summary
    git(job.workspace, "apply", ".gate/last/fix.patch")
    assert (job.workspace / "agent.py").read_text() == HARMLESS


def test_halves_of_a_harmless_change_that_fail_apart_are_not_blamed(bench):
    code = AGENT.replace('"Hello"', "1").replace('"Bye"', "1")
    code = code.replace("return answer", "return answer * (GREETING == farewell())")
    start(bench, {"agent.py": code})
    harmless = code.replace(" 1\n", " 7\n")
    bench.write("agent.py", harmless.replace("= 10", "= 2"))
    assert explained(bench) == [[("agent.py", 10)]]
    assert agent(bench) == harmless


def test_a_python_tool_of_a_model(bench, server):
    def answer(seen):
        last = seen.body["messages"][-1]
        return last["content"] if last["role"] == "tool" else tool_call("look", said="a-3")

    server.answer = answer
    start(bench, {"agent.py": AGENT}, {"tools": [{"name": "look", "entry": "agent.py:run"}]})
    bench.write("agent.py", HARMLESS.replace("= 10", "= 2"))
    assert explained(bench) == [[("agent.py", 10)]]


def test_only_the_prompt_of_a_service_is_mixed(bench, server):
    server.answer = lambda seen: Raw(200, {"text": "no" if "Greet" in str(seen.body) else "ok"})
    target = {"type": "http", "url": server.origin + "/ask", "reply": "text"}
    target |= {"body": {"history": "{{ messages }}"}, "system_prompt": "s.md"}
    start(bench, {"s.md": "Help.\n", "service.py": "A = 1\n"}, target)
    bench.write("s.md", "Help us.\nGreet them.\n")
    bench.write("service.py", "A = 2\n")
    assert bench.gate("explain", "--base", "main").result["explanation"]["edits"] == 2
    assert explained(bench) == [[("s.md", 2)]]
