"""gate.yml, --set, and `gate validate`."""

import pytest

import gate
from harness.workbench import failing, numbered

GOOD = "suite: cases.jsonl\ntarget:\n  type: openai\n  model: m\n"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (GOOD + "treshold: 0.1", ["gate.yml:5", "Did you mean `threshold`"]),
        (GOOD + "  modle: x", ["gate.yml:5", "`target.modle`", "Did you mean `model`"]),
        (GOOD + "threshold: 5", ["gate.yml:5", "`5%`"]),
        (GOOD + "concurrency: 0", ["out of range", ">= 1"]),
        (GOOD + "confirm: maybe", ["neither true nor false"]),
        (GOOD + "fail_on: [regresion]", ["not allowed"]),
        (GOOD + "categories: {generl: {floor: 1}}", ["Did you mean `general`"]),
        (GOOD + "critical: [general-77]", ["no case's id fits"]),
        (
            GOOD + "  system_prompt: prompts/missing.md",
            ["gate.yml:5", "no file `prompts/missing.md`"],
        ),
        (GOOD + "  prompt: '{{ topic }}'", ["cases.jsonl:1", "'topic' is undefined"]),
        (GOOD + "  prompt: '{% if %}'", ["not valid", "raw"]),
        (GOOD + "  prompt: '{{ input.__class__.__mro__ }}'", ["unsafe"]),
        (GOOD + "  prompt: '{{ input * 10**9 }}'", ["more than"]),
        (GOOD + "  prompt: {{ input }}", ["gate.yml:5", "quotes"]),
        (GOOD + "  params: {stream: true}", ["params.stream"]),
        (GOOD + "  base_url: localhost:8080", ["not a web address"]),
        (
            GOOD + "  api_key_env: MY_UNSET_KEY\njudge: {type: openai, model: j, prompt: be kind}",
            ["takes no prompt"],
        ),
        (GOOD.replace("openai", "opnai"), ["Did you mean `openai`"]),
        (GOOD.replace("  model: m\n", ""), ["`model` is missing"]),
        (GOOD.replace("cases", "other"), ["other.jsonl", "no such file"]),
        ("", ["is empty"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_bad_config_is_refused_before_any_call(bench, server, config, words):
    bench.write("cases.jsonl", numbered(2))
    bench.write("gate.yml", config)
    message = bench.refusal("check")
    assert [word for word in words if word not in message] == [], message
    assert not server.seen


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["run", "--config", "none.yml"], "gate init"),
        (["run", "--set", "threshold"], "key.path=value"),
        (["run", "--set", "target.modl=x"], "--set: `target.modl`"),
        (["run", "--case", "general-11"], "Did you mean"),
        (["run", "--trials", "0"], "out of range"),
        (["run", "--out", "gate.yml"], "gate.yml"),
        (["record", "--category", "general"], "whole suite"),
        (["record", "--cache"], "fresh"),
        (["record", "--accept", " "], "reason"),
        (["check", "--base", "main"], "not in a git repository"),
    ],
)
def test_bad_usage_is_refused_before_any_call(bench, server, arguments, word):
    bench.setup(numbered(2))
    assert word in bench.refusal(*arguments)
    assert not server.seen


def test_params_are_sent_as_given_and_nothing_else_is(bench, server):
    bench.write("cases.jsonl", numbered(1))
    bench.write(
        "gate.yml", GOOD + '  params: {temperature: 0.70, stop: ["1", no], extra: {on: false}}'
    )
    bench.gate("run", "--set", "target.params.seed=7", "--set", "target.model=3.10")
    assert server.seen[0].body == {
        "model": "3.10",
        "messages": [{"role": "user", "content": "general-0"}],
        "temperature": 0.7,
        "stop": ["1", "no"],
        "extra": {"on": False},
        "seed": 7,
    }


def test_paths_are_relative_to_the_config(bench, server):
    bench.write("eval/cases.jsonl", numbered(1))
    bench.write("eval/prompts/system.md", "Be brief.\r\n")
    bench.write("eval/gate.yml", GOOD + "  System Prompt: prompts\\system.md\nThreshold: 5 %")
    assert bench.gate("record", "--config", "eval/gate.yml").code == 0
    assert server.seen[0].system == "Be brief."
    assert list(bench.folder.glob("eval/history/*.json"))


def test_validate_proves_references_and_faulty_replies_with_no_call(bench, server):
    case = {
        "id": "sum",
        "input": "15% of 200?",
        "expected": "30",
        "match": "contains",
        "reference": "30",
        "faulty": ["300"],
    }
    bench.setup([case], {"api_key_env": "MY_UNSET_KEY"})
    assert "faulty reply 1 is not caught" in bench.refusal("validate")
    bench.write("cases.jsonl", [case | {"match": "number", "reference": "3"}])
    assert "its reference does not pass" in bench.refusal("validate")
    bench.write(
        "cases.jsonl",
        [case | {"match": "number"}, {"id": "echo", "input": "London?", "expected": "london"}],
    )
    ran = bench.gate("validate")
    assert ran.code == 0
    assert "1 reference passes" in ran.out
    assert "repeats the question would pass `echo`" in ran.out
    assert "MY_UNSET_KEY is not set" in ran.out
    assert not server.seen


def test_validate_says_what_a_check_can_see_and_costs(bench):
    bench.setup(numbered(10, "small") + numbered(100, "large"))
    assumed = gate.validate()
    assert assumed.detectable_drops["small"] > assumed.detectable_drops["large"] > 0.05
    assert (assumed.check_trials, assumed.record_trials) == ((110, 1100), 550)
    gate.record()
    measured = gate.validate()
    assert measured.detectable_drops == {"large": 0.06, "small": 0.1}
    assert (measured.noise_measured, measured.record_trials) == (True, 110)


def test_the_python_api_does_what_the_commands_do(bench, server):
    bench.setup(numbered(10))
    assert gate.record().recorded
    assert gate.check().ok
    server.answer = failing("general-3")
    result = gate.check(overrides={"target.params.temperature": 0.5, "concurrency": 2})
    assert (result.verdict, result.exit_code, result.categories["general"].pass_rate) == (
        "regression",
        1,
        0.9,
    )
    assert gate.check(overrides={"threshold": 0.1}).ok
    assert gate.run(cases=["general-3"], trials=2).cases[0].trials == 2
    assert gate.record(accept="fine").ok
    with pytest.raises(gate.GateError, match="no such file"):
        gate.check("other.yml")
