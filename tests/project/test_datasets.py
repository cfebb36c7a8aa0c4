"""Other tools' data sets, answers that are no plain text, and the remedies that messages offer."""

import json

import pytest

from harness.workbench import load_suite
from tests.project.test_layouts import ASKED, OPTIONS, pasted, rate, use

SAID = {"parts": [{"text": ASKED, "thought": None}], "role": "user"}
REPLY = {"parts": [{"text": "Quito"}]}
GEO = {"category": "geography", "note": "Quito"}
SETS = {
    "adk.evalset.json": {
        "eval_set_id": "s",
        "eval_cases": [
            {
                "eval_id": "c",
                "conversation": [{"user_content": SAID, "final_response": REPLY}],
                "session_input": {"app_name": "a"},
            }
        ],
    },
    "camel.evalset.json": {
        "evalCases": [
            {"evalId": "c", "conversation": [{"userContent": SAID, "finalResponse": REPLY}]}
        ]
    },
    "old.evalset.json": [{"name": "c", "data": [{"query": ASKED, "reference": "Quito"}]}],
    "adk.test.json": [{"query": ASKED, "expected_tool_use": [], "reference": "Quito"}],
    "pydantic.yaml": {
        "cases": [{"name": "c", "inputs": ASKED, "expected_output": "Quito", "metadata": GEO}],
        "evaluators": ["EqualsExpected"],
    },
    "graders.yaml": {
        "cases": [{"inputs": {"question": ASKED}}],
        "evaluators": [{"Contains": "Quito"}, {"MaxDuration": 2}],
    },
    "braintrust.jsonl": [
        {"_xact_id": "1", "id": "c", "input": {"q": ASKED}, "expected": "Quito", "created": "x"}
    ],
    "metadata.jsonl": [{"input": ASKED, "expected": "Quito", "metadata": GEO, "tags": ["a"]}],
    "langsmith.jsonl": [
        {"inputs": {"topic": ASKED}, "outputs": {"answer": "Quito", "why": "x"}, "metadata": GEO}
    ],
    "langsmith.csv": 'inputs,outputs\n"{""question"": ""' + ASKED + '""}","{""a"": ""Quito""}"\n',
    "list.jsonl": [{"input": ASKED, "expected": ["Kitu", "Quito"]}],
    "list.csv": f"input,expected\n{ASKED},\"['Kitu', 'Quito']\"\n",
}


@pytest.mark.parametrize("name", SETS)
def test_a_set_loads_as_it_is_and_only_its_question_is_sent(bench, server, name):
    use(bench, name, SETS[name])
    assert [rate(bench, server, reply) for reply in ("It is Quito.", "It is Lima.")] == [1, 0]
    assert server.seen[0].body["messages"] == [{"role": "user", "content": ASKED}]


def test_the_category_in_the_metadata_counts(bench):
    [case] = load_suite(bench.write("m.jsonl", SETS["metadata.jsonl"]))
    assert case.category == "geography"


def test_expected_tool_calls_become_checks(bench):
    uses = {"tool_uses": [{"name": "atlas", "args": {"land": "EC"}, "id": None}]}
    turns = [{"user_content": SAID}, {"user_content": SAID, "intermediate_data": uses}]
    [case] = load_suite(bench.write("a.json", {"eval_id": "c", "conversation": turns}))
    [check] = case.turns[1].checks
    assert (case.id, check.expected, check.arguments) == ("c", "atlas", {"land": "EC"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("o.jsonl", [{"input": ASKED, "expected": {"city": "Quito", "rank": 1}}]),
        ("o.csv", f'input,expected\n{ASKED},"{{""city"": ""Quito"", ""rank"": 1}}"\n'),
    ],
)
def test_an_object_as_the_answer_means_json(bench, server, name, content):
    use(bench, name, content)
    replies = [json.dumps({"rank": rank, "city": "Quito"}) for rank in (1, 2)]
    assert [rate(bench, server, reply) for reply in replies] == [1, 0]


@pytest.mark.parametrize("answer", ["ABD", "A, B, D", ["A", "B", "D"]])
def test_several_letters_mean_several_right_options(bench, server, answer):
    use(bench, "quiz.jsonl", [{"question": ASKED, "options": OPTIONS, "answer": answer}])
    assert [rate(bench, server, reply) for reply in ("A, B and D", "B")] == [1, 0]


def test_one_column_can_be_two_fields(bench, server):
    columns = {"expected": "label", "category": "label"}
    use(bench, "mail.csv", "input,label\nWin now,spam\nHello,ham\n", columns=columns)
    server.script("spam")
    ran = bench.gate("run")
    assert [ran.category(name)["pass_rate"] for name in ("spam", "ham")] == [1, 0]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_an_offered_line_works_and_keeps_the_answer_from_the_prompt(bench, server, name):
    rows = [{"best_reply": "Quito", "utterance": ASKED}]
    content = rows if name == "a.jsonl" else f"best_reply,utterance\nQuito,{ASKED}\n"
    use(bench, name, content)
    use(bench, name, content, **pasted(bench.refusal(), "columns"))
    assert (rate(bench, server, "Quito"), server.seen[0].question) == (1, ASKED)


def test_a_line_that_would_not_work_is_not_offered(bench):
    use(bench, "a.jsonl", [{"utterance": {"a": 1, "b": 2}, "best_reply": "Quito"}])
    assert "This is a guess" not in bench.refusal()


def test_a_test_file_of_adk_is_one_conversation(bench):
    rows = [{"query": "Hi", "expected_tool_use": []}, {"query": ASKED, "reference": "Quito"}]
    [case] = load_suite(bench.write("a.test.json", rows))
    assert [turn.input for turn in case.turns] == ["Hi", ASKED]
