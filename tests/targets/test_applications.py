"""Agents as teams write them: their own interpreter, variables, packages and results."""

import json
import sys
import venv
from pathlib import Path

import pytest

from gate.targets.replies import reply_from
from harness.model_server import Raw, completion, error
from harness.workbench import numbered
from tests.explain.test_code import explained
from tests.frameworks import shop_model

RUN = {"type": "python", "entry": "agent.py:run"}
RETURNS = {"input": "How long?", "expected": "45 days"}


def environment(folder, **modules):
    """A virtual environment with these modules installed. Returns its folder of packages."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    for name, text in modules.items():
        (packages / f"{name}.py").write_text(text)
    return packages


def trial_of(bench, source, case=RETURNS, **options):
    bench.write("agent.py", source)
    bench.setup([case], RUN | options)
    ran = bench.gate("run")
    assert ran.trials, ran.err
    return ran.trials[-1]


def reply_of(bench, source, **options):
    return trial_of(bench, source, **options)["rounds"][0]["reply"]


OWN_PACKAGES = """
import importlib.util, os, shutil, sys
import theirs

def run(text):
    ours = ["gate", "msgspec", "tools", "replies", "worker"]
    found = [name for name in ours if importlib.util.find_spec(name)]
    return [theirs.WORD, found, shutil.which("python") == sys.executable, os.environ["VIRTUAL_ENV"]]
"""


@pytest.mark.parametrize("python", [".venv/bin/python", ".venv"])
def test_an_agent_has_its_own_packages_and_none_of_ours(bench, python):
    environment(bench.folder / ".venv", theirs="WORD = 'theirs'")
    reply = reply_of(bench, OWN_PACKAGES, python=python)
    assert json.loads(reply["text"]) == ["theirs", [], True, str(bench.folder / ".venv")]
    assert "theirs" not in sys.modules


def test_a_missing_environment_is_named(bench):
    bench.write("agent.py", OWN_PACKAGES)
    bench.setup(numbered(1), RUN)
    assert "set `python: .venv/bin/python`" in bench.refusal("validate")
    bench.setup(numbered(1), RUN | {"python": ".venv/bin/python"})
    assert "there is no interpreter" in bench.refusal("validate")
    (bench.folder / ".venv/bin").mkdir(parents=True)
    (bench.folder / ".venv/bin/python").symlink_to(bench.folder / "gone")
    assert "a link to a Python that is not here" in bench.refusal()
    bench.setup(numbered(1), RUN | {"python": "echo"})
    assert "cannot be loaded" in bench.refusal()


def test_the_variables_are_part_of_the_fingerprint_and_the_interpreter_is_not(bench):
    bench.write("agent.py", "def run(text):\n    return 'ok'")
    seen = []
    for options in ({}, {"python": sys.executable}, {"env": {"MODEL": "small"}}):
        bench.setup(numbered(1), RUN | options)
        seen.append(bench.gate("run").result["stamp"]["fingerprint"])
    assert [seen.index(each) for each in seen] == [0, 0, 2]


@pytest.mark.parametrize(
    "target",
    [RUN, {"type": "command", "command": ["sh", "-c", 'echo "$SIZE $TOP_K $DB_PASSWORD"']}],
)
def test_an_agent_gets_its_variables_and_their_secrets_are_masked(bench, monkeypatch, target):
    names = "'SIZE', 'TOP_K', 'DB_PASSWORD'"
    bench.write(
        "agent.py", f"import os\ndef run(_):\n    return ' '.join(map(os.getenv, [{names}]))"
    )
    env = {"SIZE": "very {{ env.WANTED }}", "TOP_K": 3, "DB_PASSWORD": "hunter2hunter2"}
    bench.setup(numbered(1), target | {"env": env})
    assert "WANTED: is not set" in bench.refusal()
    for wanted in ("small", "big"):
        monkeypatch.setenv("WANTED", wanted)
        reply = bench.gate("run", "--cache").trials[0]["rounds"][0]["reply"]
        assert reply["text"] == f"very {wanted} 3 [redacted]"
    written = [file for file in (bench.folder / ".gate").rglob("*") if file.is_file()]
    assert not [file for file in written if b"hunter2" in file.read_bytes()]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("def run(text, vars):\n    return vars['tier']", "gold"),
        ("class run:\n  async def run(self, text, *, vars):\n    return vars['tier']", "gold"),
        ("def run(text, **others):\n    return others", "{}"),
        ("def run(vars):\n    return vars", "How long?"),
        ("def run():\n    return lambda text, vars: vars['tier']", "gold"),
        ("def run(text):\n    yield '45'\n    yield ' days'", "45 days"),
        ("async def run(text):\n    yield '45'\n    yield ' days'", "45 days"),
    ],
)
def test_how_a_function_is_called(bench, source, text):
    assert reply_of(bench, source, case=RETURNS | {"vars": {"tier": "gold"}})["text"] == text


@pytest.mark.parametrize(
    ("entry", "imports", "others"),
    [
        ("app/bot.py", "from .words import OK", {"app/__init__.py": ""}),
        ("app/bot.py", "from .words import OK", {}),
        ("app/__init__.py", "from .words import OK", {}),
        ("app/chat/bot.py", "from ..words import OK", {"app/chat/__init__.py": ""}),
        ("src/app/bot.py", "from app.words import OK", {"src/app/__init__.py": ""}),
        # A module of the package hides no library, not even the entry's own.
        ("app/yaml.py", "from yaml import dump\nOK = 'ok'", {"app/__init__.py": ""}),
        ("app/bot.py", "import yaml\nfrom .words import OK", {"app/yaml.py": "1 / 0"}),
        # A script stays one, whatever folder it is in.
        ("app/bot.py", "from words import OK", {"app/__init__.py": "1 / 0"}),
    ],
)
def test_a_file_in_a_package(bench, entry, imports, others):
    words = "src/" * entry.startswith("src") + "app/words.py"
    for name, text in (others | {words: "OK = 'ok'"}).items():
        bench.write(name, text)
    bench.write(entry, f"{imports}\ndef run(text):\n    return OK")
    bench.setup(numbered(1), {"type": "python", "entry": f"{entry}:run"})
    ran = bench.gate("run")
    assert (ran.code, ran.result and ran.result["pass_rate"]) == (0, 1), ran.err


RECORD = """
from dataclasses import dataclass
@dataclass
class Result:
    text: str
    context: list
