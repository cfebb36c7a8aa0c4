"""The action, against a loopback GitHub over real git."""

import json
import re
import shutil
import time

import cmarkgfm
import pytest
import requests
import yaml

from gate.action.inputs import Inputs
from harness.model_server import Raw
from harness.workbench import ROOT, git, numbered, public_data
from tests.action.shop import PROMPT, add_gate, obeying
from tests.fake_github import (
    BOT,
    PERSON,
    PERSONAL_TOKEN,
    READ_ONLY_TOKEN,
    REPOSITORY,
    TOKEN,
    refused,
)
from tests.hosted import API_KEY

DAY_S = 24 * 3600


DEPLOY = {"mode": "check", "fail_on": "no_baseline, skipped"}
HARMFUL = "Be helpful. math-1 math-2"


def test_the_change_that_adds_the_gate_passes_and_nothing_deploys_until_it_is_recorded(
    hosted, bench, server, github
):
    add_gate(bench, server)
    ran = hosted.run(hosted.pull_request(1))
    assert (ran.code, ran.verdict) == (0, "no_baseline")
    assert "adds the gate" in github.comments_on(1)[0]["body"]
    first_push = hosted.push_to_main()
    assert hosted.run(hosted.on_main("workflow_dispatch", **DEPLOY)).code == 1
    assert (hosted.run(first_push).code, len(hosted.records())) == (0, 1)
    assert "skip" not in git(github.bare, "log", "-1", "--format=%s", "main")
    assert hosted.run(hosted.on_main("workflow_dispatch", **DEPLOY)).code == 0


def test_a_harmful_change_is_blocked_and_shown_beside_the_base(
    hosted, gated, bench, server, github
):
    bench.write("system.md", HARMFUL)
    ran = hosted.run(hosted.pull_request(2))
    assert ran.code == 1
    assert ran.job.outputs == {
        "verdict": "regression",
        "pass-rate": "0.8333",
        "regressions": '["math"]',
        "result": ".gate/last/result.json",
        "report": ".gate/last/report.md",
    }
    assert ran.job.summary.startswith(ran.report.partition("\n")[0])
    assert "Before:   ok\nAfter:    wrong" in github.comments_on(2)[0]["body"]
    assert "::error file=cases.jsonl,line=2,title=math-1" in ran.out
    assert server.seen[-1].headers["Authorization"] == f"Bearer {API_KEY}"


def test_tampering_with_the_policy_and_history_is_named_and_ignored(hosted, gated, bench, github):
    bench.write("system.md", HARMFUL)
    bench.setup(None, PROMPT, threshold=0.9, quarantine=["math-*"], history="elsewhere")
    shutil.rmtree(bench.folder / "history")
    assert bench.gate("record").code == 0
    assert hosted.run(hosted.pull_request(2)).code == 1
    [comment] = github.comments_on(2)
    assert "edits `threshold`, `quarantine`, `history`" in comment["body"]
    assert "history differs" in comment["body"]


def test_an_accepted_drop_counts_for_that_very_prompt_only(hosted, gated, bench, github):
    bench.write("system.md", HARMFUL)
    assert bench.gate("record", "--accept", "shorter answers matter more").code == 0
    assert hosted.run(hosted.pull_request(2)).code == 0
    [comment] = github.comments_on(2)
    assert "(`math` 100% → 80%). Its reason: `shorter answers matter more`" in comment["body"]
    bench.write("system.md", "Be helpful. math-1 math-2 Really.")
    assert hosted.run(hosted.pull_request(2)).code == 1
    assert "was for another prompt or model" in comment["body"]


def test_an_accepted_drop_is_honoured_although_main_has_recorded_since(hosted, gated, bench):
    bench.write("system.md", HARMFUL)
    bench.gate("record", "--accept", "shorter answers matter more")
    assert hosted.run(hosted.on_main("push")).result["recorded"]
    ran = hosted.run(hosted.push_to_main())
    assert (ran.verdict, ran.category("math")["baseline_pass_rate"], len(hosted.records())) == (
        "pass",
        0.8,
        4,
    )


def test_two_records_that_race_both_land(hosted, gated, bench, server, github):
    slow, quick = hosted.on_main("push"), hosted.on_main("push")

    def overtake(seen):
        if seen.method == "PATCH":
            github.intercept = lambda seen: None
            assert (
                bench.start("action", env=quick.env | {"OPENAI_BASE_URL": server.url}).wait() == 0
            )

    github.intercept = overtake
    assert hosted.run(slow).result["recorded"]
    assert len({record["id"] for record in hosted.records()}) == len(hosted.records()) == 3


