"""What the headers say of a limit, and the pace that follows from it or from refusals."""

import asyncio
import itertools
import threading

import pytest

from gate.model.errors import RateLimit
from gate.model.replies import Reply
from gate.session.pacing import MeasuredRate, StatedLimit, Throttle
from gate.targets.api_errors import rate_limits
from harness.model_server import error
from harness.workbench import numbered
from perf.pacing import Limit, run_against


def openai(unit, size, left, reset):
    names = (f"x-ratelimit-{name}-{unit}" for name in ("limit", "remaining", "reset"))
    return dict(zip(names, map(str, (size, left, reset)), strict=True))


def test_both_providers_headers_are_read():
    assert rate_limits(openai("requests", 5000, 4999, "12ms") | openai("tokens", 9, 0, "6m0s")) == (
        ("requests", 5000, 4999, 0.012),
        ("tokens", 9, 0, 360),
    )
    anthropic = {
        f"anthropic-ratelimit-tokens-{k}": v for k, v in (("limit", "80"), ("remaining", "60"))
    }
    assert rate_limits(anthropic) == (("tokens", 80, 60, 15),)


@pytest.mark.parametrize(
    "values",
    [
        (-1, -1, "1s"),
        ("", 5, "1s"),
        (9, 9, "1s"),
        (9, 10, "1s"),
        (9, 5, "soon"),
        ("9" * 5000, 5, "1s"),
    ],
)
def test_headers_that_say_nothing_sensible_are_ignored(values):
    assert rate_limits(openai("requests", *values)) == ()


def test_what_is_left_is_spent_at_once_and_the_rest_as_it_comes_back():
    limit = StatedLimit(RateLimit("requests", 100, 20, 8), call=7, sent_at=50, is_window=False)
    opens = [limit.opens_at(calls, 1) for calls in (7, 21, 22, 32)]
    assert opens == pytest.approx([0, 0, 50.1, 51.1])
    assert limit.opens_at(7, 25) == pytest.approx(51)


def test_a_window_is_waited_out_and_then_holds_no_more_than_its_size():
    limit = StatedLimit(RateLimit("requests", 100, 20, 8), call=7, sent_at=50, is_window=True)
    opens = [limit.opens_at(calls, 1) for calls in (26, 27, 126, 127)]
    assert opens == pytest.approx([0, 58.01, 58.01, 118])


def refused_after(rate, calls, at, wait_s=0.0):
    for _ in range(calls):
        rate.sent()
    rate.refused(at, wait_s, is_news=True)
    rate.sent()
    return rate.pace


def test_the_pace_is_just_under_what_was_taken_between_two_refusals_and_then_creeps_up():
    rate = MeasuredRate()
    assert refused_after(rate, 500, at=10) == 0
    assert refused_after(rate, 3, at=10.1) == 0
    assert refused_after(rate, 98, at=12) == pytest.approx(0.97 * 50, rel=1e-3)
    for _ in range(249):
        rate.sent()
    assert rate.pace == pytest.approx(1.07 * 50)


def test_the_wait_before_a_pace_that_held_for_long_does_not_slow_the_next():
    rate = MeasuredRate()
    refused_after(rate, 200, at=1, wait_s=1)
    assert refused_after(rate, 201, at=2.2, wait_s=1) == pytest.approx(0.97 * 200, rel=1e-2)
    assert refused_after(rate, 4001, at=23.2, wait_s=1) == pytest.approx(0.97 * 200, rel=1e-2)


def test_a_refusal_at_a_pace_that_has_worked_is_not_put_down_to_the_rate():
    rate = MeasuredRate()
    refused_after(rate, 1, at=10)
    assert refused_after(rate, 101, at=12)
    assert refused_after(rate, 20, at=13) == 0


@pytest.mark.parametrize("unit", ["requests", "tokens"])
def test_a_stated_limit_is_kept_to(unit):
    _, refused = asyncio.run(run_against(Limit(200, unit=unit), calls=400, delay_s=0.01))
    assert refused <= 8


def test_a_stalled_call_does_not_hold_the_only_turn(bench, server):
    calls, last_came = itertools.count(), threading.Event()
    waits = []

    def answer(seen):
        number = next(calls)
        if number in range(1, 9):
            return error(429, headers={"retry-after-ms": 1})
        if number == 9:
            waits.append(last_came.wait(20))
        if seen.question == "general-19":
            last_came.set()
        return "ok"

    server.answer = answer
    bench.setup(numbered(20), {"retries": 10}, concurrency=2)
    assert (bench.gate("run").result["pass_rate"], waits) == (1, [True])


def test_the_last_calls_of_a_daily_limit_are_not_held_back():
    limit = StatedLimit(RateLimit("requests", 1000, 3, 86000), call=7, sent_at=50, is_window=False)
    assert limit.opens_at(8, 1) == 0


def test_slow_calls_never_let_more_through_than_the_concurrency():
    async def third_starts():
        throttle = Throttle(2, None)
        throttle.answered(call := await throttle.start(), Reply())
        throttle.end(call)
        first, _ = await throttle.start(), await throttle.start()
        third = asyncio.ensure_future(throttle.start())
        await asyncio.sleep(0.05)
        early = third.done()
        throttle.end(first)
        return early, (await third).number

    assert asyncio.run(third_starts()) == (False, 4)
