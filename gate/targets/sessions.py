"""Gives each trial a session of its own, at a service that remembers the conversation."""

from collections.abc import Awaitable, Callable
from uuid import uuid4

from msgspec import structs

from gate.model.replies import Reply, Request


class Sessions:
    def __init__(self, send: Callable[[Request, str], Awaitable[Reply]]) -> None:
        self._send = send
        # By case, trial and the last turn that the service answered in it.
        self._ids: dict[tuple[str, int, int], str] = {}

    async def ask(self, request: Request) -> Reply:
        if "session_id" in request.vars:  # the case names its own
            return await self._send(request, "")
        # Taken out, because after a call that failed there is no telling what the session holds.
        session = self._ids.pop((request.case, request.trial, request.turn - 1), None)
        if session is None:
            session = str(uuid4())
            for earlier in _earlier_turns(request):
                await self._send(earlier, session)
        reply = await self._send(request, session)
        self._ids[request.case, request.trial, request.turn] = session
        return reply


def _earlier_turns(request: Request) -> list[Request]:
    """A new session has not heard them: they failed in another, or were answered by the cache."""
    replies = [at for at, message in enumerate(request.messages) if message.role == "assistant"]
    ends = replies[len(replies) - (request.turn - 1) :]
    return [structs.replace(request, messages=request.messages[:end]) for end in ends]