def test_a_fork_with_no_key_and_a_read_only_token_is_skipped(hosted, gated, bench, server, github):
    bench.write("system.md", HARMFUL)
    ran = hosted.run(
        hosted.pull_request(3, origin="other/shop", api_key="", github_token=READ_ONLY_TOKEN)
    )
    assert (ran.code, ran.verdict, server.seen, github.comments_on(3)) == (3, "skipped", [], [])
    assert "Skipped" in ran.job.summary


@pytest.fixture
def weeks_later(gated, monkeypatch):
    """Runs the schedule so many weeks after the first record."""
    started = time.time() + 1

    def run_schedule(weeks):
        monkeypatch.setattr(time, "time", lambda: started + weeks * 7 * DAY_S)
        return gated.run(gated.on_main("schedule"))

    return run_schedule


def test_the_schedule_finds_drift_once_it_is_due_and_keeps_one_issue(
    hosted, weeks_later, server, github
):
    assert weeks_later(0).verdict == "pass"
    server.answer = obeying(drifted=["math-5"])
    assert [weeks_later(n).verdict for n in (1, 2, 3, 4)] == ["skipped", "regression"] * 2
    assert [issue["state"] for issue in github.issues] == ["open"]
    assert [record.get("verdict") for record in hosted.records()[-2:]] == ["regression"] * 2


def test_drift_blocks_the_deploy_and_no_pull_request_until_it_ends(
    hosted, weeks_later, bench, server, github
):
    server.answer = obeying(drifted=["math-1", "math-5"])
    weeks_later(2)
    assert hosted.run(hosted.on_main("workflow_dispatch", **DEPLOY)).code == 1
    hosted.start_branch()
    bench.write("system.md", "Be kind.")
    assert hosted.run(hosted.pull_request(4)).verdict == "suspect"
    assert "the model drifted, and this change is not the cause" in github.comments_on(4)[0]["body"]
    server.answer = obeying()
    assert weeks_later(6).verdict == "pass"
    assert [issue["state"] for issue in github.issues] == ["closed"]


def test_a_protected_main_is_named_without_retrying(hosted, gated, github):
    github.protected.add("main")
    github.seen.clear()
    ran = hosted.run(hosted.on_main("push"))
    assert (ran.code, ran.verdict, ran.result["recorded"]) == (2, "pass", False)
    assert re.search(r"::warning.*history was not saved.*pull request", ran.out)
    assert re.search(r"::error.*history was not saved.*`history-branch`", ran.out)
    assert sum(seen.method == "PATCH" for seen in github.seen) == 1


def test_a_data_only_branch_takes_over_from_a_protected_main(
    hosted, gated, bench, github, monkeypatch
):
    github.protected.add("main")
    started = time.time()
    for week in (7, 8):
        monkeypatch.setattr(time, "time", lambda week=week: started + week * 7 * DAY_S)
        assert hosted.run(hosted.on_main("push", history_branch="data/gate")).result["recorded"]
    assert git(github.bare, "ls-tree", "-r", "--name-only", "data/gate") == "history.json"
    assert git(github.bare, "rev-list", "--count", "data/gate") == "2"
    hosted.start_branch()
    ran = hosted.run(hosted.pull_request(5, history_branch="data/gate"))
    assert ran.result["baseline"]["timestamp"] == pytest.approx(time.time(), abs=1)
    assert (
        bench.gate(*ran.result["reproduce"].split()[1:]).result["baseline"]
        == ran.result["baseline"]
    )
    assert not any(seen.body.get("force") for seen in github.seen if seen.method == "PATCH")


def test_the_fake_does_validate_requests(github):
    public_data("github-api.json")
    url = f"{github.url}/repos/{REPOSITORY}/issues/1/comments"
    requests.post(url, json={"text": "no body"}, headers={"Authorization": f"Bearer {TOKEN}"})
    assert len(github.invalid) == 1
    github.invalid.clear()