"""


@pytest.mark.parametrize(
    ("returned", "name"),
    [
        ("{'text': SORRY, 'context': [FACT]}", None),
        ("{'text': SORRY, 'context': FACT, 'took_s': 1}", None),
        ("{'text': SORRY, 'context': [{'id': 7, 'text': FACT}]}", "7"),
        ("{'answer': SORRY, 'contexts': [{'content': FACT, 'metadata': {'source': 'a'}}]}", "a"),
        ("Result(SORRY, [FACT])", None),
    ],
)
def test_only_the_text_is_the_reply(bench, returned, name):
    words = "SORRY, FACT = 'I do not know.', 'Returns: 45 days'"
    trial = trial_of(bench, f"{RECORD}\n{words}\ndef run(text):\n    return {returned}")
    reply = trial["rounds"][0]["reply"]
    assert (trial["status"], reply["text"]) == ("fail", "I do not know.")
    assert reply["context"] == [{"text": "Returns: 45 days"} | ({"id": name} if name else {})]


def test_a_command_gives_context_too(bench):
    said = json.dumps({"text": "I do not know.", "context": ["Returns: 45 days"]})
    bench.setup([RETURNS], {"type": "command", "command": ["echo", said], "format": "json"})
    [trial] = bench.gate("run").trials
    assert trial["status"] == "fail"
    assert trial["rounds"][0]["reply"]["context"] == [{"text": "Returns: 45 days"}]


def test_an_agents_own_records_are_still_a_reply_in_json(bench):
    source = """
import datetime, decimal, pydantic
class Order(pydantic.BaseModel):
    page: pydantic.HttpUrl
def run(text):
    order = Order(page="https://example.com/1")
    day = datetime.date(2020, 1, 2)
    return {"answer": order, "context": "a", "on": day, "fee": decimal.Decimal(6)}
"""
    assert json.loads(reply_of(bench, source)["text"]) == {
        "answer": {"page": "https://example.com/1"},
        "context": "a",
        "on": "2020-01-02",
        "fee": "6",
    }


def test_a_package_of_ones_own_is_not_taken_for_the_framework_of_its_name(bench):
    bench.write("agents/base.py", "class Agent:\n    def run(self, text):\n        return 'mine'")
    source = "from agents.base import Agent\nclass Shop(Agent):\n    pass\nrun = Shop()"
    assert reply_of(bench, source)["text"] == "mine"


LIBRARY = """
from dataclasses import dataclass
@dataclass
class Result:
    system: str = "Returns: 45 days"
    final: str = "I do not know."
"""


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("return library.Result()", "it returned an object of `library.Result`"),
        ("return {'text': library.Result()}", "data with an object of `library.Result`"),
        ("return Wrapper([library.Result()])", "data with an object of `library.Result`"),
        ("yield library.Result()", "it yielded an object of `library.Result`"),
        ("return Wordy()", "it returned an object of `agent.Wordy`"),
        ("return b'45 days'", "it returned an object of `bytes`"),
    ],
)
def test_an_unknown_object_is_refused_and_never_graded(bench, statement, words):
    environment(bench.folder / ".venv", library=LIBRARY)
    own = "@library.dataclass\nclass Wrapper:\n  inner: list\n"
    own += "class Wordy:\n  __str__ = lambda _: '45 days'"
    bench.write("agent.py", f"import library\n{own}\ndef run(text):\n    {statement}")
    bench.setup([RETURNS], RUN | {"python": ".venv/bin/python"})
    message = bench.refusal()
    assert words in message
    assert 'Return the reply\'s text, or `{"text": ...' in message
    assert not bench.read().trials


def test_the_openai_clients_completion_is_understood_and_its_errors_are_outages(bench, server):
    source = """
