"""Runs the base with its prompt respelt, and keeps the replies so that they are paid for once."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import structs

from gate.inputs.fingerprints import fingerprint
from gate.inputs.respelling import respellings
from gate.model.counts import Counts
from gate.model.errors import GateError, Halt
from gate.model.options import Prompt
from gate.model.target import Target
from gate.model.text import counted
from gate.pipeline import run_folder
from gate.pipeline.session import Session
from gate.pipeline.versions import Version
from gate.runner.pool import Pool
from gate.verdict.probing import PROBES

log = logging.getLogger(__name__)


class Probes:
    """The base with its prompt respelt. Their replies are cached, and so paid for once."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._pools: list[Pool] | None = None

    @property
    def counts(self) -> list[dict[str, Counts]] | None:
        if self._pools is None:
            return None
        return [
            {i: each for i, each in pool.counts().items() if each.attempts} for pool in self._pools
        ]

    async def run(self, base: Version, wanted: Sequence[Mapping[str, int]]) -> None:
        if self._pools is None:
            self._pools = await self._open(base)
        for pool, trials in list(zip(self._pools, wanted, strict=False)):
            try:
                await pool.fill(trials, "Probing", fresh=False)
            except (GateError, Halt) as error:
                # The drop is proven already, so without this probe it simply stands.
                log.debug("A probe is void: %s", str(error))
                self._pools.remove(pool)

    async def _open(self, base: Version) -> list[Pool]:
        targets = _respelt(base.target)[:PROBES]
        log.debug("Probing with %s of the base's prompt", counted(len(targets), "respelling"))
        pools = []
        for target in targets:
            with suppress(GateError):  # recordings, for one, answer only the prompt that they had
                pools.append(await self._session.pool(Version(target, base.checkout, "probe")))
        if pools:
            run_folder.claim(folder := self._session.project.file.parent / ".gate" / "cache")
            store = self._session.store(folder / f"{fingerprint(base.target)}-probes.jsonl")
            for pool in pools:
                pool.caller.cache = store
        return pools


def _respelt(target: Target) -> list[Target]:
    """The system prompt, or else the one that wraps the input."""
    name = "system_prompt" if target.system_prompt else "prompt"
    prompt: Prompt | None = getattr(target, name)
    prompts = [Prompt(text, key=prompt.key) for text in respellings(prompt.text)] if prompt else []
    return [structs.replace(target, **{name: each}) for each in prompts]
