"""Work for the judge alone, on replies that already exist."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from gate.inputs.files import shown
from gate.model.check import AskJudge
from gate.model.errors import GateError, Halt
from gate.model.messages import MessageDict
from gate.model.replies import Reply, Request
from gate.pipeline.project import Project
from gate.pipeline.session import open_session
from gate.runner.pool import side_by_side
from gate.runner.progress import Silent

T = TypeVar("T")


def require_judge(project: Project) -> None:
    if project.config.judge is None:
        raise GateError(
            shown(project.file), "there is no judge", "Add `judge: {type: openai, model: ...}`"
        )


def judge_each(
    project: Project, ids: Sequence[str], work: Callable[[int, AskJudge], Awaitable[T]]
) -> list[T]:
    """Calls `work` with each position in `ids`, the cases in question. Raises Halt."""
    results: dict[int, T] = {}

    async def run() -> None:
        async def one(position: int) -> None:
            async def ask(messages: list[MessageDict], usable: Callable[[Reply], bool]) -> Reply:
                assert session.judge
                return await session.judge.ask(
                    Request.of(ids[position], position, messages), True, usable
                )

            results[position] = await work(position, ask)

        async with open_session(project, [], Silent()) as session:
            await session.open_judge()
            if halted := await session.supervised(
                side_by_side(range(len(ids)), one, project.config.concurrency)
            ):
                raise Halt(halted)

    asyncio.run(run())
    return [results[position] for position in range(len(ids))]