def test_drift_does_not_block_but_a_real_fault_on_that_day_does(hosted, bench, server):
    add_gate(bench, server)
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    server.answer = obeying(drifted=["math-5", "math-6"])
    ran = hosted.run(hosted.pull_request(1))
    assert (ran.code, ran.verdict, ran.category("math")["drifted"]) == (0, "suspect", True)
    bench.write("system.md", "math-1")
    assert hosted.run(hosted.pull_request(1)).code == 1


def test_a_model_swapped_by_an_input_is_not_excused_as_drift(gated, server):
    server.answer = lambda seen: "ok" if seen.body["model"] == "m" else "wrong"
    ran = gated.run(gated.pull_request(1, model="cheap"))
    assert (ran.code, ran.category("math")["drifted"]) == (1, False)


def test_a_merge_queue_is_held_to_its_base(gated, bench):
    bench.write("system.md", "math-1")
    bench.setup(None, PROMPT, threshold=1)
    gated.pull_request(1)
    group = {
        "merge_group": {
            "base_sha": gated.git("rev-parse", "origin/main"),
            "base_ref": "refs/heads/main",
        }
    }
    assert gated.run(gated.job("merge_group", "refs/pull/1/merge", group, {})).code == 1


@pytest.mark.parametrize("depth", [[], ["--depth=1"]])
def test_base_works_locally_in_full_and_shallow_clones(gated, bench, github, monkeypatch, depth):
    bench.write("system.md", "math-1")
    bench.setup(None, PROMPT, threshold=1)
    shutil.rmtree(bench.folder / "history")
    bench.commit()
    gated.git("push", "origin", "work")
    git(bench.folder.parent, "clone", *depth, "--branch=work", f"file://{github.bare}", "clone")
    monkeypatch.chdir(clone := bench.folder.parent / "clone")
    before = {file: file.read_bytes() for file in (clone / ".git").rglob("*") if file.is_file()}
    ran = bench.gate("check", "--base", "origin/main")
    assert (ran.code, ran.case("math-1")["base_reply"]) == (1, "ok")
    assert "git knows no `nothing`" in bench.refusal("check", "--base", "nothing")
    assert before == {
        file: file.read_bytes() for file in (clone / ".git").rglob("*") if file.is_file()
    }


def test_our_comment_is_found_on_any_page_and_nobody_elses_is_touched(gated, github):
    gated.run(gated.pull_request(1))
    ours = github.comments.pop()["body"]
    for number in range(1, 121):
        body, user = {3: (ours, PERSON), 115: (ours + "stale", BOT)}.get(number, ("chat", PERSON))
        github.add_comment({"body": body}, 1, user)
    github.comments[5]["user"] = None
    gated.run(gated.pull_request(1))
    assert (len(github.comments), github.comments[2]["body"]) == (120, ours)
    assert not github.comments[114]["body"].endswith("stale")


def test_each_config_has_one_comment_with_a_personal_token_too(gated, bench, github):
    shutil.copy(bench.folder / "gate.yml", bench.folder / "other.yml")
    for config in ("gate.yml", "other.yml", "./gate.yml", "other.yml"):
        gated.run(gated.pull_request(1, config=config, github_token=PERSONAL_TOKEN))
    assert len(github.comments) == 2


def test_comment_modes(gated, bench, github):
    assert (gated.run(gated.pull_request(1, comment="on-change")).code, github.comments) == (0, [])
    bench.write("system.md", "math-1")
    assert (gated.run(gated.pull_request(1, comment="never")).code, github.comments) == (1, [])
    gated.run(gated.pull_request(1, comment="on-change"))
    assert "Regression" in github.comments[0]["body"]
    bench.write("system.md", "Be kind.")
    gated.run(gated.pull_request(1, comment="on-change"))
    assert "No regression" in github.comments[0]["body"]
    bench.write("cases.jsonl", "{broken")
    assert gated.run(gated.pull_request(1, comment="on-change")).code == 2
    assert "could not run" in github.comments[0]["body"]


@pytest.mark.parametrize(("prompt", "code"), [("fine", 0), ("math-1", 1)])
def test_a_comment_that_cannot_be_posted_never_changes_the_exit_code(gated, bench, prompt, code):
    bench.write("system.md", prompt)
    ran = gated.run(gated.pull_request(1, origin="other/shop", github_token=READ_ONLY_TOKEN))
    assert ran.code == code
    assert ran.job.summary.startswith("\n".join(ran.report.split("\n")[:6]))
    assert "::warning title=gate::The comment was not posted" in ran.out


