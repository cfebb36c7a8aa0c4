"""The base as a control, and what happens where there can be none."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.model_server import Raw, completion, error
from harness.workbench import MODEL, failing, git, numbered

PROMPT = {"system_prompt": "system.md"}
RUINED = " ".join(f"general-{n}" for n in range(8))
AGENT = {"type": "python", "entry": "agent.py:run"}


def obeying(seen):
    """The target fails each case that its prompt names, and a judge passes the reply `ok`."""
    if seen.body["model"].startswith("judge"):
        return json.dumps({"pass": "\nok\n" in seen.question})
    return "wrong" if seen.question in seen.system.split() else "ok"


def judge(name):
    return {"type": "openai", "model": f"judge-{name}"}


def judged(count=10, **more):
    return [case | {"match": "judge", "expected": "Right."} | more for case in numbered(count)]


def headline(ran):
    return ran.report.partition("\n")[0]


@pytest.fixture
def recorded(bench, server):
    server.answer = obeying
    bench.write("system.md", "Be helpful.")
    bench.setup(judged(), PROMPT, judge=judge("old"))
    bench.gate("record")
    bench.commit()
    server.seen.clear()
    return bench


DISGUISES = {
    "judge": lambda bench: bench.setup(None, PROMPT, judge=judge("new")),
    "repairs": lambda bench: bench.setup(None, PROMPT, judge=judge("old"), repairs=1),
    "rubric": lambda bench: bench.write("cases.jsonl", judged(expected="Quite right.")),
    "vars": lambda bench: bench.write("cases.jsonl", judged(vars={"tier": 1})),
    "ids too": lambda bench: bench.write(
        "cases.jsonl", [case | {"id": f"new-{case['id']}"} for case in judged(expected="Good.")]
    ),
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("flags", [["--base", "main"], []], ids=["base", "baseline's commit"])
def test_an_edit_to_the_suite_passes_alone_and_hides_no_harm(recorded, server, disguise, flags):
    DISGUISES[disguise](recorded)
    ran = recorded.gate("check", *flags)
    assert (ran.verdict, ran.result["calls"]) == ("pass", 10)
    assert "(10 of 10 cases not compared" in headline(ran)
    recorded.write("system.md", "Be kind.")
    ran = recorded.gate("check", *flags)
    assert (ran.verdict, ran.result["calls"], ran.category()["compared"]) == ("pass", 30, 10)
    recorded.write("system.md", RUINED)
    ran = recorded.gate("record", *flags)
    assert (ran.code, ran.category()["change"], len(recorded.records())) == (1, -0.8, 1)


def test_the_base_is_interleaved_with_the_change(recorded, server):
    recorded.setup(None, PROMPT, judge=judge("new"), concurrency=1)
    recorded.write("system.md", RUINED)
    recorded.gate("check", "--base", "main")
    sides = [seen.system == RUINED for seen in server.seen if seen.body["model"] == "m"]
    # The change also gets each case as it was, and there the history is its mark.
    assert sides[:30] == [True, False, True] * 10


def test_a_stricter_case_and_a_new_hard_one_pass_beside_a_harmless_edit(recorded):
    cases = [*judged(), {"id": "hard", "input": "hard", "expected": "never"}]
    recorded.write(
        "cases.jsonl", [cases[0] | {"checks": [{"type": "length", "min": 9}]}, *cases[1:]]
    )
    recorded.write("system.md", "Be kind.")
    ran = recorded.gate("check", "--base", "main")
    assert (ran.verdict, ran.case("general-0")["compared_with"]) == ("pass", "base")
    assert ran.case("hard")["compared_with"] == "base"


@pytest.mark.parametrize("disguise", DISGUISES)
def test_with_no_base_edited_cases_keep_their_old_rate_until_accepted(recorded, disguise):
    (recorded.folder / ".git").rename(recorded.folder.parent / "elsewhere")
    DISGUISES[disguise](recorded)
    assert recorded.gate("check").code == 0
    recorded.write("system.md", RUINED)
    ran = recorded.gate("check")
    assert (ran.code, "10 edited cases compared only with the old rate" in headline(ran)) == (
        1,
        True,
    )
    recorded.gate("record", "--accept", "It is meant")
    assert recorded.gate("check").code == 0


def test_an_outage_of_the_base_is_neither_a_pass_nor_a_regression(recorded, server):
    recorded.write("cases.jsonl", judged(checks=[{"type": "length", "min": 9}]))
    recorded.write("system.md", "Be kind.")
    server.answer = lambda seen: error(503) if "helpful" in seen.system else "ok"
    ran = recorded.gate("check", "--base", "main")
    assert (ran.code, "the old version could not be run" in headline(ran)) == (3, True)


def test_a_base_whose_model_is_retired_is_no_control_and_no_error(recorded, server):
    recorded.setup(None, PROMPT | {"model": "next"}, judge=judge("new"))
    server.answer = lambda seen: error(404) if seen.body["model"] == "m" else obeying(seen)
    ran = recorded.gate("check", "--base", "main")
    assert (ran.verdict, ran.category()["base_cases"]) == ("pass", 10)


def test_a_service_has_no_control_and_the_report_says_so(bench, server):
    target = {"type": "http", "url": f"{server.url}/chat", "reply": "text"}
    server.script(Raw(200, {"text": "ok"}))
    bench.setup(numbered(3), target)
    bench.gate("record")
    bench.commit()
    server.script(Raw(200, {"text": "wrong"}))
    ran = bench.gate("check", "--base", "main")
    assert (ran.code, "a service that exists only once" in ran.report) == (1, True)


# Agents


def helper(*broken):
    return f"BROKEN = {broken!r}\n"


ANSWER = """
import os, sys
from logic import BROKEN

