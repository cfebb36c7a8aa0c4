from harness.model_server import error
from harness.workbench import failing, numbered
from tests.hosted import API_KEY


def test_it_tells_what_was_loaded_chosen_and_rerun(bench, server):
    bench.setup(numbered(10))
    bench.gate("record")
    server.answer = failing("general-1")
    [run] = bench.records()
    log = bench.gate("check", "--verbose").err
    assert "debug: Loaded gate.yml: 10 cases, for the target m" in log
    assert f"debug: The baseline is run {run['id']}" in log
    assert "because it is the last in line that was no regression" in log
    assert "debug: Rerunning 1 case of `general`, up to 2 trials" in log
    assert "debug:" not in bench.gate("check").err


def test_githubs_debug_logging_turns_it_on_and_it_shows_no_secret(hosted, bench, server):
    bench.setup(numbered(1), {"model": API_KEY})
    server.script(error(503, f"{API_KEY} is busy\n::error::planted"), "ok")
    job = hosted.pull_request(1)
    job.env["RUNNER_DEBUG"] = "1"
    ran = hosted.run(job)
    assert "for the target [redacted]" in ran.err
    assert API_KEY not in ran.out + ran.err
