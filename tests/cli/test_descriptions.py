import json
import re
import subprocess
import sys

import pytest

from docs import reference
from gate.cli.arguments import COMMANDS, EXCEPTIONS, GROUPS, build_parser
from gate.model.check import Check
from gate.model.target import Target
from gate.project.schemas import config_schema, descriptions_of, suite_schema
from gate.targets.chat_model import ChatModel
from gate.targets.http_service import Http
from gate.targets.openai_chat import OpenAI
from harness.workbench import ROOT


def properties_in(schema):
    """At any depth. An `if` only tests a key that is described elsewhere."""
    if isinstance(schema, list):
        for part in schema:
            yield from properties_in(part)
    elif isinstance(schema, dict):
        own = schema.get("properties", {})
        yield from own.items()
        others = [part for key, part in schema.items() if key not in ("if", "properties")]
        yield from properties_in([*own.values(), *others])


def printed_schema(bench, subject):
    return json.loads(bench.gate("schema", subject).out)


def help_of(capsys, *command):
    with pytest.raises(SystemExit, match="0"):
        build_parser().parse_args([*command, "--help"])
    return capsys.readouterr().out


@pytest.mark.parametrize(("subject", "nested"), [("config", "when"), ("suite", "alphabet")])
def test_every_key_has_a_description_that_an_editor_shows(bench, subject, nested):
    found = list(properties_in(printed_schema(bench, subject)))
    assert nested in dict(found)
    assert [key for key, schema in found if not schema.get("description")] == []
    assert [key for key, schema in found if "$ref" in schema] == []


@pytest.mark.parametrize("subject", ["config", "suite"])
def test_the_reference_says_of_each_key_what_the_schema_says(bench, subject):
    lines = reference.render().splitlines()
    missing = {
        key
        for key, schema in properties_in(printed_schema(bench, subject))
        if not any(f"`{key}`" in line and schema["description"] in line for line in lines)
        and not schema["description"].startswith("Another name for")
    }
    # `cases` only wraps the list.
    assert missing <= {"cases"}


def test_a_field_keeps_the_description_of_its_base_unless_it_has_its_own():
    assert descriptions_of(OpenAI)["api_key_env"] == descriptions_of(ChatModel)["api_key_env"]
    assert descriptions_of(Http)["retries"] == descriptions_of(Target)["retries"]
    assert descriptions_of(Http)["context"] != descriptions_of(Target)["context"]


def test_a_description_belongs_to_the_field_just_above_it():
    class Own(Target, kw_only=True):
        """Not about a field."""

        bare: int = 0
        told: int = 0
        """Over two
        lines."""

    assert descriptions_of(Own) == descriptions_of(Target) | {"told": "Over two lines."}


@pytest.mark.parametrize(("base", "schema_of"), [(Target, config_schema), (Check, suite_schema)])
def test_a_class_with_no_source_still_has_a_schema(monkeypatch, base, schema_of):
    module = type(sys)("sourceless")
    monkeypatch.setitem(sys.modules, "sourceless", module)
    module.Base = base
    exec("class Own(Base, kw_only=True):\n size: int = 3", vars(module))
    keys = dict(properties_in(schema_of({"own": "sourceless:Own"})))
    assert keys["size"] == {"type": "integer", "default": 3}


def test_loading_a_project_reads_no_description():
    program = (
        "import sys; from gate.main import main; "
        "sys.exit(main(['validate']) or 'gate.project.schemas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def test_help_lists_every_command_under_exactly_one_heading(capsys):
    text = help_of(capsys)
    sections = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.MULTILINE))
    listed = [line.split()[0] for heading in GROUPS for line in sections[heading].splitlines()]
    assert sorted(listed) == sorted(COMMANDS)
    assert all(text.count(summary) == 1 for _, summary, _ in COMMANDS.values())
    assert listed[:3] == ["init", "generate", "check"]
    assert max(map(len, text.splitlines())) < 80


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_what_help_says_of_each_argument(capsys, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "1000")
    text, page = help_of(capsys, command), reference.FILE.read_text()
    assert text.startswith(f"usage: gate {command} [-h]")
    meanings = re.findall(r"^  (?!-h,)\S.*?\s{2,}(\S.*)", text, re.MULTILINE)
    assert len(meanings) == len([*COMMANDS[command][2], "--verbose"])
    assert [each for each in meanings if f"| {each} |" not in page] == []


def test_a_flag_can_differ_for_one_command_alone():
    assert all(flag in COMMANDS[command][2] for flag, command in EXCEPTIONS)
    parse = build_parser().parse_args
    assert (parse(["compare"]).trials, parse(["check"]).trials) == (3, 1)
    assert parse(["import", "traces", "a", "--into", "b", "--category", "c"]).category == "c"
    assert parse(["check", "--category", "c"]).category == ["c"]
