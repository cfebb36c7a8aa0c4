"""A shop's bot that answers from the facts in its prompt, as a model and as an application."""

import json

from harness.workbench import MODEL

PROMPT = {"system_prompt": "system.md"}
AGENT = {"type": "python", "entry": "agent.py:run"}
# It knows every fact, unless something that it depends on is broken.
AGENT_CODE = """
import os, pathlib

def read(name):
    return pathlib.Path(name).read_text().split() if os.path.exists(name) else None

def run(text):
    import logic
    if text in logic.CRASHES or logic.CRASHES == "all":
        raise KeyError(text)
    lost = [*logic.BROKEN, *(read(os.environ["INSTALLED"]) or ())]
    return "I don't know." if text in lost else logic.answer(text)
"""


def ids(count=25, category="shop"):
    return [f"{category}-{n}" for n in range(count)]


def cases(count=25, category="shop"):
    return [
        {"id": i, "category": category, "input": i, "expected": f"fact-of-{i}."}
        for i in ids(count, category)
    ]


def prompt(*lacking, of=None, more="Be helpful."):
    """Has a line for each case, but for those that it is `lacking`."""
    return "\n".join([more, *(f"{i} is fact-of-{i}." for i in of or ids() if i not in lacking)])


def answer(seen):
    """The model gives a question's line of its prompt. One named after `muddle` it gets wrong, and
    a judge passes a reply with a fact in it, or every reply if it is `lenient`."""
    if (model := seen.body["model"]).startswith("judge"):
        return json.dumps({"pass": "lenient" in model or "is fact-of" in seen.question})
    if seen.question in seen.system.partition("muddle")[2].partition("\n")[0].split():
        return "I am muddled."
    lines = (line for line in seen.system.splitlines() if line.startswith(f"{seen.question} is "))
    return next(lines, "I don't know.")


def drifted(*lost):
    return lambda seen: "I forget." if seen.question in lost else answer(seen)


def judge(name):
    return MODEL | {"model": f"judge-{name}"}


def logic(broken=(), crashes=()):
    return (
        f"BROKEN, CRASHES = {[*broken]!r}, {crashes!r}\n"
        "def answer(text):\n    return f'{text} is fact-of-{text}.'\n"
    )


def model_project(bench, server, suite=None, text=None, record=True, **config):
    server.answer = answer
    bench.write("system.md", prompt() if text is None else text)
    bench.setup(suite or cases(), PROMPT, **config)
    return _committed(bench, server, record)


def agent_project(bench, server, monkeypatch, broken=(), record=True, **config):
    """Its packages lie outside the repository, where `install` breaks some cases."""
    monkeypatch.setenv("INSTALLED", str(bench.folder.parent / "installed"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    bench.write("agent.py", AGENT_CODE)
    bench.write("logic.py", logic(broken))
    bench.write("requirements.txt", "library==1.0\n")
    bench.setup(cases(), AGENT, concurrency=2, **config)
    return _committed(bench, server, record)


def install(bench, breaking):
    (bench.folder.parent / "installed").write_text(" ".join(breaking))


def _committed(bench, server, record):
    if record:
        assert bench.gate("record").code == 0
    bench.commit()
    server.seen.clear()
    return bench


def check(bench, *flags):
    return bench.gate("check", "--base", "main", *flags)


def headline(ran):
    return ran.report.partition("\n")[0]
