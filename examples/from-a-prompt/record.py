"""Records the demo's replies anew, from a live model on this machine.

Usage: python examples/from-a-prompt/record.py URL [FILE]

FILE keeps the model's replies from one recording to the next.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from gate.model.text import digest
from harness.model_server import ModelServer, remembering
from perf.generate import TARGET

HERE = Path(__file__).parent


def main(url: str, kept: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        server.answer = relay = remembering(url, Path(kept or f"{folder}/replies.jsonl"))
        target = json.dumps(TARGET | {"base_url": server.url})
        flags = ["--set", f"target={target}", "--set", "concurrency=1"]
        (HERE / "replies.jsonl").touch()
        subprocess.run([HERE / "demo.sh", *flags], check=True)
        asked = {digest(seen.body["messages"]): seen for seen in server.seen}
        with (HERE / "replies.jsonl").open("w") as file:
            for key, seen in sorted(asked.items()):
                [choice] = relay(seen).body["choices"]
                row = {"prompt_digest": key, "output": choice["message"]["content"]}
                row |= {"finish_reason": choice["finish_reason"], "model": TARGET["model"]}
                print(json.dumps(row), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
