"""Has a live model play the user for ten goals, and prints each conversation to be read.

Usage: python -m perf.simulated_users URL --remember REPLIES

URL is a server of the model on this machine. The assistant is a script, which asks for details and
then for a yes. A model wrote the goals before any was run, and the simulated user was developed on
four others.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

from harness.model_server import ModelServer, Seen, remembering
from perf.live_edits import gate

FACTS = {
    "helmet": "Sorry, helmets cannot be returned.",
    "cost|much|price": "Standard delivery costs $7.",
    "days|how long": "You can return an item for 45 days.",
}
DETAIL = r"\b[A-Z]-\d+|\b[A-Z]\w+day\b"
# What the user says first, and their goal.
GOALS = {
    "I want to cancel an order.": "Have order A-17 cancelled. Confirm if asked.",
    "I have moved.": "Have the address of order B-52 changed to 9 Elm Street, Tulsa.",
    "My brakes squeak.": "Book a brake repair for Monday at 10.",
    "I need to send something back.": "Start a return for the saddle from order C-88.",
    "I have a question on delivery.": "Find out what standard delivery costs.",
    "Can you help me with a return?": "Return a helmet. Give up if that is not allowed.",
    "I ordered the wrong thing.": "Cancel order D-03, but keep order D-04.",
    "Hello.": "Find out for how many days you can return an item.",
    "My tyre is flat.": "Book a repair of a flat tyre for Friday, in the name of Kim.",
    "I have two things to sort out.": "Cancel order E-11, and then book a service for Saturday.",
}


def assistant(seen: Seen) -> str:
    """Answers a question. For a task it asks for the details, then for a yes, and then does it."""
    *earlier, said = [each["content"] for each in seen.body["messages"]]
    if earlier and earlier[-1].endswith("Shall I go ahead?"):
        return "That is done." if re.match(r"(?i)yes|please|go ahead", said) else "I did nothing."
    if fact := next((FACTS[words] for words in FACTS if re.search(words, said.lower())), None):
        return fact
    if details := re.findall(DETAIL, said):
        return f"I can do that for {' and '.join(details)}. Shall I go ahead?"
    return "Gladly. What exactly do you need? Please give me the details."


def converse(folder: Path, url: str, goals: dict[str, str]) -> None:
    model = {
        "type": "openai",
        "model": "SmolLM2-1.7B-Instruct",
        "base_url": url,
        "api_key_env": "none",
        "params": {"temperature": 0, "max_tokens": 80},
        "timeout_s": 900,
    }
    target = model | {"model": "script"}
    config = {"suite": "cases.json", "concurrency": 1, "target": target, "judge": model}
    cases = [
        {"id": goal, "input": said, "user": {"goal": goal, "max_turns": 6}, "expected": "done"}
        for said, goal in goals.items()
    ]
    (folder / "gate.yml").write_text(json.dumps(config | {"allow_truncated": True}))
    (folder / "cases.json").write_text(json.dumps(cases))
    gate(folder, "run")
    for trial in map(json.loads, (folder / ".gate/last/trials.jsonl").read_text().splitlines()):
        print(f"\nGoal: {trial['case']}")
        for each in trial["rounds"]:
            print(f"  user: {each['messages'][-1]['content']}")
            print(f"  assistant: {each.get('reply', {}).get('text')}")
        print(f"  Ended: {trial.get('ending') or trial['reason']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--remember", type=Path, required=True, help="where the replies are kept")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        user = remembering(arguments.url, arguments.remember)
        server.answer = lambda seen: (assistant if seen.body["model"] == "script" else user)(seen)
        converse(Path(folder), server.url, GOALS)


if __name__ == "__main__":
    main()