def run(text):
    return "wrong" if text in [*BROKEN, *os.environ.get("DRIFTED", "").split()] else "ok"

if __name__ == "__main__":
    print(run(sys.stdin.read()))
"""


def record_agent(bench, target=AGENT, logic="logic.py"):
    bench.write("agent.py", f"#!{sys.executable} -B{ANSWER}").chmod(0o755)
    bench.write(logic, helper())
    bench.setup(numbered(5), target, concurrency=2)
    bench.gate("record")
    bench.commit()


@pytest.mark.parametrize("target", [AGENT, {"type": "command", "command": "./agent.py"}])
def test_an_agents_base_runs_its_own_code_and_proves_no_drift(bench, monkeypatch, target):
    record_agent(bench, target)
    bench.write("logic.py", helper("general-1"))
    ran = bench.gate("check", "--base", "main")
    assert (ran.code, ran.category()["drifted"], ran.case("general-1")["base_reply"]) == (
        1,
        False,
        "ok",
    )
    bench.write("logic.py", helper("unrelated"))
    monkeypatch.setenv("DRIFTED", "general-1")
    ran = bench.gate("check", "--base", "main")
    assert (ran.code, ran.verdict, ran.category()["drifted"]) == (1, "regression", False)
    assert ran.category()["base_fails_too"]


@pytest.mark.parametrize("way", ["PYTHONPATH", "editable", "copied"])
def test_the_base_never_imports_the_changes_installed_package(bench, monkeypatch, tmp_path, way):
    monkeypatch.setenv("PYTHONPATH", str(bench.folder / "src"))
    record_agent(bench, logic="src/logic.py")
    bench.write("src/logic.py", helper("general-1"))
    if way != "PYTHONPATH":
        monkeypatch.delenv("PYTHONPATH")
        bench.write(".venv/pyvenv.cfg", f"home = {Path(sys.executable).resolve().parent}")
        packages = f".venv/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
        (bench.folder / ".venv/bin").mkdir()
        (bench.folder / ".venv/bin/python").symlink_to(os.path.realpath(sys.executable))
        if way == "editable":
            bench.write(f"{packages}/shop.pth", str(bench.folder / "src"))
        else:
            bench.write(
                f"{packages}/shop-1.dist-info/direct_url.json", {"url": bench.folder.as_uri()}
            )
        target = {"type": "command", "command": ".venv/bin/python -B agent.py"}
        bench.write(".gitignore", ".venv")
        bench.setup(None, target, history="later")
        for broken in ((), ("general-1",)):
            bench.write("src/logic.py", helper(*broken))
            if way == "copied":
                bench.write(f"{packages}/logic.py", helper(*broken))
            if not broken:
                bench.gate("record")
                bench.commit()
    ran = bench.gate("check", "--base", "main")
    assert (ran.code, ran.case("general-1")["base_reply"]) == (1, "ok")


def test_a_base_that_lacks_an_ignored_file_is_not_taken_for_drift(bench):
    bench.write(".gitignore", "index.txt")
    bench.write("index.txt", "ok")
    agent = (
        "import os\ndef run(text):\n    return os.path.exists('index.txt') and {} and 'ok' or 'no'"
    )
    bench.write("agent.py", agent.format("True"))
    bench.setup(numbered(5), AGENT, concurrency=2)
    bench.gate("record")
    bench.commit()
    for still_right in ("text != 'general-1'", "False"):
        bench.write("agent.py", agent.format(still_right))
        ran = bench.gate("check", "--base", "main")
        assert (ran.code, "The old version was not run beside the change" in ran.report) == (
            1,
            True,
        )


@pytest.mark.parametrize("truncates", [False, True])
def test_the_action_runs_an_agents_base_from_a_depth_one_checkout(hosted, bench, github, truncates):
    github.truncates = truncates
    bench.write("agent.py", ANSWER.replace("logic", "lib.logic"))
    bench.write("lib/logic.py", helper())
    bench.setup(numbered(5), AGENT, concurrency=2)
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    bench.write("lib/logic.py", helper("general-1"))
    bench.write("cases.jsonl", [case | {"match": "exact"} for case in numbered(5)])
    for job in (hosted.pull_request(1), hosted.push_to_main(), hosted.on_main("schedule")):
        ran = hosted.run(job)
        assert (ran.code, ran.case("general-1")["compared_with"]) == (1, "base")
        assert git(job.workspace, "status", "--porcelain") == ""


# Drift


def test_drift_spares_a_change_but_stops_a_deploy_and_is_reported(hosted, bench, server, github):
    server.answer = obeying
    bench.write("system.md", "Be helpful.")
    bench.setup(numbered(10), PROMPT)
    hosted.run(hosted.push_to_main())
    server.answer = failing("general-5")
    for number, wording in enumerate(["Be helpful.", "Be kind.", "Be brief."]):
        hosted.start_branch()
        bench.write("system.md", wording)
        for job in (hosted.pull_request(number + 1), hosted.push_to_main()):
            ran = hosted.run(job)
            assert (ran.code, ran.result["recorded"], "Model drift" in headline(ran)) == (
                0,
                False,
                True,
            )
    assert hosted.run(hosted.on_main("workflow_dispatch", mode="check")).code == 1
    assert (hosted.run(hosted.on_main("schedule")).code, len(github.issues)) == (1, 1)


# Rules come from the base


@pytest.mark.parametrize("edit", [{"expected": "wrong"}, {"input": "easy"}, {"match": "not-exact"}])
def test_an_edited_critical_case_blocks_until_accepted(bench, server, edit):
    server.answer = obeying
    bench.write("system.md", "Be helpful.")
    bench.setup(numbered(30), PROMPT, critical=["general-0"])
    bench.gate("record")
    bench.commit()
    bench.write("system.md", "general-0")
    bench.write("cases.jsonl", [numbered(1)[0] | edit, *numbered(30)[1:]])
    ran = bench.gate("check", "--base", "main")
    assert (ran.code, "has an edit to critical `general-0`" in headline(ran)) == (1, True)
    bench.gate("record", "--accept", "The policy changed")
    assert bench.gate("check", "--base", "main").code == 0


@pytest.mark.parametrize("disguise", ["judge", "repairs"])
def test_a_new_judge_or_repairs_are_no_edit_of_a_critical_case(recorded, disguise):
    DISGUISES[disguise](recorded)
    assert recorded.gate("check", "--set", "critical=general-0").code == 0


def test_allowing_cut_off_replies_takes_effect_only_once_merged(recorded, server):
    recorded.setup(
        None, PROMPT | {"params": {"max_tokens": 5}}, judge=judge("old"), allow_truncated=True
    )
    server.answer = lambda seen: (
        completion("ok", "length") if "max_tokens" in seen.body else obeying(seen)
    )
    assert recorded.gate("check").code == 0
    ran = recorded.gate("check", "--base", "main")
    assert (ran.code, "edits `allow_truncated`" in ran.report) == (1, True)


@pytest.mark.parametrize("way", ["moved", "renamed", "copied", "moved with no history"])
def test_a_config_that_moves_is_still_held_to_the_bases(recorded, way):
    names = ["gate.yml", "cases.jsonl", "system.md", "history"]
    config, folder = ("evals.yaml", "") if way == "renamed" else ("evals/gate.yml", "evals/")
    if folder:
        (recorded.folder / folder).mkdir()
        subprocess.run([*(["cp", "-r"] if way == "copied" else ["mv"]), *names, folder], check=True)
        if way == "moved with no history":
            shutil.rmtree(recorded.folder / "evals/history")
    else:
        (recorded.folder / "gate.yml").unlink()
    settings = {"suite": "cases.jsonl", "target": MODEL | PROMPT, "judge": judge("old")}
    recorded.write(config, settings | {"threshold": 0.5})
    assert recorded.gate("check", "--config", config, "--base", "main").verdict == "pass"
    recorded.write(f"{folder}system.md", "general-1 general-2")
    ran = recorded.gate("check", "--config", config, "--base", "main")
    assert (ran.code, ran.case("general-1")["base_reply"]) == (1, "ok")
    assert "edits `threshold`" in ran.report


def test_a_second_product_is_not_taken_for_the_first_one_moved(recorded):
    recorded.write("other/cases.jsonl", numbered(2, "other"))
    recorded.write("other/gate.yml", {"suite": "cases.jsonl", "target": MODEL})
    ran = recorded.gate("check", "--config", "other/gate.yml", "--base", "main")
    assert (ran.verdict, "adds the gate" in ran.report) == ("no_baseline", True)


@pytest.mark.parametrize("disguise", [{"category": "lax"}, {"id": "flaky-new"}])
def test_a_case_cannot_be_moved_or_renamed_out_of_the_rules(bench, server, disguise):
    server.answer = obeying
    others = [*numbered(10)[1:], *numbered(2, "lax"), *numbered(1, "flaky")]
    bench.write("system.md", "Be helpful.")
    bench.setup(
        [*numbered(1), *others],
        PROMPT,
        categories={"lax": {"threshold": 1}},
        quarantine=["flaky-*"],
    )
    bench.gate("record")
    bench.commit()
    bench.write("cases.jsonl", [numbered(1)[0] | disguise, *others])
    assert bench.gate("check", "--base", "main").code == 0
    bench.write("system.md", "general-0")
    assert bench.gate("check", "--base", "main").code == 1


def test_a_push_is_held_to_the_rules_from_before_it(hosted, bench, server):
    server.answer = obeying
    bench.write("system.md", "Be helpful.")
    bench.setup(numbered(10), PROMPT)
    hosted.run(hosted.push_to_main())
    bench.write("system.md", RUINED)
    bench.setup(None, PROMPT, threshold=1)
    assert hosted.run(hosted.push_to_main()).code == 1


@pytest.mark.parametrize("flags", [["--base", "main"], []])
def test_recordings_in_place_of_a_model_get_a_warning(recorded, flags):
    recorded.write("replies.jsonl", [{"id": case["id"], "output": "ok"} for case in judged()])
    recorded.setup(None, {"type": "replay", "path": "replies.jsonl"}, judge=judge("old"))
    ran = recorded.gate("check", *flags)
    assert (
        "⚠️ These replies are recordings. No model was called. The baseline is of the live"
        in ran.report
    )
    assert ("was of type `openai`, and is now `replay`" in ran.report) == bool(flags)


# Errors, crashes and repairs


def test_errors_that_could_hide_failures_are_no_pass(bench, server):
    server.answer = obeying
    bench.setup(judged(40), judge=judge("old"), threshold=0, floor=1)
    bench.gate("record")

    def filtering(seen):
        if "harmful" in str(seen.body):
            return error(400, code="content_filter")
        return "harmful" if seen.question in ("general-3", "general-4") else obeying(seen)

    server.answer = filtering
    ran = bench.gate("record")
    assert (ran.code, len(bench.records())) == (3, 1)
    assert "and if those were failures it dropped 5 points" in headline(ran)


CRASHING = """
import itertools, os
calls = itertools.count(1)

