"""How close a run keeps to a provider's rate limit, against loopback servers that have one.

Usage: python -m perf.pacing [--rate 200] [--calls 5000] [--delay 0.05]
"""

import argparse
import asyncio
import math
import random
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from tabulate import tabulate

from perf.stub import write_project

_USAGE = {"prompt_tokens": 20, "completion_tokens": 1}
_REPLY = {"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}], "usage": _USAGE}
_STALL_S = 5


@dataclass
class Limit:
    """It holds a second's worth of calls. A window is filled each second, a bucket all the time."""

    rate: float
    is_window: bool = False
    # What the headers count, if there are any, and how a refusal names its wait.
    unit: str = ""
    wait: str = "retry-after-ms"
    # The shares of calls that are refused for no reason, and that stall.
    whims: float = 0
    stalls: float = 0

    def __post_init__(self) -> None:
        self._left, self._filled_at = self.rate, 0.0

    def take(self) -> tuple[bool, dict[str, str]]:
        now = time.monotonic()
        if not self.is_window:
            self._left = min(self.rate, self._left + (now - self._filled_at) * self.rate)
            self._filled_at = now
        elif now - self._filled_at >= 1:
            late_s = (now - self._filled_at) % 1 if self._filled_at else 0
            self._left, self._filled_at = self.rate, now - late_s
        if is_taken := self._left >= 1:
            self._left -= 1
        ends_in_s = self._filled_at + 1 - now
        full_in_s = ends_in_s if self.is_window else 1 - self._left / self.rate
        wait_s = ends_in_s if self.is_window else (1 - self._left) / self.rate
        cost = sum(_USAGE.values()) if self.unit == "tokens" else 1
        headers = {
            f"x-ratelimit-limit-{self.unit}": str(int(self.rate * cost)),
            f"x-ratelimit-remaining-{self.unit}": str(int(self._left * cost)),
            f"x-ratelimit-reset-{self.unit}": f"{math.ceil(full_in_s * 1000)}ms",
        }
        headers = headers if self.unit else {}
        if self.wait and not is_taken:
            headers[self.wait] = str(math.ceil(wait_s * (1000 if "ms" in self.wait else 1)))
        return is_taken, headers


async def run_against(limit: Limit, calls: int, delay_s: float) -> tuple[float, int]:
    """The seconds from the first call that was taken to the last, and how many were refused."""
    taken, refusals, rng = [], [], random.Random(0)

    async def answer(_: web.Request) -> web.Response:
        is_taken, headers = limit.take()
        if rng.random() < limit.whims:
            is_taken, headers = False, {"retry-after-ms": "5"}
        (taken if is_taken else refusals).append(time.monotonic())
        if not is_taken:
            return web.json_response({"error": "slow down"}, status=429, headers=headers)
        await asyncio.sleep(_STALL_S if rng.random() < limit.stalls else delay_s)
        return web.json_response(_REPLY, headers=headers)

    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), f"http://127.0.0.1:{runner.addresses[0][1]}/v1", calls)
        quiet = {"stdout": asyncio.subprocess.DEVNULL, "stderr": asyncio.subprocess.DEVNULL}
        command = [sys.executable, "-m", "gate", "run"]
        run = await asyncio.create_subprocess_exec(*command, cwd=folder, **quiet)
        assert (await run.wait(), len(taken)) == (0, calls)
    await runner.cleanup()
    return taken[-1] - taken[0], len(refusals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=float, default=200, help="calls a second")
    parser.add_argument("--calls", type=int, default=5000)
    parser.add_argument("--delay", type=float, default=0.05, help="seconds that a reply takes")
    arguments = parser.parse_args()
    rate, calls = arguments.rate, arguments.calls
    limits = {
        "Refills steadily, with headers": Limit(rate, unit="requests"),
        "The same, on tokens": Limit(rate, unit="tokens"),
        "The same, and 0.5% of replies take 5 s": Limit(rate, unit="requests", stalls=0.005),
        "Refills each second, with headers": Limit(rate, True, "requests"),
        "Refills steadily, names the wait in ms": Limit(rate),
        "The same, and 0.5% of replies take 5 s ": Limit(rate, stalls=0.005),
        "Refills steadily, names the wait in seconds": Limit(rate, wait="retry-after"),
        "Refills steadily, and says nothing": Limit(rate, wait=""),
        "Refills each second, names the wait in seconds": Limit(rate, True, wait="retry-after"),
    }

    async def run_all() -> list[tuple[float, int]]:
        # A few at a time, since they mostly wait.
        turns = asyncio.Semaphore(3)

        async def run_one(limit: Limit) -> tuple[float, int]:
            async with turns:
                return await run_against(limit, calls, arguments.delay)

        return await asyncio.gather(*map(run_one, limits.values()))

    rows, measured = [], asyncio.run(run_all())
    for (name, limit), (seconds, refused) in zip(limits.items(), measured, strict=True):
        # The first second's worth is there from the start, and so is no part of the rate.
        least_s = math.ceil(calls / rate) - 1 if limit.is_window else calls / rate - 1
        rows.append([name, f"{least_s / seconds:.1%}", f"{refused / (calls + refused):.2%}"])
    print(tabulate(rows, ["The limit", "Share of the rate", "Calls refused"], "github"))
    seconds, _ = asyncio.run(run_against(Limit(10**6, whims=0.06), calls, 0))
    print(f"\nNo limit, but 6% refused at random: {calls / seconds:,.0f} calls a second")


if __name__ == "__main__":
    main()
