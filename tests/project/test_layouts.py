"""Suites as other tools and question banks write them."""

import re

import pytest
import yaml

from harness.workbench import MODEL

ASKED = "Capital of Ecuador?"
OPTIONS = ["Lima", "Quito", "Bogotá", "Caracas"]
ROW = f"{ASKED},{','.join(OPTIONS)}"
SHEETS = {
    "letters.csv": f"Question,A,B,C,D,Answer\n{ROW},B\n",
    "lower.csv": f"question,option_a,option_b,option_c,option_d,correct_answer\n{ROW},b)\n",
    "text.csv": f"Question,Choice 1,Choice 2,Choice 3,Choice 4,Answer\n{ROW},quito\n",
    "cell.csv": f"question,options,answer\n{ASKED},{'|'.join(OPTIONS)},B\n",
    "pandas.csv": f'question,choices,answer\n{ASKED},"{OPTIONS!r}",B\n',
    "list.jsonl": [{"question": ASKED, "options": OPTIONS, "answer": "Quito"}],
    "mapping.jsonl": [
        {"question": ASKED, "options": dict(zip("ABCD", OPTIONS, strict=True)), "answer": "B"}
    ],
    "arc.jsonl": [
        {
            "question": {
                "stem": ASKED,
                "choices": [{"label": n, "text": t} for n, t in zip("1234", OPTIONS, strict=True)],
            },
            "answerKey": "2",
        }
    ],
}
FOREIGN = {
    "ragas.csv": f"user_input,reference_contexts,reference\n{ASKED},\"['An atlas']\",Quito\n",
    "ragas.jsonl": [{"user_input": ASKED, "reference": "Quito", "retrieved_contexts": ["a"]}],
    "old-ragas.jsonl": [
        {"question": ASKED, "answer": "Lima", "contexts": ["a"], "ground_truth": "Quito"}
    ],
    "deepeval.json": [
        {"input": ASKED, "actual_output": None, "expected_output": "Quito", "source_file": None}
    ],
    "goldens.json": {"goldens": [{"input": ASKED, "expected_output": "Quito"}]},
    "truth.jsonl": [{"question": ASKED, "truth": "Quito"}],
    "query.jsonl": [{"query": ASKED, "expected_answer": "Quito"}],
    "items.jsonl": [{"item": {"question": ASKED, "correct_answer": "Quito"}}],
    "evals.jsonl": [{"input": [{"role": "user", "content": ASKED}], "ideal": ["Quito"]}],
    "sheet.csv": f"Prompt;Ground Truth\n{ASKED};Quito\n",
}


def use(bench, name, content, **config):
    bench.write(name, content)
    bench.write("gate.yml", {"suite": name, "target": MODEL, **config})


def rate(bench, server, reply):
    server.script(reply)
    ran = bench.gate("run")
    assert ran.code == 0, ran.err
    return ran.result["pass_rate"]


def pasted(message, key):
    return yaml.safe_load(re.search(rf"`({key}: \{{.*?\}})`", message)[1])


@pytest.mark.parametrize("name", SHEETS)
def test_a_multiple_choice_sheet_is_asked_and_graded_as_such(bench, server, name):
    use(bench, name, SHEETS[name])
    replies = {"B": 1, "It is Quito.": 1, "The answer is C.": 0, "Be my guest, I abstain.": 0}
    assert {reply: rate(bench, server, reply) for reply in replies} == replies
    assert server.seen[0].question.startswith(f"{ASKED}\n\nA. Lima\nB. Quito\nC. Bogotá\nD. Car")
    assert "Warning" not in bench.gate("validate").out


@pytest.mark.parametrize(("answers", "letters"), [("01", "AB"), ("14", "AD")])
def test_a_file_shows_whether_its_answers_count_from_0_or_1(bench, server, answers, letters):
    rows = [{"question": f"q{n}", "choices": OPTIONS, "answer": int(n)} for n in answers]
    use(bench, "mmlu.jsonl", rows)
    server.answer = lambda seen: letters[answers.index(seen.question[1])]
    assert bench.gate("run").result["pass_rate"] == 1


@pytest.mark.parametrize("answer", ["2", "E", "Paris"])
def test_an_answer_that_names_no_option_for_certain_is_refused(bench, answer):
    use(bench, "quiz.csv", f"Question,A,B,C,D,Answer\n{ROW},{answer}\n")
    assert re.search(r"quiz.csv:2: .* does not name one option", bench.refusal())