def run(text):
    if next(calls) % 7 == 0 and os.environ.get("CRASHES"):
        raise KeyError(text)
    return "ok"
"""


@pytest.fixture
def crashing(bench):
    bench.write("agent.py", CRASHING)
    bench.setup(numbered(20), AGENT, concurrency=1)
    return bench


def test_an_agent_that_now_crashes_at_times_has_regressed(crashing, monkeypatch):
    crashing.gate("record")
    monkeypatch.setenv("CRASHES", "yes")
    ran = crashing.gate("check")
    assert (ran.verdict, ran.category()["errors"]) == ("regression", 0)
    assert ran.category()["pass_rate"] == pytest.approx(6 / 7, abs=0.03)
    assert "crashed: KeyError" in ran.report


def test_crashes_count_from_the_first_record_on(crashing, monkeypatch):
    monkeypatch.setenv("CRASHES", "yes")
    assert crashing.gate("record").category()["pass_rate"] == pytest.approx(6 / 7, abs=0.03)
    assert crashing.gate("check", "--set", "threshold=0.1").code == 0


def repairable(size):
    return [case | {"match": "json", "expected": None} for case in numbered(size)]


def right_when_told(seen):
    return "{}" if "did not pass" in seen.question or "sloppy" not in seen.system else "no"


@pytest.mark.parametrize("size", [1, 10])
def test_first_tries_that_collapse_behind_repairs_are_suspect(bench, server, size):
    server.answer = right_when_told
    bench.setup(repairable(size), repairs=1)
    bench.gate("record")
    ran = bench.gate("check", "--set", "target.system_prompt=Be sloppy.")
    assert (ran.verdict, ran.result["pass_rate"]) == ("suspect", 1)
    assert "100% of its trials pass only after a repair, up from 0%" in headline(ran)


@pytest.mark.parametrize("in_suite", [False, True])
def test_repairs_that_the_change_itself_allows_do_not_count(bench, server, in_suite):
    server.answer = right_when_told
    bench.setup(repairable(5))
    bench.gate("record")
    bench.commit()
    cases = [case | {"repairs": 1} for case in repairable(5)] if in_suite else None
    bench.setup(cases, {"system_prompt": "Be sloppy."}, repairs=int(not in_suite))
    ran = bench.gate("check", "--base", "main")
    assert (ran.code, "allows more repairs in 5 cases" in ran.report) == (1, True)


def test_one_deadline_covers_the_change_and_the_base(recorded, server):
    recorded.write("system.md", RUINED)
    calls = itertools.count()

    def slow(seen):
        next(calls)
        time.sleep(0.05)
        return obeying(seen)

    server.answer = slow
    flags = ["--base", "main", "--set", "concurrency=1", "--set", "budget.time_s=2"]
    ran = recorded.gate("explain", *flags)
    assert "the deadline of 2 s has passed" in ran.result["halted"]
    # Each call takes 50 ms at least, so one deadline leaves room for no more than this.
    assert next(calls) <= 2 / 0.05 + 1
