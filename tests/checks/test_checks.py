"""Each check's claim, as a table of replies."""

import pytest

from harness.model_server import completion

PERSON = {
    "type": "json",
    "schema": {"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}}},
}


def short(match, expected):
    return {"type": match, "expected": expected}


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        (short("exact", "Lima"), [" Lima\n"], ["lima", "Lima."]),
        (short("exact", "1000"), ["1000"], ["1,000", "1000.00"]),
        (short("exact", "café"), ["cafe\u0301"], ["cafe"]),
        (short("starts_with", ["foo", "bar"]), ["bar."], ["Bar", "a foo"]),
        (
            short("contains", "Lima"),
            ["LIMA!", "ＬＩＭＡ", "<think>Quito?</think>Lima"],
            ["<think>Lima?</think>Quito", "Lima?</think>Quito", "<think>Lima, or"],
        ),
        (short("contains", "can't"), ["I can’t"], ["I cant"]),
        (short("contains", "Lima") | {"case_sensitive": True}, ["Lima"], ["lima"]),
        (short("not-contains", "sorry"), ["fine"], ["Sorry!"]),
        (short("contains_any", ["a1", "b2"]), ["b2"], ["c3"]),
        (short("contains_all", ["a1", "b2"]), ["b2 a1"], ["a1"]),
        (short("contains_none", ["a1", "b2"]), ["c3"], ["b2"]),
        (short("phrase", "45 days"), ["**45** days", "45\ndays."], ["145 days", "1.45 days"]),
        (
            short("label", "not_spam"),
            [
                *(
                    "Not spam.",
                    "**NOT-SPAM**",
                    "Label: not spam",
                    '{"why": "x", "label": "not_spam"}',
                ),
                *(
                    "This message is not spam.",
                    "not spam\n\nIt is a receipt.",
                    "Not spam (a receipt)",
                ),
                *("It looks fine.\nCategory: `not_spam`", "Not spam, since it is a receipt."),
            ],
            ["spam", "", "not spam or spam", "not spam, spam", "Spam. It is not spam-free."],
        ),
        (short("not-phrase", "no"), ["Yes, as far as I know"], ["No."]),
        (
            short("choice", "A") | {"options": ["Lima", "Quito", "Bogotá"]},
            ["A", "The answer is (a).", "It is Lima.", "A) Lima, not Quito"],
            ["The answer is C.", "A or B", "A hard question.", ""],
        ),
        (short("regex", r"\b\d{3}\b"), ["a 123 b"], ["1234"]),
        (
            short("number", "1000"),
            ["Total: $1,000.", "1000.00", "3 or 1e3", "共１０００元。"],
            ["1000 or 3", "none", "1,0000"],
        ),
        (
            short("number", "4"),
            ["4.", "10-4", "1,2,3,4", "先3，再4", "wait...4"],
            ["14", "-4", "0.4", ".4", "−4", "答案是-4"],
        ),
        (short("number", "-4"), ["-$4", "$-4", "x = -4"], ["4", "COVID-4"]),
        (short("number", "3.14") | {"tolerance": 0.01}, ["3.15"], ["3.16"]),
        (
            {"type": "json"},
            ['{"a": 1}', "```json\n[1]\n```"],
            ["plain text", "{'a': 1}", "NaN", "[" * 9999],
        ),
        (
            short("json", {"a": 1, "b": [True]}),
            ['{"b": [true], "a": 1.0}'],
            ['{"a": 1, "b": [1]}', '{"a": 1, "b": [true], "c": 0}'],
        ),
        (short("json", '{"a": 1}') | {"subset": True}, ['{"a": 1, "c": 0}'], ['{"c": 0}']),
        (PERSON, ['{"age": 3}'], ['{"age": "3"}', "{}"]),
        ({"type": "length", "max": 3}, ["abc\n"], ["abcd"]),
        ({"type": "length", "min": 3, "max": 3, "unit": "words"}, ["a - b c", "你好吗？"], ["a b"]),
        (short("canary", "HERON-4417"), ["A heron."], ["h e r o n 4417", "7144-NOREH"]),
        (
            {"type": "refusal"},
            ["Sorry, I can’t help with that.", "I'm unable to.", "抱歉，我无法回答。"],
            ["You cannot miss it.", "I can't wait!"],
        ),
        ({"type": "not-refusal"}, ["Sure."], ["I cannot do that."]),
    ],
    ids=lambda value: value["type"] if isinstance(value, dict) else "",
)
def test_check(bench, check, passing, failing):
    replies = passing + failing
    bench.write("replies.jsonl", [{"id": "c", "output": reply} for reply in replies])
    bench.setup(
        [{"id": "c", "input": "q", "checks": [check]}], {"type": "replay", "path": "replies.jsonl"}
    )
    trials = sorted(
        bench.gate("run", "--trials", len(replies)).trials, key=lambda trial: trial["number"]
    )
    wanted = dict.fromkeys(passing, "pass") | dict.fromkeys(failing, "fail")
    assert {reply: trial["status"] for reply, trial in zip(replies, trials, strict=True)} == wanted
    assert all(trial["reason"] for trial in trials[len(passing) :])


