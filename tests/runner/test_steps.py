"""What a model says and does on the way to its reply."""

import msgspec

from gate.model.trials import Trial
from gate.reports.transcript import transcript
from tests.model_server import completion
from tests.workbench import numbered

TOOLS = {"tools": [{"name": "look", "result": "found"}]}


def step(text, *ids, **message):
    calls = [{"id": i, "function": {"name": "look", "arguments": f'{{"id":"{i}"}}'}} for i in ids]
    return completion(text, "tool_calls", tool_calls=calls, **message)


def lines(trial):
    return transcript(msgspec.convert(trial, Trial))[1:]


def test_every_step_is_kept_in_order(bench, server):
    bench.setup(numbered(1), TOOLS)
    server.script(
        step("Have a coupon.", "a", "b", reasoning="First look."),
        step(None, "c"),
        completion("ok", reasoning="Now answer."),
    )
    assert lines(bench.gate("run").trials[0]) == [
        ("thinking", "First look."),
        ("says", "Have a coupon."),
        *(("tool call", f'look({{"id":"{i}"}})\n→ found') for i in "abc"),
        ("thinking", "Now answer."),
        ("reply", "ok"),
    ]
