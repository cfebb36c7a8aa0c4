"""The `replay` target: recorded replies, for tests and demos that cost nothing."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from gate.model.errors import Crash, GateError
from gate.model.options import Rows
from gate.model.replies import Reply, Request
from gate.model.target import Connection, Target
from gate.model.text import digest, listing, quote
from gate.targets.replies import reply_with

# By case and turn.
Recordings = dict[tuple[str, str], list[dict[str, Any]]]
_RECORDED, _UNNAMED = "(recorded)", "recorded replies"
_GO_LIVE = (
    "To try it, use a live model: `target: {type: openai, model: NAME, base_url: "
    "URL}` in the config"
)


class Replay(Target, kw_only=True):
    """Recorded replies: rows of `{id, output}`. Rows with one id are successive trials, and start
    over when used up. A row with `prompt_digest` answers only the prompt that it was made for, and
    needs no `id`."""

    digest_name = "Replay"
    is_application = False
    reads_attachments = False

    path: Rows
    """The file of recorded replies, like `replies.jsonl`, or a list of such files."""

    @property
    def _models(self) -> list[str]:
        return sorted({str(row["model"]) for _, row in self.path.rows if row.get("model")})

    @property
    def label(self) -> str:
        return f"{self._models[0]} {_RECORDED}" if self._models else _UNNAMED

    @property
    def caveat(self) -> str:
        of = f" of {listing(self._models)}" if self._models else ""
        return f"These replies are recordings{of}. No model was called."

    @property
    def self_contained(self) -> bool:
        return True

    def preflight(self, requests: list[Request], env: Mapping[str, str]) -> None:
        recordings = self._recordings()
        if unknown := [r.case for r in requests if not _candidates(recordings, r)]:
            raise GateError(
                "replay", f"there is no recorded reply for {listing(unknown)}", _GO_LIVE
            )
        if unasked := [request.case for request in requests if not _fitting(recordings, request)]:
            cause = f"no reply was recorded with this prompt (case {quote(unasked[0])})"
            raise GateError("replay", cause, _GO_LIVE)

    @asynccontextmanager
    async def connect(self, env: Mapping[str, str]) -> AsyncIterator[Connection]:
        recordings = self._recordings()

        async def ask(request: Request) -> Reply:
            if not (rows := _fitting(recordings, request)):
                raise Crash(f"there is no recorded reply for turn {request.turn}")
            row = rows[request.trial % len(rows)]
            return reply_with(row.get("output", row.get("completion")), row)

        yield Connection(ask)

    def _recordings(self) -> Recordings:
        recordings: Recordings = {}
        for place, row in self.path.rows:
            case = row.get("id", row.get("task_id", "" if "prompt_digest" in row else None))
            if case is None or not row.keys() & {"output", "completion", "tool_calls"}:
                raise GateError(place, "a recorded reply lacks `id` or `output`", "Give it both")
            recordings.setdefault((str(case), row.get("turn") or "1"), []).append(row)
        return recordings


def _candidates(recordings: Recordings, request: Request) -> list[dict[str, Any]]:
    turn = str(request.turn)
    return recordings.get((request.case, turn)) or recordings.get(("", turn), [])


def _fitting(recordings: Recordings, request: Request) -> list[dict[str, Any]]:
    rows = _candidates(recordings, request)
    asked = digest(request.digested) if any("prompt_digest" in row for row in rows) else None
    return [row for row in rows if row.get("prompt_digest", asked) == asked]


def is_replay_label(label: str) -> bool:
    """Whether the history's name for a target is that of recorded replies."""
    return label.endswith(_RECORDED) or label == _UNNAMED
