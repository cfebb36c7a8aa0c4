"""What a run costs, and that it says so first."""

import re

import pytest
from genai_prices import Usage, calc_price

from gate.model.replies import Reply
from gate.targets.replies import with_usage
from harness.model_server import Raw
from harness.workbench import numbered

CACHING_AGENT = """
from anthropic.types import Message

def answer(question):
    usage = {"input_tokens": 100, "output_tokens": 50, "cache_read_input_tokens": 9000}
    return Message(
        id="m", type="message", role="assistant", model="claude-sonnet-4-5", usage=usage,
        content=[{"type": "text", "text": "ok"}], stop_reason="end_turn",
    )
"""


def published(model, **tokens):
    return pytest.approx(float(calc_price(Usage(**tokens), model).total_price), abs=1e-6)


def answer_with_usage(server, read=1000, written=500):
    usage = {"prompt_tokens": read, "completion_tokens": written}
    choice = {"message": {"role": "assistant", "content": "ok"}, "finish_reason": "stop"}
    server.script(Raw(200, {"choices": [choice], "usage": usage}))


def test_a_known_model_needs_no_price(bench, server):
    answer_with_usage(server)
    bench.setup(numbered(2), {"model": "gpt-4o"})
    ran = bench.gate("run")
    assert ran.result["cost_usd"] == published("gpt-4o", input_tokens=2000, output_tokens=1000)


def test_the_users_price_wins(bench, server):
    answer_with_usage(server)
    bench.setup(numbered(2), {"model": "gpt-4o", "price": {"input": 100, "output": 0}})
    assert bench.gate("run").result["cost_usd"] == pytest.approx(0.2)


@pytest.mark.parametrize("model", ["m", "llama-3.3-70b", "qwen3:8b"])
def test_a_model_that_anyone_may_serve_has_no_known_cost(bench, server, model):
    answer_with_usage(server)
    bench.setup(numbered(1), {"model": model})
    ran = bench.gate("run")
    assert (ran.result.get("cost_usd"), "at an unknown cost" in ran.err) == (None, True)


def test_an_agents_cached_tokens_are_counted_and_priced(bench):
    bench.write("agent.py", CACHING_AGENT)
    bench.setup(numbered(1), {"type": "python", "entry": "agent.py:answer"})
    tokens = {"input_tokens": 9100, "cache_read_tokens": 9000, "output_tokens": 50}
    assert bench.gate("run").result["cost_usd"] == published("claude-sonnet-4-5", **tokens)


@pytest.mark.parametrize(
    "usage",
    [
        {
            "prompt_tokens": 100,
            "completion_tokens": 50,
            "prompt_tokens_details": {"cached_tokens": 80},
            "completion_tokens_details": {"reasoning_tokens": 30},
        },
        {
            "input_tokens": 20,
            "cache_read_input_tokens": 80,
            "output_tokens": 50,
            "output_tokens_details": {"thinking_tokens": 30},
        },
        {
            "promptTokenCount": 100,
            "cachedContentTokenCount": 80,
            "candidatesTokenCount": 20,
            "thoughtsTokenCount": 30,
        },
        {"inputTokens": 100, "outputTokens": 50, "cachedInputTokens": 80, "reasoningTokens": 30},
        {
            "prompt_tokens": 100,
            "prompt_cache_hit_tokens": 80,
            "completion_tokens": 20,
            "total_tokens": 150,
        },
    ],
)
def test_each_spelling_gives_the_same_counts(usage):
    reply = with_usage(Reply(), usage)
    assert (reply.input_tokens, reply.cached_tokens) == (100, 80)
    assert (reply.output_tokens, reply.reasoning_tokens) == (50, 30)


@pytest.mark.parametrize("flags", [["--base", "main"], ["--set", "target.model=gpt-4o"]])
def test_a_new_model_is_not_priced_as_the_old(bench, server, flags):
    answer_with_usage(server)
    price = {"price": {"input": 1000, "output": 1000}}
    bench.setup(numbered(2), price)
    bench.gate("record")
    bench.commit()
    if "--base" in flags:
        bench.setup(None, price | {"model": "gpt-4o"})
    ran = bench.gate("check", *flags)
    assert ran.result["cost_usd"] == published("gpt-4o", input_tokens=2000, output_tokens=1000)
    assert "`target.price` was written for `m`" in ran.report


def test_the_calls_and_the_cost_are_stated_before_the_first_trial(bench, server):
    def answer(seen):
        verdict = '{"pass": false}' if "France" in seen.question else '{"pass": true}'
        return verdict if seen.body["model"] == "gpt-4o-mini" else "ok"

    server.answer = answer
    cases = [case | {"match": "judge", "expected": "Is polite."} for case in numbered(20)]
    bench.setup(cases, {"model": "gpt-4o"}, judge={"type": "openai", "model": "gpt-4o-mini"})
    first = bench.gate("record").err.splitlines()[0]
    assert re.match(
        r"Expecting about 200 calls, 100 of them to the judge, for about \$0\.\d", first
    )