def test_a_post_that_may_have_landed_is_not_repeated(gated, github):
    github.intercept = lambda seen: refused(502, "Bad Gateway") if seen.method == "POST" else None
    github.seen.clear()
    assert gated.run(gated.pull_request(1)).code == 0
    assert sum(seen.method == "POST" for seen in github.seen) == 1


@pytest.mark.parametrize(
    ("limit", "wait_s"),
    [
        (refused(403, "You have exceeded a secondary rate limit", retry_after=7), 7),
        (refused(429, "You have exceeded a secondary rate limit"), 60),
        (refused(403, "API rate limit exceeded", x_ratelimit_remaining=0, x_ratelimit_reset=1), 1),
    ],
)
def test_both_kinds_of_rate_limit_are_waited_out(gated, github, monkeypatch, limit, wait_s):
    job, waits, limits = gated.pull_request(1), [], [limit]
    monkeypatch.setattr("gate.github.api.sleep", waits.append)
    github.intercept = lambda seen: limits.pop() if limits and seen.method == "POST" else None
    gated.run(job)
    assert (waits, len(github.comments)) == ([wait_s], 1)


@pytest.mark.parametrize("answer", [refused(500, "down"), refused(404, "Not Found"), Raw(0)])
def test_a_baseline_that_cannot_be_read_is_never_a_first_run(
    gated, github, server, monkeypatch, answer
):
    monkeypatch.setattr("gate.github.api.sleep", lambda _: None)
    github.intercept = lambda seen: answer if "/git/" in seen.path else None
    for job in (gated.pull_request(1), gated.on_main("push", history_branch="data")):
        ran = gated.run(job)
        assert (ran.code, server.seen) == (2, [])
        assert "the baseline: cannot be read" in ran.out


def test_a_single_file_history_survives_a_race_and_a_lost_answer(
    hosted, bench, server, github, monkeypatch
):
    monkeypatch.setattr("gate.github.api.sleep", lambda _: None)
    bench.setup(numbered(2), history="benchmark_history.json")
    first, second = hosted.push_to_main(), hosted.on_main("push")
    hosted.run(first)

    def land_but_fail(seen):
        if seen.method == "PATCH":
            github.intercept = lambda seen: None
            github.respond(seen)
            return refused(409, "Conflict")
        return None

    github.intercept = land_but_fail
    hosted.run(second)
    assert len(json.loads(git(github.bare, "show", "main:benchmark_history.json"))) == 2


HOSTILE = (
    "use @property, see #1 <img src=x> | `` \n```\n</details>\n::error::planted\n x "
    "##[error]planted\x1b[2J\r::set-output "
)


def test_foreign_text_stays_text_in_the_comment_and_the_log(hosted, bench, server, github):
    name = "@team|`x` <b>##[error]planted\\|"
    bench.setup(
        [case | {"id": f"::{name}{n}"} for n, case in enumerate(numbered(3, name))],
        drift_blocks=True,
    )
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    server.script(f"{HOSTILE} {API_KEY} {TOKEN}")
    ran = hosted.run(hosted.pull_request(1))
    body = github.comments[0]["body"]
    for text, folds, cells in ((body, 1, 5), (ran.job.summary, 2, 5 + 6)):
        html = cmarkgfm.github_flavored_markdown_to_html(
            text, options=cmarkgfm.Options.CMARK_OPT_UNSAFE
        )
        outside_code = re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)
        assert not re.search(r"@|#1\b|<img|<b>", outside_code)
        assert outside_code.count("<details>") == outside_code.count("</details>") == folds
        assert outside_code.count("<td") == cells
    log = ran.out + ran.err
    assert ran.code == 1
    assert not re.search(r"##\[|\x1b|\r|^\s*::(error::|set-output)", log, re.MULTILINE)
    assert API_KEY not in body + log
    assert TOKEN not in body + log


def test_an_agent_prints_while_commands_are_paused_and_sees_no_github_token(hosted, bench):
    bench.write(
        "agent.py",
        (
            "import os\ndef run(text):\n    print('::error::printed')\n    return ' "
            "'.join(['ok', *os.environ])"
        ),
    )
    bench.setup(numbered(1), {"type": "python", "entry": "agent.py:run"})
    ran = hosted.run(hosted.pull_request(1))
    token = re.match(r"::stop-commands::(\w{32})\n", ran.out)[1]
    assert ": :error::printed" in ran.err
    assert ran.out.index(f"\n::{token}::\n") < ran.out.index("::warning")
    names = ran.trials[0]["rounds"][0]["reply"]["text"].split()
    assert ("OPENAI_API_KEY" in names, "INPUT_GITHUB-TOKEN" in names) == (True, False)


