"""Tells whoever is watching how far a run has come."""

from typing import Protocol

from gate.model.trials import Trial


class Progress(Protocol):
    def begin(self, purpose: str, trials: int) -> None: ...

    def advance(self, trial: Trial) -> None: ...


class Silent:
    def begin(self, purpose: str, trials: int) -> None:
        pass

    def advance(self, trial: Trial) -> None:
        pass
