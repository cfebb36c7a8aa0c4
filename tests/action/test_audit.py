"""The comment's sentence on what a pull request adds to the prompt."""

import pytest

from harness.model_server import error
from tests.audit.test_audit import CASES, PROMPT, parrot

EDITED = PROMPT.replace("The depot", "Our depot") + "Be warm. Ask `@team` first.\n"


@pytest.fixture
def shop(hosted, bench, server):
    server.answer = parrot
    bench.write("system.md", PROMPT)
    bench.setup(CASES, {"system_prompt": "system.md", "retries": 0})
    hosted.run(hosted.push_to_main(audit="true"))
    hosted.start_branch()
    bench.write("system.md", EDITED)
    server.seen.clear()
    return hosted


def test_the_comment_names_the_new_sentences_that_no_case_guards(shop, github, server):
    job = shop.pull_request(1, audit="true", comment="on-change")
    assert (shop.run(job).code, job.outputs["verdict"]) == (0, "pass")
    said = (
        "**2 of the 3 new sentences are guarded by no case.**\n\n"
        "- `system.md:5`: `Be warm.`\n"
        "- `system.md:5`: `` Ask `@team` first. ``\n"
    )
    assert said in github.comments[0]["body"]
    assert said in job.summary
    assert "What the suite guards" in (job.workspace / ".gate/last/report.html").read_text()
    # The check's own trial of a case is the audit's first.
    assert sum(seen.question == "What is in stock?" for seen in server.seen) == 1


def test_it_costs_nothing_unless_it_is_asked_for(shop, github, server):
    assert (shop.run(shop.pull_request(1)).code, len(server.seen)) == (0, len(CASES))
    assert "guarded" not in github.comments[0]["body"]


def test_it_shares_the_checks_budget_and_never_blocks(shop, bench, github, server):
    bench.setup(target={"system_prompt": "system.md"}, budget={"calls": 10})
    assert (shop.run(shop.pull_request(1, audit="true")).code, len(server.seen)) == (0, 10)
    said = "**3 of the 3 new sentences could not be tested.** The cause: the budget of 10 calls"
    assert said in github.comments[0]["body"]


@pytest.mark.parametrize("status", [401, 500])
def test_a_provider_that_fails_after_the_check_leaves_the_verdict(shop, github, server, status):
    server.answer = lambda seen: error(status) if len(server.seen) > len(CASES) else parrot(seen)
    assert shop.run(shop.pull_request(1, audit="true")).code == 0
    assert "The cause:" in github.comments[0]["body"]
    assert "guarded" not in github.comments[0]["body"]
