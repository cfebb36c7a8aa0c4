import random
import shutil
from pathlib import Path

import pytest
import yaml

from harness.model_server import Raw
from harness.workbench import ROOT, public_data


def imported(bench, config):
    bench.write("theirs/config.yaml", config)
    ran = bench.gate("import", "promptfoo", "theirs/config.yaml", "--into", ".")
    assert ran.code == 0, ran.err
    return ran


def one_test(**test):
    tests = [{"vars": {"x": "1"}, **test}]
    return {"prompts": ["Say {{x}}"], "providers": ["openai:m"], "tests": tests}


def test_the_public_examples_convert_and_validate(bench):
    configs = sorted(public_data("promptfoo").glob("*/promptfooconfig.yaml"))
    assert len(configs) == 16
    for config in configs:
        assert bench.gate("import", "promptfoo", config, "--into", config.parent.name).code == 0
        for file in Path(config.parent.name).glob("gate*.yml"):
            assert bench.gate("validate", "--config", file).code == 0, file


def test_lists_defaults_files_and_tables_carry_over(bench, server):
    shutil.copytree(ROOT / "tests/fixtures/promptfoo", "theirs")
    bench.gate("import", "promptfoo", "theirs/promptfooconfig.yaml", "--into", ".")
    server.answer = lambda seen: "Yarr"
    ran = bench.gate("run", "--config", "gate-2.yml", "--set", "concurrency=1")
    rates = {name: (c["total"], c["pass_rate"]) for name, c in ran.result["categories"].items()}
    assert rates == {"tone": (12, 1), "weighed": (8, 1), "general": (8, 1), "table": (4, 0.75)}
    assert server.seen[0].body == {
        "model": "small",
        "temperature": 0.2,
        "max_tokens": 1024,
        "seed": 7,
        "messages": [
            {"role": "system", "content": "Talk to you."},
            {"role": "user", "content": "a\n"},
        ],
    }
    assert Path("prompts/system-2.md").read_text() == "Talk to {{name}}.\n"
    assert "already has" in bench.refusal("import", "promptfoo", "theirs/tests.csv", "--into", ".")


@pytest.mark.parametrize(
    ("assertion", "passing", "failing"),
    [
        ({"type": "equals", "value": "Yes"}, "Yes", "Yes\n"),
        ({"type": "equals", "value": {"a": 1}}, '{"a":1}', '{"a":1,"b":2}'),
        ({"type": "contains", "value": "Lima"}, "In Lima", "In lima"),
        ({"type": "icontains", "value": "A{{x}}"}, "a1", "a１"),
        ({"type": "not-icontains-any", "value": ["a", 2]}, "b", "2"),
        ({"type": "starts-with", "value": "A"}, "AB", " AB"),
        ({"type": "regex", "value": r"^\d[$]$"}, "1$", "1$\n"),
        ({"type": "is-json", "value": {"required": ["a"]}}, '{"a":1}', '```\n{"a":1}\n```'),
        ({"type": "is-json", "value": {"format": "email"}}, '"a@b.cd"', '"nobody"'),
        ({"type": "is-json", "value": {"dependencies": {"a": ["b"]}}}, '{"b":1}', '{"a":1}'),
        ({"type": "python", "value": "output == context['vars']['x']"}, "1", "2"),
        ({"type": "not-python", "value": "len(output) / 4", "threshold": 0.5}, "a", "abc"),
        (
            {
                "type": "assert-set",
                "threshold": 0.5,
                "assert": [{"type": "contains", "value": v} for v in "ab"],
            },
            "a",
            "c",
        ),
    ],
)
def test_a_check_is_as_strict_as_its_assertion(bench, server, assertion, passing, failing):
    imported(bench, one_test(**{"assert": [assertion]}))
    assert not Path("IMPORT.md").exists()
    for reply, rate in ((passing, 1), (failing, 0)):
        server.script(reply)
        assert bench.gate("run").result["pass_rate"] == rate


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ({"assert": [{"type": "javascript", "value": "true"}]}, "`javascript` has no"),
        ({"assert": [{"type": "contains", "value": "file://ran.py"}]}, "`ran.py` is code"),
        ({"assert": [{"type": "equals", "value": "a", "transform": "x"}]}, "has a `transform`"),
        ({"assert": [{"type": "regex", "value": "("}]}, "not a regular expression"),
        (
            {"assert": [{"type": "levenshtein", "value": "a"}], "threshold": 1},
            "under a `threshold`",
        ),
        (
            {"assert": [{"type": "contains", "value": "{{ ''.__class__.__mro__ }}"}]},
            "Not converted",
        ),
        ({"providerOutput": "a"}, "`providerOutput` is left out"),
        ({"options": {"provider": "openai:own-grader"}}, "`provider` is left out"),
        ({"assert": [{"type": "bleu", "config": {}, "provider": "a"}]}, "`provider` of `bleu`"),
    ],
)
def test_what_is_not_converted_is_listed_by_case(bench, test, words):
    bench.write("theirs/ran.py", "open('ran', 'w')")
    imported(bench, one_test(description="My case", **test))
    [line] = [line for line in Path("IMPORT.md").read_text().splitlines() if words in line]
    assert line.endswith("`my-case`.")
    assert "`tests: {command: " in Path("IMPORT.md").read_text()
    assert not list(bench.folder.rglob("ran"))
    assert yaml.safe_load(Path("cases.yaml").read_text())[0]["category"] == "unchecked"


