"""The history's files: damaged, written at once, and on a full disk."""

import json
import resource

import pytest

from gate.project.project import load_project
from harness.workbench import failing, numbered
from perf.worlds import write_history


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:50], "not a readable history"),
        (lambda text: "", "not a readable history"),
        (lambda text: text.replace("\n", "\n<<<<<<< HEAD\n", 1), "merge conflict"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "Upgrade gate"),
        (lambda text: text.replace('"pass_rate": 1.0', '"pass_rate": 100'), "share from 0 to 1"),
        (lambda text: text.replace('"general"', '"other"'), "do not fit"),
        (lambda text: text.replace('"suite": "', '"suite": "0'), "is missing"),
    ],
)
def test_a_damaged_history_is_an_error_never_a_first_run(bench, server, damage, words):
    bench.setup(numbered(2))
    bench.gate("record")
    [file] = bench.folder.glob("history/*.json")
    file.write_text(damage(file.read_text()))
    server.seen.clear()
    message = bench.refusal("check")
    assert words in message
    assert "history/" in message
    assert not server.seen


@pytest.mark.parametrize("history", ["history", "h.json"])
def test_a_stored_suite_that_was_altered_is_an_error(bench, history):
    bench.setup(numbered(2), history=history)
    bench.gate("record")
    [file] = [*bench.folder.glob("history/suites/*"), *bench.folder.glob("h.json")]
    file.write_text(file.read_text().replace('"general-1"', '"general-9"'))
    assert "its list of cases was changed" in bench.refusal("check")


@pytest.mark.parametrize(
    ("counts", "code"), [([6, 5, 0], 2), ([-1, 5, 0], 2), ([0, 5, -1], 2), ([5, 5, 0], 1)]
)
def test_counts_that_cannot_be_right_are_an_error(bench, server, counts, code):
    bench.setup(numbered(2))
    server.answer = failing("general-1")
    bench.gate("record")
    [file] = bench.folder.glob("history/*.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"cases": {"general-1": counts}}))
    ran = bench.gate("check")
    assert (ran.code, "has counts that cannot be right" in ran.err) == (code, code == 2)


def test_a_record_lists_only_cases_that_were_no_clean_pass(bench, server):
    bench.setup(numbered(3))
    server.answer = lambda seen: "no" if seen.question == "general-1" else "ok"
    bench.gate("record")
    bench.gate("record")
    assert sorted(record["cases"]["general-1"] for record in bench.records()) == [
        [0, 1, 0],
        [0, 5, 0],
    ]
    assert all(len(record["cases"]) == 1 for record in bench.records())
    assert len(list(bench.folder.glob("history/suites/*"))) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_history_that_windows_saved_again_still_reads(bench, encoding):
    bench.setup(numbered(2, "数学"), history="h.json")
    bench.gate("record")
    bench.write(
        "h.json", (bench.folder / "h.json").read_text().replace("\n", "\r\n").encode(encoding)
    )
    assert bench.gate("record").verdict == "pass"


@pytest.fixture
def replayed(bench):
    bench.write("replies.jsonl", [{"id": "general-0", "output": "ok"}])
    bench.setup(numbered(1), {"type": "replay", "path": "replies.jsonl"}, history="h.json")
    return bench


def test_records_at_the_same_time_are_all_kept(replayed):
    processes = [replayed.start("record", "--out", f"out-{n}") for n in range(5)]
    assert [process.wait() for process in processes] == [0] * 5
    assert len({entry["id"] for entry in json.loads((replayed.folder / "h.json").read_text())}) == 5


def test_a_full_disk_leaves_the_history_as_it_was(replayed):
    old = {"version": "x" * 50_000, "timestamp": 1, "results": {"general": {"pass_rate": 1}}}
    before = replayed.write("h.json", [old, old | {"version": "v"}]).read_bytes()
    process = replayed.start(
        "record", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    )
    assert process.wait() == 2
    assert (replayed.folder / "h.json").read_bytes() == before
    assert not list(replayed.folder.glob("*.part"))
    assert "history was not saved" in replayed.read().report


def test_resuming_a_run_that_was_recorded_does_not_record_it_again(bench, server):
    bench.setup(numbered(3))
    bench.gate("record")
    ran = bench.gate("record", "--resume")
    assert (ran.code, len(server.seen), len(bench.records())) == (0, 15, 1)


def test_creep_is_found_in_a_history_too_long_to_pool_whole(bench, server):
    bench.setup(numbered(300))
    project = load_project(bench.folder / "gate.yml", {})
    lost = [[f"general-{n}" for n in range(max(0, run - 20))] for run in range(40)]
    rates = [dict.fromkeys(project.suite, 1) | dict.fromkeys(ids, 0) for ids in lost]
    write_history(project, [(f"m/{run}", each) for run, each in enumerate(rates)])
    server.answer = failing(*lost[-1])
    assert "has slipped 6.3 points in small steps from its best, 100%" in bench.gate("check").report
