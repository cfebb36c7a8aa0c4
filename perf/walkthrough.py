"""Follows a page of the manual as a reader would: its commands, as printed, in one bash session.

The commands are those of the page's "Quick start", or of its numbered sections. An `sh` block is
pasted whole. A `console` block has commands after `$ `, each followed by what it prints, in which
`...` stands for anything. A command must succeed, unless it ends like `# exits with 1`.
"""

import json
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.author import fenced_in, is_to_author, knows_its_prompt
from harness.model_server import Seen

DOCS = Path(__file__).resolve().parent.parent / "docs"
WAYS_IN = {
    "A prompt": "tutorial.md",
    "An application": "applications.md",
    "Existing tests": "tests.md",
    "Logs": "traces.md",
}
_HEADING_OR_BLOCK = re.compile(r"^## ([^\n]+)|^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Step:
    command: str
    shown: str = ""

    @property
    def exit_code(self) -> int:
        stated = re.search(r"# exits with (\d)$", self.command)
        return int(stated[1]) if stated else 0


class Block(NamedTuple):
    language: str
    text: str
    # Whether it stands under "Quick start", or in a numbered section.
    is_way_in: bool

    @property
    def steps(self) -> list[Step]:
        if self.language == "console":
            return [Step(*each.split("\n", 1)) for each in re.split(r"(?m)^\$ ", self.text)[1:]]
        return [Step(self.text.rstrip())] if self.language == "sh" else []


def blocks_of(page: str) -> list[Block]:
    blocks, is_way_in = [], False
    for heading, language, text in _HEADING_OR_BLOCK.findall(page):
        if heading:
            is_way_in = heading == "Quick start" or heading[0].isdigit()
        else:
            blocks.append(Block(language, text, is_way_in))
    return blocks


def steps_of(page: str) -> list[Step]:
    return [step for block in blocks_of(page) if block.is_way_in for step in block.steps]


def follow(steps: list[Step], scratch: Path, path: str, model_url: str) -> list[str]:
    """What each step printed. Raises AssertionError at the first that is not as the page says."""
    home, logs = scratch / "home", scratch / "logs"
    home.mkdir()
    logs.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")
    script = ["set -e"]
    for number, step in enumerate(steps):
        # `set -e` stops the session at any line that fails, also inside a block.
        expected = f"\ncode=$?; set -e; echo exit code $code; test $code = {step.exit_code}"
        body = f"set +e\n{step.command}{expected}" if step.exit_code else step.command
        script.append(f"{{\n{body}\n}} > {shlex.quote(str(logs / str(number)))} 2>&1")
    env = {"HOME": str(home), "PATH": path, "OPENAI_BASE_URL": model_url, "LANG": "C.UTF-8"}
    session = subprocess.run(
        ["bash", "-c", "\n".join(script)], cwd=home, env=env, stdin=subprocess.DEVNULL
    )
    printed = [log.read_text() for log in sorted(logs.iterdir(), key=lambda log: int(log.name))]
    assert not session.returncode, (
        f"The exit code is not the page's:\n{steps[len(printed) - 1].command}\n{printed[-1]}"
    )
    for step, output in zip(steps, printed, strict=True):
        lacking = not_printed(step.shown, output)
        assert not lacking, f"`{step.command}` did not print:\n{lacking}\nIt printed:\n{output}"
    return printed


def not_printed(shown: str, output: str) -> str:
    """The first passage of `shown` that the output lacks. Order counts, and spacing does not."""
    rest = " ".join(output.split())
    for passage in filter(None, (" ".join(each.split()) for each in shown.split("..."))):
        _, found, rest = rest.partition(passage)
        if not found:
            return passage
    return ""


def stand_in(seen: Seen) -> str:
    """A model that knows only its prompt, and that can also write cases and judge."""
    if not is_to_author(seen) and (texts := fenced_in(seen)):
        return _judgement(texts)
    return knows_its_prompt(seen)


def _judgement(texts: dict[str, str]) -> str:
    """As the judge of `as_good`, it prefers the answer that has more of the true numbers, or else
    of the true words."""
    pattern = r"\d+" if re.search(r"\d", texts["FACTS"]) else r"\w+"
    facts = set(re.findall(pattern, texts["FACTS"]))
    a, b = (len(facts & set(re.findall(pattern, texts[side]))) for side in "AB")
    winner = "tie" if a == b else "A" if a > b else "B"
    return json.dumps({"reason": "Only one answer gives the facts." * (a != b), "winner": winner})