import openai
client = openai.OpenAI(api_key="none", max_retries=0)
def run(text):
    messages = [{"role": "user", "content": text}]
    try:
        return client.chat.completions.create(model="m", messages=messages)
    except openai.APIError as error:
        problem = error
    raise ExceptionGroup("all models failed", [ValueError("no"), problem])
"""
    server.script(error(429), error(500), completion("45 d", "length"))
    trial = trial_of(bench, source)
    reply = trial["rounds"][0]["reply"]
    assert (reply["text"], reply["input_tokens"], reply["finish_reason"]) == ("45 d", 10, "length")


def test_the_openai_clients_response_is_graded_without_its_instructions(bench, server):
    source = """
import openai
def run(text):
    asked = [{"role": "user", "content": "And shipping?"}]
    told = "Returns are free within 45 days."
    return openai.OpenAI(api_key="none").responses.create(model="m", input=asked, instructions=told)
"""

    def answer(seen):
        raw = shop_model.answer(seen)
        return Raw(200, raw.body | {"instructions": seen.body["instructions"]})

    server.answer = answer
    trial = trial_of(bench, source)
    assert (trial["status"], trial["rounds"][0]["reply"]["text"]) == ("fail", "I do not know.")


@pytest.mark.parametrize(("status", "crashed"), [(503, None), (429, None), (404, True)])
def test_urllibs_errors_are_told_apart(bench, server, status, crashed):
    server.script(Raw(status))
    source = f"from urllib.request import urlopen\ndef run(text):\n    urlopen('{server.origin}')"
    assert trial_of(bench, source, retries=0).get("crashed") == crashed


BOT = """\
import os

import theirs
from shop.limits import MOST


def run(said, vars):
    most = min(MOST, int(os.environ["MOST"]))
    return theirs.WORD if vars["n"] < most else "too many"
"""


def shop(bench, place):
    """An agent in a package that is installed, editable, in an environment of its own."""
    packages = environment(bench.folder / place, theirs="WORD = 'ok'")
    (packages / "shop.pth").write_text(f"{bench.folder / 'lib'}\n")
    bench.write("lib/shop/__init__.py", "")
    bench.write("lib/shop/limits.py", "NAME = 'shop'\nMOST = 10\n")
    bench.write("app/bot.py", "from . import tidy\n" + BOT)
    bench.write("app/tidy.py", "")
    cases = [case | {"vars": {"n": n}} for n, case in enumerate(numbered(4))]
    target = {"type": "python", "entry": "app/bot.py:run", "python": f"{place}/bin/python"}
    target["env"] = {"MOST": 10, "PYTHONPATH": "extras"}
    bench.setup(cases, target, concurrency=2, drift_blocks=False)
    assert bench.gate("record").code == 0
    bench.commit()


@pytest.mark.parametrize("place", [".venv", "../elsewhere"])
def test_the_base_has_todays_packages_but_its_own_sources(bench, place):
    shop(bench, place)
    bench.write("lib/shop/limits.py", "NAME = 'store'\nMOST = 2\n")
    ran = bench.gate("check", "--base", "main")
    assert (ran.code, ran.verdict, "drift" in ran.report) == (1, "regression", False)
    assert explained(bench) == [[("lib/shop/limits.py", 2)]]


def test_a_variable_is_an_edit(bench):
    shop(bench, "../elsewhere")
    config = bench.folder / "gate.yml"
    config.write_text(config.read_text().replace("MOST: 10", "MOST: 2\n    TONE: dry"))
    assert explained(bench) == [[("env.MOST", None)]]
    assert "TONE: dry" in config.read_text()


def test_a_secret_that_only_the_base_has_is_in_no_report(bench):
    bench.write("agent.py", "import os\ndef run(_):\n    return os.getenv('A_KEY', '')[:2]")
    bench.setup(numbered(4), RUN | {"env": {"A_KEY": "ok-hunter2hunter2"}}, concurrency=2)
    bench.gate("record")
    bench.commit()
    bench.setup(None, RUN, concurrency=2)
    ran = bench.gate("explain", "--base", "main")
    assert "env.A_KEY: [redacted]" in ran.out
    assert "it would hold a secret" in ran.out
    written = [file for file in Path(".gate").rglob("*") if file.is_file()]
    assert not [file for file in written if b"hunter2" in file.read_bytes()]


def test_an_agents_thinking_that_only_the_total_counts_is_billed():
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 1015}
    reply = reply_from({"text": "ok", "usage": usage})
    assert (reply.input_tokens, reply.output_tokens, reply.reasoning_tokens) == (10, 1005, 1000)
