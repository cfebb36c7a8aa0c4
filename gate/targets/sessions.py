"""Gives each conversation a session of its own, with a target that remembers what was said."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from gate.model.replies import Reply, Request
from gate.model.target import Ask


class Session(NamedTuple):
    ask: Ask
    # Frees what it holds.
    end: Callable[[], None] = lambda: None
    # Whether it still has what it was told.
    is_alive: Callable[[], bool] = lambda: True


class Sessions:
    def __init__(self, start: Callable[[], Awaitable[Session]]) -> None:
        self._start = start
        # By conversation: its session, and the last turn that was answered in it.
        self._open: dict[str, tuple[Session, int]] = {}

    async def ask(self, request: Request) -> Reply:
        """Puts the turn to its conversation's session. A new one first hears the earlier turns,
        which failed in another or were answered by the cache."""
        session, answered = self._open.pop(request.conversation, (None, 0))
        if session and not (answered == request.turn - 1 and session.is_alive()):
            session.end()
            session = None
        unheard = [] if session else request.earlier_turns()
        session = session or await self._start()
        try:
            for earlier in unheard:
                await session.ask(earlier)
            reply = await session.ask(request)
        except BaseException:
            # After a call that failed there is no telling what the session holds.
            session.end()
            raise
        if request.conversation:
            self._open[request.conversation] = session, request.turn
        else:  # as for a judge's request
            session.end()
        return reply

    def end(self, conversation: str) -> None:
        if ended := self._open.pop(conversation, None):
            ended[0].end()
