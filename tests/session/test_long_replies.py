"""A run keeps only the start of a long reply in memory, and all of it on disk."""

import json
from pathlib import Path

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from gate.model.messages import ToolCall
from gate.model.replies import Passage, Reply, Step
from gate.model.trials import KEPT_CHARS, CheckResult, Round, Trial, abridged, shortened
from gate.pipeline.run import run_locally
from gate.project.project import load_project
from gate.project.setup import RunOptions
from gate.reports.failures import graded_part
from gate.session.pool import Silent
from harness.workbench import numbered

FILLER = "Well, well. " * 3000


def test_the_checks_the_log_and_the_page_get_what_memory_does_not_keep(bench, server):
    server.script(FILLER + "ok at last")
    bench.setup(numbered(2))
    for resume in (False, True):
        options = RunOptions("run", Path(".gate/last"), resume=resume)
        finished = run_locally(options, load_project(Path("gate.yml"), {}), Silent())
        assert finished.result.pass_rate == 1
        assert len(msgspec.json.encode(finished.trials)) < 2 * (KEPT_CHARS + 1000)
    assert bench.read().trials[0]["rounds"][0]["reply"]["text"] == FILLER + "ok at last"
    bench.gate("report")
    assert "ok at last" in (bench.folder / ".gate/last/report.html").read_text()


def test_the_comment_shows_the_place_where_a_long_reply_failed(bench, server):
    server.script(f"{FILLER}Have a coupon. {FILLER}")
    bench.setup([{"input": "Hello", "match": "not-contains", "expected": "coupon"}])
    assert "Have a coupon." in bench.gate("run").report


def test_every_text_of_a_trial_is_cut():
    call = ToolCall("look", {"for": FILLER}, result=FILLER)
    reply = Reply(
        FILLER, (call,), FILLER, context=(Passage(FILLER),), earlier=(Step(FILLER, FILLER),)
    )
    check = CheckResult("pass", FILLER, feedback=FILLER, files={"a.py": FILLER})
    trial = Trial("a", 0, "", "pass", rounds=(Round([], reply, (check,), unfinished=reply),))
    assert FILLER[: KEPT_CHARS + 1] not in json.dumps(msgspec.to_builtins(abridged(trial)))


@given(st.integers(200, 6000), st.integers(1, 6000))
def test_the_graded_part_is_the_same_after_abridging(size, at):
    text = "".join(f"{number} " for number in range(2000))[:size]
    whole = Round([], Reply(text), (CheckResult("fail", at=min(at, size - 1)),))
    [kept] = abridged(Trial("a", 0, "", "fail", rounds=(whole,))).rounds
    assert graded_part(kept) == graded_part(whole)
    assert len(kept.reply.text) <= KEPT_CHARS


def test_passages_that_differ_only_at_their_end_stay_different():
    assert shortened(FILLER + "a") != shortened(FILLER + "b")
    assert shortened(shortened(FILLER)) == shortened(FILLER)
