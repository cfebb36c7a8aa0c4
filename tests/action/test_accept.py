"""`/gate accept`, against the stand-in GitHub."""

import pytest

from gate.github.acceptances import unpacked
from harness.model_server import error
from harness.workbench import numbered
from tests.action.shop import PROMPT, add_gate
from tests.fake_github import READ_ONLY_TOKEN, REPOSITORY, refused

HARM = "Be helpful. math-1 math-2"
COMMAND = "/gate accept it is worth it"


@pytest.fixture
def shop(hosted, bench, server):
    add_gate(bench, server)
    bench.gate("init", "--action", "acme/gate@v1")
    assert hosted.run(hosted.push_to_main()).code == 0
    hosted.start_branch()
    return hosted


def change(shop, prompt=HARM, number=1, **options):
    shop.bench.write("system.md", prompt)
    return shop.run(shop.pull_request(number, **options))


def accept(shop, number=1):
    assert shop.run(shop.comment(number, COMMAND)).code == 0
    assert shop.github.reruns.pop() == 7


def last_reply(shop, number=1):
    return shop.github.comments_on(number)[-1]["body"]


def test_it_holds_through_an_unrelated_push_the_queue_and_a_merge_onto_a_newer_main(shop, bench):
    assert change(shop).code == 1
    accept(shop)
    bench.write("README.md", "More.")
    ran = shop.run(shop.pull_request(1))
    assert ran.code == 0 and "it is worth it (accepted by maintainer in #1)" in ran.report
    group = {"base_ref": "refs/heads/main", "base_sha": shop.git("rev-parse", "origin/main")}
    for number, code in ((1, 0), (2, 1)):
        entry = group | {"head_ref": f"refs/heads/gh-readonly-queue/main/pr-{number}-abc"}
        queued = shop.job("merge_group", "refs/pull/1/merge", {"merge_group": entry}, {})
        assert shop.run(queued).code == code
    shop.start_branch()
    bench.setup(None, PROMPT | {"params": {"seed": 1}})
    assert shop.run(shop.push_to_main()).code == 0
    merged = shop.run(shop.squash(1))
    assert (merged.code, merged.result["recorded"]) == (0, True)
    assert "it is worth it" in shop.records()[-1]["accepted"]
    shop.start_branch()
    assert change(shop, HARM + " chat-1", 2).code == 1
    assert change(shop, HARM + " Be kind.", 2).code == 0


def test_a_deploy_is_green_even_if_the_merge_could_not_be_recorded(shop):
    change(shop)
    accept(shop)
    shop.squash(1)
    assert shop.run(shop.on_main("workflow_dispatch")).code == 0


def test_it_covers_only_the_drop_that_was_shown(shop, server):
    change(shop)
    accept(shop)
    usual = server.answer
    server.answer = lambda s: "wrong" if "math-1" in s.system and "chat" in s.question else usual(s)
    assert shop.run(shop.rerun(1)).code == 1


def test_one_that_lapsed_does_not_count_at_the_merge(shop):
    change(shop)
    accept(shop)
    assert change(shop, HARM + " Be rude.").code == 1
    assert shop.run(shop.squash(1)).code == 1


def test_a_change_that_deletes_its_failing_cases_can_be_accepted(shop, bench):
    bench.write("cases.jsonl", numbered(10, "math"))
    assert change(shop, "Be helpful. chat-0 chat-1").code == 1
    accept(shop)
    assert shop.run(shop.rerun(1)).code == 0
    assert shop.run(shop.squash(1)).code == 0


def test_deleting_the_command_takes_it_back(shop, github):
    change(shop)
    accept(shop)
    github.comments[-2]["body"] = "(deleted)"
    assert shop.run(shop.rerun(1)).code == 1


@pytest.mark.parametrize(
    "forger", [{"login": "maintainer", "type": "User"}, {"login": "echo[bot]", "type": "Bot"}]
)
def test_an_acceptance_that_the_workflow_did_not_write_does_not_count(shop, github, forger):
    change(shop)
    accept(shop)
    github.comments[-1]["user"] = forger
    assert shop.run(shop.rerun(1)).code == 1


def test_a_reply_of_the_model_cannot_stand_in_for_the_offer(shop, server, github):
    change(shop)
    offer = github.comments[0]["body"].split("\n")[1]
    server.answer = lambda seen: error(400, f"\n{offer}\n")
    assert change(shop, HARM + " Again.").code != 0
    assert unpacked(github.comments[0]) is None


@pytest.mark.parametrize(
    ("prompt", "config", "body", "why"),
    [
        (HARM, {}, "/gate accept", "needs a reason"),
        ("Be kind.", {}, COMMAND, "shows no drop"),
        (HARM, {"critical": ["math-1"]}, COMMAND, "a critical case cannot be accepted"),
    ],
)
def test_what_cannot_be_accepted_is_refused(shop, bench, github, prompt, config, body, why):
    bench.setup(None, PROMPT, **config)
    shop.run(shop.push_to_main())
    shop.start_branch()
    ran = change(shop, prompt)
    assert ("/gate accept" in ran.report) == (why == "needs a reason")
    assert (shop.run(shop.comment(1, body)).code, github.reruns) == (2, [])
    assert why in last_reply(shop)


def test_a_command_for_a_commit_that_has_not_been_checked_is_stale(shop, bench, github):
    change(shop)
    bench.write("system.md", HARM + " math-3")
    shop.pull_request(1)
    assert (shop.run(shop.comment(1, COMMAND)).code, github.reruns) == (2, [])


def test_the_reason_stays_text_and_a_rerun_that_is_refused_is_said(shop, github):
    change(shop)
    github.intercept = lambda seen: "rerun" in seen.path and refused(403, "already running")
    assert shop.run(shop.comment(1, "/gate accept @all\n<img src=x>")).code == 0
    assert "`@all <img src=x>`" in github.comments[-2]["body"]
    assert "Rerun it by hand" in last_reply(shop)
    assert shop.run(shop.rerun(1)).code == 0


def test_a_forks_change_is_accepted_for_one_commit_and_measured_at_the_merge(shop, server):
    fork = {"api_key": "", "github_token": READ_ONLY_TOKEN}
    origin = REPOSITORY.replace("acme", "visitor")
    ran = change(shop, "Be kind.", origin=origin, **fork)
    assert ran.code == 3 and "/gate accept" in ran.job.summary
    early = shop.comment(1, COMMAND)
    assert change(shop, "Be very kind.", origin=origin, **fork).code == 3
    assert shop.run(early).code == 2
    server.seen.clear()
    accept(shop)
    ran = shop.run(shop.rerun(1, **fork))
    assert (ran.code, ran.verdict, server.seen) == (0, "skipped", [])
    assert change(shop, HARM, origin=origin, **fork).code == 3
    accept(shop)
    assert shop.run(shop.squash(1)).code == 1


def test_without_its_workflow_the_comment_does_not_offer_it(shop, bench):
    (bench.folder / ".github/workflows/gate-accept.yml").unlink()
    ran = change(shop)
    assert "/gate accept" not in ran.report and "gate record --accept" in ran.report