def test_a_huge_report_fits_in_a_comment(hosted, bench, server, github):
    bench.setup(
        [case | {"input": "问" * 1000} for n in range(50) for case in numbered(10, f"类{n}" * 15)],
        confirm=False,
    )
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    server.script("错" * 1000)
    summary = hosted.run(hosted.pull_request(1)).job.summary
    body = github.comments[0]["body"]
    assert len(body.splitlines()) < 100
    assert len(summary.encode()) < 2**20
    assert len(body.encode()) < 65_536
    assert body.startswith("<!-- gate:")
    assert "Regression" in body
    assert "| Category" in body
    assert body.count("```") % 2 == 0
    assert "**500 cases newly failing**" in body
    assert summary.count("```text") + int(re.search(r"(\d+) more left out", summary)[1]) == 500


def test_a_forks_files_never_run_under_pull_request_target(gated, bench, server):
    bench.write("planted.py", "open('ran', 'w')")
    bench.setup([{"input": "q", "checks": [{"type": "planted:Check"}]}])
    ran = gated.run(
        gated.pull_request(1, "pull_request_target", origin="other/shop", requirements="planted.py")
    )
    assert (ran.verdict, server.seen, (ran.job.workspace / "ran").exists()) == (
        "skipped",
        [],
        False,
    )
    assert gated.run(gated.pull_request(1, "pull_request_target")).code == 2


def test_only_forks_and_dependabot_are_excused_for_a_missing_key(gated, bench, server):
    server.script(Raw(401, "no key"))
    assert (
        gated.run(gated.pull_request(1, author="dependabot[bot]", api_key="")).verdict == "skipped"
    )
    assert (
        gated.run(gated.pull_request(1, origin="other/shop", api_key="", fail_on="skipped")).code
        == 1
    )
    assert gated.run(gated.pull_request(1, api_key="")).code == 2
    for source in (
        "import os\nrun = os.environ['OPENAI_API_KEY']",
        "import os\nrun = lambda _: os.environ['OPENAI_API_KEY']",
    ):
        bench.write("agent.py", source)
        bench.setup(None, {"type": "python", "entry": "agent.py:run"}, concurrency=1)
        assert (
            gated.run(gated.pull_request(1, origin="other/shop", api_key="")).verdict == "skipped"
        )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mode", "chekc"),
        ("mode", "record"),
        ("comment", "yes"),
        ("threshold", "5"),
        ("config", "none.yml"),
        ("shard", "4/3"),
        ("fail-on", "all"),
        ("merge", "none"),
        ("requirements", "none.txt"),
    ],
)
def test_a_wrong_input_exits_2_and_is_named(gated, server, name, value):
    ran = gated.run(gated.pull_request(1, **{name: value}))
    assert (ran.code, server.seen) == (2, [])
    assert f"::error title=gate::input `{name}`" in ran.out


def test_shards_are_merged_and_recorded_by_the_action(hosted, bench, server):
    add_gate(bench, server)
    merge = hosted.push_to_main(merge="shards")
    for n in (1, 2, 3):
        ran = hosted.run(hosted.on_main("push", shard=f"{n}/3", out="part"))
        shutil.copytree(ran.job.workspace / "part", merge.workspace / "shards" / str(n))
    assert (hosted.records(), len(server.seen)) == ([], 60)
    assert hosted.run(merge).result["recorded"]
    assert (len(hosted.records()), len(server.seen)) == (1, 60)


def test_action_yml_declares_exactly_what_the_code_reads(gated):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    assert {name.replace("-", "_") for name in action["inputs"]} == set(Inputs.__struct_fields__)
    assert action["outputs"].keys() == gated.run(gated.pull_request(1)).job.outputs.keys()


def test_a_job_that_is_halted_before_every_case_has_a_trial_still_reports(hosted, bench, github):
    bench.setup(numbered(4), budget={"calls": 2})
    ran = hosted.run(job := hosted.pull_request(1))
    assert (ran.code, job.outputs["verdict"], len(github.comments)) == (3, "inconclusive", 1)
    assert (job.workspace / ".gate/last/report.html").exists()
