"""Checks on a whole conversation, and a user whom the judge's model plays."""

import json

import pytest

from harness.model_server import error, tool_call
from harness.workbench import MODEL
from tests.explain.test_explain import causes
from tests.reports.viewing import Page

JUDGE = MODEL | {"model": "judge"}
TOOLS = [
    {"name": name, "description": name, "parameters": {"type": "object"}, "result": "done"}
    for name in ("look_up", "cancel")
]
CANCELS = {"type": "tool_called", "expected": "cancel", "arguments": {"order": "A-17"}, "times": 1}
GOAL = {"goal": "Have order A-17 cancelled. Confirm if asked."}
PROMPT = "You help with orders.\nBe polite.\n"
ASKS_FIRST, NEVER = "Ask before you cancel.", "Send cancellations to the hotline."


def bot(seen):
    """Cancels at once, or after a yes, or never, as its prompt says."""
    last = seen.body["messages"][-1]
    if last["role"] == "tool":
        return "It is cancelled."
    if NEVER in seen.system:
        return "Please call the hotline."
    if ASKS_FIRST in seen.system:
        return tool_call("cancel", order="A-17") if "Yes" in last["content"] else "Are you sure?"
    return "You are welcome." if "Yes" in last["content"] else tool_call("cancel", order="A-17")


def user(seen):
    if "It is cancelled" in seen.question:
        return '{"status": "met"}'
    if seen.question.count("hotline") > 1:
        return '{"status": "give up"}'
    return json.dumps({"status": "continue", "message": "Yes, cancel it."})


def serve(server, bot=bot, user=user):
    server.answer = lambda seen: (user if seen.body["model"] == "judge" else bot)(seen)


def shop(bench, case, prompt=PROMPT, count=1, **config):
    bench.write("system.md", prompt)
    cases = [{"id": f"cancel-{n}", "vars": {"n": n}} | case for n in range(count)]
    bench.setup(cases, {"system_prompt": "system.md", "tools": TOOLS}, **{"judge": JUDGE} | config)


SCRIPTED = {"turns": [{"input": "Cancel A-17."}, {"input": "Yes."}], "overall": [CANCELS]}
SIMULATED = {"input": "Cancel A-17.", "user": GOAL, "overall": [CANCELS]}


@pytest.mark.parametrize("case", [SCRIPTED, SIMULATED], ids=["scripted", "simulated"])
def test_a_bot_that_asks_first_passes_and_one_that_never_cancels_is_blocked(bench, server, case):
    serve(server)
    shop(bench, case, count=4)
    assert bench.gate("record").result["pass_rate"] == 1
    bench.commit()

    bench.write("system.md", f"{PROMPT}{ASKS_FIRST}\n")
    ran = bench.gate("check", "--base", "main")
    assert (ran.code, ran.result["pass_rate"]) == (0, 1)

    bench.write("system.md", f"{PROMPT.replace('polite', 'kind')}{ASKS_FIRST}\n\n{NEVER}\n")
    ran = bench.gate("check", "--base", "main")
    assert ran.code == 1 and "the whole conversation: called no tool, not `cancel`" in ran.report
    ran = bench.gate("explain", "--base", "main")
    assert causes(ran) == [[NEVER]] and "`system.md:5`" in ran.out


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ({"type": "tool_order", "expected": ["look_up", "cancel"]}, "pass"),
        ({"type": "tool_order", "expected": ["cancel", "look_up"]}, "fail"),
        ({"type": "tool_steps", "max": 2}, "pass"),
        ({"type": "tool_steps", "max": 1}, "fail"),
        ({"type": "contains", "expected": "did look_up"}, "pass"),
        ({"type": "not-contains", "expected": "did look_up"}, "fail"),
        ({"type": "contains", "expected": "please"}, "fail"),
    ],
)
def test_checks_span_the_turns_and_read_only_what_the_bot_said(bench, server, check, status):
    def answer(seen):
        name = seen.question.split()[0]
        return f"I did {name}." if seen.body["messages"][-1]["role"] == "tool" else tool_call(name)

    server.answer = answer
    turns = [{"input": "look_up please"}, {"input": "cancel please"}]
    shop(bench, {"turns": turns, "overall": [check]})
    assert bench.gate("run").trials[-1]["status"] == status


def test_a_judge_reads_the_whole_transcript(bench, server):
    def judge(seen):
        is_whole = all(text in seen.question for text in ("Are you sure?", "Yes.", "cancel("))
        return json.dumps({"reason": "-", "pass": is_whole})

    serve(server, user=judge)
    rubric = {"type": "judge", "expected": "Asks before it cancels"}
    shop(bench, SCRIPTED | {"overall": [rubric]}, PROMPT + ASKS_FIRST)
    assert bench.gate("run").result["pass_rate"] == 1


@pytest.mark.parametrize(
    ("rule", "max_turns", "ending", "turns", "words"),
    [
        (ASKS_FIRST, 8, "met", 2, "found the goal met"),
        (NEVER, 8, "give up", 2, "gave up"),
        (NEVER, 2, "max_turns", 2, "max_turns"),
    ],
)
def test_the_transcript_says_who_spoke_and_why_it_ended(
    bench, server, rule, max_turns, ending, turns, words
):
    serve(server)
    unsaid = {"type": "contains", "expected": "a coupon"}
    case = {"input": "Cancel A-17.", "user": GOAL | {"max_turns": max_turns}, "overall": [unsaid]}
    shop(bench, case, PROMPT + rule)
    trial = bench.gate("run").trials[-1]
    assert (trial["ending"], len(trial["rounds"])) == (ending, turns)
    assert [each.get("simulated", False) for each in trial["rounds"]] == [False, True]
    page = Page(bench).markup
    assert '"simulated user"' in page and words in page