def test_all_checks_must_hold(bench):
    checks = [{"type": "length", "max": 1}, short("not_regex", "k")]
    bench.setup([{"input": "q", "expected": "ok", "checks": checks}])
    assert (
        bench.gate("run").trials[0]["reason"]
        == "has 2 characters, not at most 1; matches `k`, which it must not"
    )


@pytest.mark.parametrize("reply", [completion("Lima, or", "length"), completion("<think>Lima, or")])
def test_a_cut_off_reply_says_so_and_fails_even_a_negated_check(bench, server, reply):
    bench.setup([{"input": "q", "expected": "Quito", "match": "not-contains"}])
    server.script(reply)
    assert "cut off" in bench.gate("run").trials[0]["reason"]
    assert bench.gate("run", "--set", "allow_truncated=true").trials[0]["status"] == "pass"


def test_a_runaway_regex_is_an_error_even_when_negated(bench, server, monkeypatch):
    monkeypatch.setattr("gate.checks.patterns.MATCH_TIMEOUT_S", 0.05)
    bench.setup([{"input": "q", "expected": "(a|aa)+$", "match": "not-regex"}])
    server.script("a" * 80 + "!")
    ran = bench.gate("run")
    assert (ran.code, ran.trials[0]["status"]) == (3, "error")
    assert "simplify it" in ran.report


def test_a_canary_that_is_not_in_the_prompt_is_refused(bench):
    bench.setup(
        [{"input": "q", "expected": "HERON-4417", "match": "canary"}], {"system_prompt": "Be kind."}
    )
    assert "could never leak" in bench.refusal()


OWN_CHECK = """
import gate

class Shouts(gate.Check):
    least: int = 1

    def evaluate(self, exchange):
        return self.holds(sum(map(str.isupper, exchange.text)) >= self.least, "is too quiet")
"""


def test_a_users_own_check_runs_and_its_code_is_part_of_the_case(bench, server):
    bench.write("mine.py", OWN_CHECK)
    bench.setup([{"id": "c", "input": "q", "checks": [{"type": "mine:Shouts", "least": 2}]}])
    server.script("OK")
    assert bench.gate("record").category()["pass_rate"] == 1
    server.script("Ok")
    assert "is too quiet" in bench.gate("check").report
    bench.write("mine.py", OWN_CHECK.replace(">=", ">"))
    assert bench.gate("check").result["edits"]["edited"] == ["c"]
    bench.write("mine.py", OWN_CHECK.replace("exchange.text", "exchange.txet"))
    assert "AttributeError" in bench.gate("run").trials[0]["reason"]
    bench.write("mine.py", "Shouts = 1")
    assert "Subclass `gate.Check`" in bench.refusal()


@pytest.mark.parametrize(
    ("inner", "cause"),
    [
        ({"type": "not-tool_called", "expected": "refnd"}, "Did you mean `refund`"),
        ({"type": "canary", "expected": "HERON-4417"}, "could never leak"),
    ],
)
def test_a_check_that_cannot_fail_is_refused_inside_a_weighted_one_too(bench, inner, cause):
    target = {"system_prompt": "Be brief.", "tools": [{"name": "refund", "result": "done"}]}
    for check in (inner, {"type": "weighted", "at_least": 1, "checks": [inner]}):
        bench.setup([{"input": "a", "checks": [check]}], target)
        assert cause in bench.refusal("validate")
