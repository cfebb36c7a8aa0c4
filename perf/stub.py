"""A chat completions server on loopback that costs as little as it can, and can misbehave.

Usage: python -m perf.stub [DELAY_S [FAULT_RATE [PADDING_BYTES]]]. It prints its base URL.

It answers "ok", or "wrong" where the request says both "harmful" and "fragile".
"""

import asyncio
import contextlib
import json
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def _response(status: int, body: str, headers: str = "") -> bytes:
    head = f"HTTP/1.1 {status} X\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n{headers}\r\n{body}".encode()


def _completion(text: str) -> bytes:
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text},
        "finish_reason": "stop",
    }
    usage = {"prompt_tokens": 20, "completion_tokens": 1, "total_tokens": 21}
    head = {"id": "c", "object": "chat.completion", "created": 0, "model": "m"}
    return _response(200, json.dumps({**head, "choices": [choice], "usage": usage}))


_WRONG = _completion("wrong")
_FAULTS = {
    "busy": _response(429, '{"error": {"message": "slow down"}}', "Retry-After-Ms: 5\r\n"),
    "broken": _response(500, '{"error": {"message": "trouble"}}'),
    "garbage": _response(200, "<html>\x00"),
    "stall": b"",
    "reset": None,
}


class _Stub(asyncio.Protocol):
    def __init__(self, delay_s: float, fault_rate: float, rng: random.Random, ok: bytes) -> None:
        self._ok = ok
        self._delay_s, self._fault_rate, self._rng, self._received = delay_s, fault_rate, rng, b""

    def connection_made(self, transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, gap, body = self._received.partition(b"\r\n\r\n")
        length = _LENGTH.search(head)
        if not gap or len(body) < int(length[1] if length else 0):
            return
        self._received = b""
        answer = _WRONG if b"harmful" in body and b"fragile" in body else self._ok
        if self._rng.random() < self._fault_rate:
            answer = self._rng.choice(list(_FAULTS.values()))
        if answer is None:
            self._transport.abort()
        elif self._delay_s:
            asyncio.get_running_loop().call_later(self._delay_s, self._transport.write, answer)
        else:
            self._transport.write(answer)


async def _serve(delay_s: float = 0, fault_rate: float = 0, padding: float = 0) -> None:
    ok = _completion("ok" + " and so on" * int(padding / 10))
    loop, rng = asyncio.get_running_loop(), random.Random(0)
    server = await loop.create_server(
        lambda: _Stub(delay_s, fault_rate, rng, ok), "127.0.0.1", 0, backlog=1024
    )
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


@contextlib.contextmanager
def stub(delay_s: float = 0, fault_rate: float = 0, padding: int = 0) -> Iterator[str]:
    command = [sys.executable, "-P", str(Path(__file__).resolve())]
    command += map(str, (delay_s, fault_rate, padding))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def write_project(folder: Path, url: str, size: int, **target) -> None:
    """Four categories. Every tenth case of the first is fragile."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "cases.jsonl").open("w") as suite:
        for n in range(size):
            question = f"Question {n} is {'fragile' if n % 40 == 0 else 'plain'}: is all well?"
            case = {"id": f"q{n}", "category": f"c{n % 4}", "input": question, "expected": "ok"}
            print(json.dumps(case), file=suite)
    model = {"type": "openai", "model": "m", "base_url": url, **target}
    config = {"suite": "cases.jsonl", "concurrency": 64, "baseline_trials": 1, "target": model}
    (folder / "gate.yml").write_text(json.dumps(config))


if __name__ == "__main__":
    asyncio.run(_serve(*map(float, sys.argv[1:])))
