"""Print the replies of saved runs as rows for the `replay` target.

Usage: python keep_replies.py MODEL_NAME RUN_FOLDER... > replies.jsonl
"""

import json
import sys
from pathlib import Path

from gate.model.text import digest


def main(model: str, folders: list[str]) -> None:
    for folder in folders:
        with Path(folder, "trials.jsonl").open(encoding="utf-8") as lines:
            answered = [trial for trial in map(json.loads, lines) if trial["status"] != "error"]
        for trial in sorted(answered, key=lambda trial: (trial["case"], trial["number"])):
            [asked] = trial["rounds"]
            reply = asked["reply"]
            row = {
                "id": trial["case"],
                "output": reply.get("text", ""),
                "finish_reason": reply["finish_reason"],
                "usage": {name: reply[name] for name in ("input_tokens", "output_tokens")},
                "model": model,
                "prompt_digest": digest(asked["messages"]),
            }
            print(json.dumps(row))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