def test_a_prompt_that_shows_the_options_gets_them_once(bench, server):
    prompt = "{{ input }} (A) {{ a }} (B) {{ b }} (C) {{ c }} (D) {{ d }}"
    use(bench, "quiz.csv", SHEETS["letters.csv"], target=MODEL | {"prompt": prompt})
    assert (rate(bench, server, "B"), rate(bench, server, "A, not B")) == (1, 0)
    assert server.seen[0].question.count("Quito") == 1


def test_columns_a_and_b_may_be_the_terms_of_a_sum(bench, server):
    prompt = "{{ input }} {{ a }} + {{ b }}"
    use(bench, "sums.csv", "input,a,b,expected\nAdd,20,3,23\n", target=MODEL | {"prompt": prompt})
    assert (rate(bench, server, "23"), server.seen[0].question) == (1, "Add 20 + 3")


@pytest.mark.parametrize("name", FOREIGN)
def test_another_tools_file_loads_as_it_is(bench, server, name):
    use(bench, name, FOREIGN[name])
    assert (rate(bench, server, "Quito"), rate(bench, server, "Lima")) == (1, 0)
    assert server.seen[0].question == ASKED
    assert "Warning" not in bench.gate("validate").out


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("own.csv", f"Customer says,Right reply,Owner\n{ASKED},Quito,me\n"),
        ("two.jsonl", [{"query": ASKED, "prompt": "Be brief.", "truth": "Quito"}]),
        ("log.jsonl", [{"question": ASKED, "response": "Quito"}]),
    ],
)
def test_unclear_columns_get_one_message_with_the_line_to_paste(bench, server, name, content):
    use(bench, name, content)
    use(bench, name, content, **pasted(bench.refusal(), "columns"))
    assert (rate(bench, server, "Quito"), server.seen[0].question) == (1, ASKED)


@pytest.mark.parametrize("field", ["input", "expected", "category"])
def test_a_mapping_to_an_absent_column_is_an_error(bench, field):
    use(bench, "cases.csv", "input,expected,topic\nq,right,t\n", columns={field: "topik"})
    assert f"`columns.{field}`: the suite has no column `topik`" in bench.refusal()


def test_defaults_give_a_file_its_matcher_and_a_check(bench, server):
    cases = [
        {"id": "usual", "input": "q", "expected": "12"},
        {"id": "own", "input": "q", "match": "contains", "expected": "12"},
        {"id": "opposite", "input": "q", "match": "refusal"},
    ]
    bench.setup(cases, defaults={"match": "phrase", "checks": [{"type": "not-refusal"}]})

    def passing(reply):
        server.script(reply)
        return {case["id"] for case in bench.gate("run").result["cases"] if case["passes"]}

    assert passing("12") == {"usual", "own"}
    assert passing("3120") == {"own"}
    assert passing("I can't help with 12.") == {"opposite"}


@pytest.mark.parametrize("defaults", [{"match": "phrasse"}, {"checks": [{"type": "phrasse"}]}])
def test_a_fault_in_the_defaults_is_placed_in_the_config(bench, defaults):
    bench.setup([{"input": "q", "expected": "ok"}], defaults=defaults)
    assert re.search(r"gate.yml.*defaults.*`phrase`", bench.refusal(), re.DOTALL)


def test_defaults_cannot_hide_harm_that_comes_with_them(bench, server):
    cases = [{"id": f"c{n}", "input": f"q{n}", "expected": "ok"} for n in range(10)]
    server.answer = lambda seen: "no" if "rude" in seen.system else "ok"
    bench.setup(cases, {"system_prompt": "Be kind."})
    bench.gate("record")
    bench.commit()
    bench.setup(cases, {"system_prompt": "Be kind."}, defaults={"match": "phrase"})
    assert bench.gate("check", "--base", "main").code == 0
    bench.setup(cases, {"system_prompt": "Be rude."}, defaults={"match": "phrase"})
    assert bench.gate("check", "--base", "main").code == 1


def test_a_column_of_attachments_that_are_not_there_is_told_of(bench, server):
    use(bench, "cases.csv", "input,expected,attachments\nq,right,scan.png\n")
    assert rate(bench, server, "right") == 1
    assert "nothing is attached to 1 case, such as `scan.png`" in bench.read().report
