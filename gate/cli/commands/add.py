"""`gate add`: turns a saved failure or a logged conversation into a new case."""

import asyncio
import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from gate.cli import console
from gate.cli.commands import project_of
from gate.lint.self_test import SelfTest
from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.messages import Message, MessageDict, as_dicts, without_attachments
from gate.model.text import as_text, digest, quote, suggestion
from gate.output import holds_secret, redacted_data, write_text
from gate.project.files.documents import can_append, read_rows, with_row
from gate.project.files.paths import is_named_by, shown
from gate.project.files.values import is_blank, resolve
from gate.project.options import unpacked_row
from gate.project.project import Project, suite_reader
from gate.project.prompts import scripts_for
from gate.session import run_folder
from gate.session.pool import Silent
from gate.session.session import open_session
from gate.targets.replies import input_of

_CHECK_FIELDS = ("expected", "match", "checks")
_INPUT_FIELDS = ("vars", "tool_faults", "attachments")


def main(arguments: Namespace) -> int:
    project, log = project_of(arguments), Path(arguments.origin)
    if holds_secret(arguments.expected):
        remedy = "A suite is committed, so test for a leak with a `canary` instead"
        raise GateError("--expected", "holds a key or the value of a secret", remedy)
    known = {case.id: case for case in project.cases}
    row: dict[str, Any]
    if arguments.origin not in known and log.is_file():
        messages, row = _logged(log, project), {}
    else:
        messages, row = _failed(arguments.origin, Path(arguments.out), project, known)
    faulty = [as_text(messages.pop()["content"])] if messages[-1]["role"] == "assistant" else []
    if arguments.expected or arguments.match:
        row = {key: value for key, value in row.items() if key in _INPUT_FIELDS}
        row |= {"expected": arguments.expected, "match": arguments.match}
    elif not row:
        raise GateError(shown(log), "does not say what is right", 'Add `--expected "TEXT"`')
    row = {
        "id": arguments.id or f"added-{digest(messages)[:8]}",
        "category": arguments.new_category,
        "input": input_of(messages),
        **{key: value for key, value in row.items() if not is_blank(value)},
    }
    if row["id"] in known:
        raise GateError(
            known[row["id"]].place,
            f"already has the case {quote(row['id'])}",
            "Choose another `--id`",
        )
    file = Path(arguments.to) if arguments.to else _usual_file(project)
    text, fields = with_row(file, redacted_data(row | ({"faulty": faulty} if faulty else {})))
    case = suite_reader(project.file, project.config).read_case(fields)
    if not case.needs_judge and not any(check.tools for check in case.checks):
        asyncio.run(_prove(project, case))
    write_text(file, text, "a")
    console.say(f"Added {quote(case.id)} at {case.place}.")
    if not is_named_by(project.config.suite, file):
        console.say(
            f"Add {shown(file)} to `suite` in {shown(project.file)}, or it will not be run."
        )
    return 0


def _logged(log: Path, project: Project) -> list[MessageDict]:
    rows = [resolve(row) for row in read_rows(log, lambda name: name.lower() == "role")]
    if len(rows) == 1 and isinstance(rows[0].get("messages"), list):
        rows = rows[0]["messages"]
    if not all(isinstance(row, dict) and "role" in row for row in rows):
        remedy = "Give it a list of `{role, content}`, or one `{messages: [...]}`"
        raise GateError(shown(log), "does not hold one conversation", remedy)
    # The target's own system prompt is the one under test.
    dropped = ("system", "developer") if project.config.target.system_prompt else ()
    messages = [{"content": ""} | row for row in rows if row["role"] not in dropped]
    if not any(message["role"] == "user" for message in messages):
        raise GateError(shown(log), "has no message from a user", "Name a whole conversation")
    return messages


def _failed(
    case_id: str, out: Path, project: Project, known: dict[str, Case]
) -> tuple[list[MessageDict], dict[str, Any]]:
    """Returns the conversation, frozen at the reply that failed, and the checks that it failed."""
    if case_id not in known:
        raise GateError(
            "gate add", f"there is no case or file {quote(case_id)}", suggestion(case_id, known)
        )
    case, trials = known[case_id], run_folder.trials_by_case(out).get(case_id, [])
    failed = [
        t for t in trials if t.status == "fail" and t.replies and t.case_digest == case.digest
    ]
    if not failed:
        raise GateError(
            shown(out), f"holds no failure of {quote(case_id)}", "Name the run with --out"
        )
    rounds, messages = failed[0].rounds, list[MessageDict]()
    turn = sum(not each.repair for each in rounds) - 1
    if case.user or failed[0].failed_overall:
        cause = f"case {quote(case_id)} fails over a whole conversation, and not in one fixed turn"
        raise GateError(case.place, cause, "Copy the user's lines from its transcript into `turns`")
    last = max(at for at, each in enumerate(rounds) if not each.repair)
    for each in rounds[:last]:
        messages += map(without_attachments, each.messages)
        calls = each.reply.tool_calls if each.reply else ()
        if calls and all(call.result is not None and call.id for call in calls):
            messages += as_dicts(
                [Message.of_tool_calls("", calls), *map(Message.of_tool_result, calls)]
            )
        messages.append({"role": "assistant", "content": each.reply.text if each.reply else ""})
    messages = messages[1:] if project.config.target.system_prompt else messages
    # As the case has it, since the prompt's template will be put around it again.
    given = case.turns[turn].input
    messages += [{"role": "user", "content": given}] if isinstance(given, str) else given
    messages.append({"role": "assistant", "content": failed[0].replies[-1].text})
    source = unpacked_row(suite_reader(project.file, project.config).row_at(case.place))
    row = {key: source.get(key) for key in (*_CHECK_FIELDS, "constraints", "tool_faults")}
    if turns := source.get("turns"):
        closing = row if turn == len(turns) - 1 else row | dict.fromkeys(_CHECK_FIELDS)
        row = closing | {key: turns[turn][key] for key in _CHECK_FIELDS if key in turns[turn]}
    attached = [file.path for each in case.turns[: turn + 1] for file in each.attachments]
    files = [os.path.relpath(path, project.file.parent) for path in attached]
    return messages, row | {"vars": case.vars or None, "attachments": files or None}


def _usual_file(project: Project) -> Path:
    for path in project.config.suite:
        if path.is_dir() or (path.is_file() and can_append(path)):
            return path / "added.yaml" if path.is_dir() else path
    return project.file.parent / "added.yaml"


async def _prove(project: Project, case: Case) -> None:
    async with open_session(project, [case], Silent()) as session:
        self_test = SelfTest(scripts_for([case], project.config.target), session.sandbox)
        await self_test.require([case], with_faulty=True)