def test_the_user_sees_the_goal_and_the_replies_but_no_check_prompt_or_tool(bench, server):
    serve(server)
    case = SIMULATED | {
        "expected": "is cancelled",
        "constraints": [{"type": "not-contains", "expected": "ZEBRA"}],
    }
    shop(bench, case, PROMPT + ASKS_FIRST)
    ran = bench.gate("run")
    assert ran.result["pass_rate"] == 1
    shown = [json.dumps(seen.body) for seen in server.seen if seen.body["model"] == "judge"]
    assert len(shown) == 2 and all(GOAL["goal"] in each for each in shown)
    for hidden in ("ZEBRA", "tool_called", "look_up", "cancel(", ASKS_FIRST):
        assert hidden not in "".join(shown)
    assert "is cancelled" not in shown[0]
    assert "3 calls · 2 judge calls" in ran.report


def test_a_user_who_says_that_the_goal_is_met_does_not_pass_the_case(bench, server):
    serve(server, user=lambda seen: '{"status": "met"}')
    shop(bench, SIMULATED, PROMPT + NEVER)
    assert bench.gate("run").result["pass_rate"] == 0


def test_constraints_hold_on_simulated_turns(bench, server):
    serve(server)
    shop(
        bench,
        SIMULATED | {"constraints": [{"type": "not-contains", "expected": "cancelled"}]},
        PROMPT + ASKS_FIRST,
    )
    trial = bench.gate("run").trials[-1]
    assert trial["status"] == "fail" and trial["reason"].startswith("turn 2: ")


@pytest.mark.parametrize(
    "answer", [error(503), "Sure!", '{"status": "continue"}', '{"status": "done"}', ""]
)
def test_the_users_outage_or_unusable_reply_is_no_failure_and_no_pass(bench, server, answer):
    serve(server)
    shop(bench, SIMULATED, PROMPT + ASKS_FIRST, count=4)
    bench.gate("record")
    serve(server, user=lambda seen: answer)
    ran = bench.gate("check")
    assert ran.code == 3
    assert {(trial["status"], trial.get("crashed", False)) for trial in ran.trials} == {
        ("error", False)
    }
    assert "simulated user" in ran.trials[0]["reason"]


def test_a_user_that_only_repeats_the_bot_is_unusable(bench, server):
    asked = "Which order do you mean? Please give me its number."
    serve(
        server,
        lambda seen: asked,
        lambda seen: json.dumps({"status": "continue", "message": asked}),
    )
    shop(bench, SIMULATED)
    assert bench.gate("run").trials[-1]["status"] == "error"


def test_the_users_calls_count_against_the_budget(bench, server):
    serve(server)
    shop(bench, SIMULATED, PROMPT + ASKS_FIRST, budget={"calls": 4})
    assert (bench.gate("run").code, len(server.seen)) == (3, 4)


def test_another_model_for_the_user_is_another_judge(bench, server):
    serve(server)
    digests = []
    for judge in (JUDGE, JUDGE | {"params": {"temperature": 1}}):
        for case in (SCRIPTED, SIMULATED):
            shop(bench, case, judge=judge)
            digests.append(bench.gate("run").trials[-1]["key"].split(":")[-1])
    assert digests[0] == digests[2] and digests[1] != digests[3]


@pytest.mark.parametrize(
    "weakened",
    [
        {"overall": [{"type": "not-contains", "expected": "ZEBRA"}]},
        {"user": {"goal": "Say hello."}, "overall": ["refusal"]},
    ],
)
def test_a_change_cannot_hide_its_harm_by_editing_the_conversations_checks(bench, server, weakened):
    serve(server)
    shop(bench, SIMULATED, count=4)
    bench.gate("record")
    bench.commit()
    shop(bench, SIMULATED | weakened, PROMPT + NEVER, count=4)
    assert bench.gate("check", "--base", "main").code == 1


@pytest.mark.parametrize(
    ("case", "config", "words"),
    [
        (SIMULATED, {"judge": None}, "`user` needs a judge"),
        (SIMULATED | {"user": {"goal": " "}}, {}, "goal"),
        (SIMULATED | {"user": {"gaol": "x", "max_turns": 3}}, {}, "`goal`"),
        (SIMULATED | {"user": GOAL | {"max_turns": 500}}, {}, "50"),
        ({"input": "Hi", "user": GOAL}, {}, "check"),
    ],
)
def test_what_cannot_be_played_or_cannot_fail_is_refused(bench, case, config, words):
    shop(bench, case, **config)
    assert words in bench.refusal()


def test_a_table_may_hold_such_a_case(bench, server):
    serve(server)
    row = [
        "Cancel A-17.",
        json.dumps(GOAL),
        json.dumps([CANCELS | {"expected": "look_up"}]),
    ]
    bench.write("cases.csv", "Input;User;Overall\n" + ";".join(row))
    bench.setup(None, {"tools": TOOLS}, suite="cases.csv", judge=JUDGE)
    ran = bench.gate("run")
    assert [(t["ending"], t["status"]) for t in ran.trials] == [("met", "fail")], ran.err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cases.csv", "input,expected,user,overall\nHi,ok,Kim,5.0"),
        ("cases.jsonl", [{"input": "Hi", "expected": "ok", "user": "Kim", "overall": 5.0}]),
    ],
)
def test_a_data_sets_own_user_and_overall_stay_variables(bench, server, name, content):
    bench.write(name, content)
    bench.setup(None, {"prompt": "{{ user }} gave {{ overall }}: {{ input }}"}, suite=name)
    assert bench.gate("run").code == 0
    assert server.seen[-1].question == "Kim gave 5.0: Hi"
