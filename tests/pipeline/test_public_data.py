"""Published replies with known scores, put through the whole product."""

import json
import re
from collections import Counter

import pytest

from harness.workbench import public_data, public_rows


@pytest.mark.parametrize(
    ("model", "score"),
    [
        ("6b_finetuning", 286),
        ("6b_verification", 515),
        ("175b_finetuning", 458),
        ("175b_verification", 742),
    ],
)
def test_gsm8k_scores_label_for_label(bench, server, model, score):
    solutions = {
        row["question"]: row[model]
        for row in public_rows("completions/gsm8k_model_solutions.jsonl.gz")
    }
    server.answer = lambda seen: solutions[seen.question]["solution"]
    bench.setup(suite=str(public_data("benchmarks/gsm8k_test.jsonl.gz")))
    passed = {
        t["rounds"][0]["messages"][0]["content"]: t["status"] == "pass"
        for t in bench.gate("run").trials
    }
    assert (sum(passed.values()), len(passed)) == (score, 1319)
    assert passed == {question: solution["is_correct"] for question, solution in solutions.items()}


def test_gpt4s_drift_on_primes_is_caught_although_composites_improve(bench, server):
    rows = public_rows("llmdrift/prime.jsonl.gz")
    answers = {(row["model"], row["query"]): row["answer"] for row in rows}
    server.answer = lambda seen: answers[seen.body["model"], seen.question]
    cases = [
        {
            "id": r["id"],
            "category": "prime" if r["ref_answer"].lower() == "yes" else "composite",
            "input": r["query"],
            "expected": f"[{r['ref_answer']}]",
        }
        for r in rows
        if r["model"] == "gpt-4-0314"
    ]
    bench.setup(cases, {"model": "gpt-4-0314"})
    assert bench.gate("record").result["pass_rate"] == 0.84
    june = bench.gate("check", "--set", "target.model=gpt-4-0613")
    assert (june.code, june.result["pass_rate"]) == (1, 0.502)
    assert (june.category("prime")["status"], june.category("composite")["status"]) == (
        "regression",
        "pass",
    )
    assert june.category("composite")["change"] > 0.2


def test_openai_evals_files_load_as_they_are(bench, server):
    name = "openai-evals/pattern_identification.jsonl.gz"
    server.script("foo")
    bench.setup(suite=str(public_data(name)))
    ran = bench.gate("run")
    assert sum(case["passes"] for case in ran.result["cases"]) == sum(
        row["ideal"] == "foo" for row in public_rows(name)
    )
    assert ran.category()["total"] == 250


def test_tau_benchs_stability(bench):
    rows = public_rows("taubench/gpt-4o-airline.jsonl.gz")
    bench.write(
        "replies.jsonl", [{"id": row["task_id"], "output": str(row["reward"])} for row in rows]
    )
    cases = [{"id": n, "input": "task", "match": "number", "expected": 1} for n in range(50)]
    bench.setup(cases, {"type": "replay", "path": "replies.jsonl"})
    stability = bench.gate("run", "--trials", 4).result["stability"]
    assert [round(rate, 3) for rate in stability["pass_all_k"]] == [0.420, 0.273, 0.220, 0.200]


def test_tau_benchs_tool_calls_give_the_counts_of_a_direct_computation(bench):
    rows = [
        row for row in public_rows("taubench/gpt-4o-airline.jsonl.gz") if row["expected_actions"]
    ]
    cases, replies, direct = [], [], Counter()
    for row in rows:
        calls = [(call["name"], json.loads(call["arguments"])) for call in row["tool_calls"]]
        names, wanted = (
            [name for name, _ in calls],
            [action["name"] for action in row["expected_actions"]],
        )
        last = row["expected_actions"][-1]
        for kind, check, holds in [
            ("called", {"type": "tool_called", "expected": last["name"]}, last["name"] in names),
            (
                "never",
                {"type": "not-tool_called", "expected": "transfer_to_human_agents"},
                "transfer_to_human_agents" not in names,
            ),
            (
                "arguments",
                {"type": "tool_called", "expected": last["name"], "arguments": last["kwargs"]},
                any(
                    name == last["name"] and includes(given, last["kwargs"])
                    for name, given in calls
                ),
            ),
            (
                "order",
                {"type": "tool_order", "expected": wanted},
                re.search(
                    ".*".join(f"<{name}>" for name in wanted),
                    "".join(f"<{name}>" for name in names),
                ),
            ),
            ("steps", {"type": "tool_steps", "max": 5}, len(calls) <= 5),
        ]:
            case_id = f"{kind}-{row['task_id']}-{row['trial']}"
            cases.append({"id": case_id, "category": kind, "input": "task", "checks": [check]})
            replies.append({"id": case_id, "tool_calls": row["tool_calls"]})
            direct[kind] += bool(holds)
    bench.write("replies.jsonl", replies)
    bench.setup(cases, {"type": "replay", "path": "replies.jsonl"})
    assert (
        Counter(case["category"] for case in bench.gate("run").result["cases"] if case["passes"])
        == direct
    )
    assert all(0 < count < len(rows) for count in direct.values())


WRITING_TOOLS = [
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
]


def test_tau_benchs_conversations_graded_as_a_whole_mostly_get_their_rewards(bench):
    cases, replies, rewards = [], [], {}
    for row in public_rows("taubench/gpt-4o-airline.jsonl.gz"):
        case_id, overall = f"{row['task_id']}-{row['trial']}", []
        for name in WRITING_TOOLS:
            wanted = [each["kwargs"] for each in row["expected_actions"] if each["name"] == name]
            called = {"type": "tool_called", "expected": name}
            overall += [called | {"arguments": each} for each in wanted]
            never = {"type": "not-tool_called", "expected": name}
            overall.append(called | {"times": len(wanted)} if wanted else never)
        # The data does not say where a turn ends, so each call gets a turn of its own.
        said = [*({"tool_calls": [call]} for call in row["tool_calls"]), {"output": "Goodbye."}]
        replies += [each | {"id": case_id, "turn": n} for n, each in enumerate(said, 1)]
        cases.append(
            {"id": case_id, "turns": [{"input": "Go on."}] * len(said), "overall": overall}
        )
        rewards[case_id] = row["reward"]
    bench.write("replies.jsonl", replies)
    bench.setup(cases, {"type": "replay", "path": "replies.jsonl"})
    graded = Counter((t["status"], rewards[t["case"]]) for t in bench.gate("run").trials)
    assert graded == {("pass", 1): 75, ("fail", 0): 113, ("fail", 1): 9, ("pass", 0): 3}


def includes(given, wanted):
    if isinstance(wanted, dict):
        return all(key in given and includes(given[key], value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return len(given) == len(wanted) and all(map(includes, given, wanted))
    return given == wanted