def test_the_default_grader_is_the_judge_and_no_loss(bench):
    config = one_test(**{"assert": [{"type": "contains", "value": "a"}]})
    imported(bench, config | {"defaultTest": {"options": {"provider": "openai:grader"}}})
    assert not Path("IMPORT.md").exists()


@pytest.mark.parametrize("end", ["", "\n", "\n\n"])
def test_each_line_of_a_jsonl_file_is_a_prompt(bench, end):
    lines = [f'[{{"role": "user", "content": "{text}"}}]' for text in ("One", "Two")]
    bench.write("theirs/prompts.jsonl", "\n".join(lines) + end)
    imported(bench, one_test() | {"prompts": ["file://prompts.jsonl"]})
    assert len(list(Path().glob("gate*.yml"))) == 2


def test_a_key_in_the_config_is_not_copied(bench):
    provider = {"id": "openai:m", "config": {"apiKey": "sk-0123456789"}}
    ran = imported(bench, one_test() | {"providers": [provider]})
    assert "sk-0" not in ran.out + Path("gate.yml").read_text() + Path("IMPORT.md").read_text()


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("- a list", "not a mapping"),
        ({"tests": "https://sheets.example.com/x"}, "not a local file"),
        ({"tests": "file://gone.csv"}, "no such file"),
        ({"messages": [{"role": "user", "content": "Hi"}], "testData": [{}]}, "no `tests`"),
        ({"tests": [{"input": "Hi", "expected": "Hello"}]}, "no `vars` or `assert`"),
        ({"a": {"$ref": "#/a"}}, "circle"),
        (one_test(vars={name: list("abcdefghij") for name in "abcdef"}), "past the limit"),
    ],
)
def test_a_config_that_cannot_be_read_writes_nothing(bench, config, words):
    bench.write("config.yaml", config)
    assert words in bench.refusal("import", "promptfoo", "config.yaml", "--into", "new")
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("provider", "config", "sent"),
    [
        ("openai:gpt-5-mini", {"temperature": 0.3}, {}),
        ("openai:o3", {"reasoning_effort": "low"}, {"reasoning_effort": "low"}),
        ("openai:gpt-4o", {"reasoning_effort": "low"}, {"temperature": 0, "max_tokens": 1024}),
        ("anthropic:messages:claude-sonnet-4-5", {}, {"temperature": 0, "max_tokens": 1024}),
    ],
)
def test_a_model_gets_the_parameters_that_promptfoo_sent(bench, provider, config, sent):
    imported(bench, one_test() | {"providers": [{"id": provider, "config": config}]})
    target = yaml.safe_load(Path("gate.yml").read_text())["target"]
    assert (target["type"], target["params"]) == (provider.split(":")[0], sent)


def test_an_http_provider_sends_the_same_request_and_keeps_its_key_out(bench, server, monkeypatch):
    config = {
        "method": "POST",
        "headers": {"Authorization": "Bearer sk-0123456789"},
        "body": {"query": "{{prompt}}", "n": "{{x}}"},
        "transformResponse": "json.data[0].text",
    }
    test = one_test(**{"assert": [{"type": "equals", "value": "Hi"}]})
    imported(bench, test | {"providers": [{"id": f"{server.origin}/ask", "config": config}]})
    assert "sk-0" not in Path("gate.yml").read_text() + Path("IMPORT.md").read_text()
    monkeypatch.setenv("SERVICE_AUTHORIZATION", "Bearer of-the-day")
    server.answer = lambda seen: Raw(200, {"data": [{"text": "Hi"}]})
    assert bench.gate("run").result["pass_rate"] == 1
    [seen] = server.seen
    assert (seen.path, seen.body) == ("/ask", {"query": "Say 1", "n": "1"})
    assert seen.headers["Authorization"] == "Bearer of-the-day"


def test_python_providers_and_assertions_run_in_the_new_project_and_not_before(bench):
    mark = "open('ran', 'w').close()\n"
    provider = "def call_api(prompt, options, context):\n"
    provider += "    return {'output': prompt + options['config']['end']}\n"
    bench.write("theirs/bot.py", mark + provider)
    assertion = "def get_assert(output, context):\n"
    assertion += "    return {'pass': output == 'Say 1!', 'reason': 'no bang'}\n"
    bench.write("theirs/bang.py", mark + assertion)
    test = one_test(**{"assert": [{"type": "python", "value": "file://bang.py"}]})
    imported(bench, test | {"providers": [{"id": "file://bot.py", "config": {"end": "!"}}]})
    assert not list(bench.folder.rglob("ran"))
    assert bench.gate("run").result["pass_rate"] == 1
    bench.write("theirs/bot.py", provider.replace("prompt +", "'' +"))
    assert "no bang" in bench.gate("run").out


def spots(value):
    """Every container in the value, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from spots(value[key])


def test_a_config_with_any_value_spoilt_gives_a_valid_project_or_a_clear_error(bench):
    shutil.copytree(ROOT / "tests/fixtures/promptfoo", "theirs")
    rng, junk = random.Random(0), [None, 1, True, "", "{{ a b }}", [1], [[]], {"a": 1}, "file://"]
    for number in range(40):
        config = yaml.safe_load(Path("theirs/promptfooconfig.yaml").read_text())
        config["scenarios"] = [{"config": [{"vars": {"a": "b"}}], "tests": [{"assert": [None]}]}]
        container, key = rng.choice(list(spots(config)))
        container[key] = rng.choice(junk)
        bench.write("theirs/spoilt.yaml", config)
        code = bench.gate("import", "promptfoo", "theirs/spoilt.yaml", "--into", number).code
        assert code == 2 or bench.gate("validate", "--config", f"{number}/gate.yml").code == 0
