"""Tells whoever is watching how far a run has come."""

from typing import Protocol

from gate.model.trials import Trial


class Progress(Protocol):
    def tell(self, text: str) -> None: ...

    def begin(self, purpose: str, trials: int) -> None: ...

    def advance(self, trial: Trial) -> None: ...


class Silent:
    def tell(self, text: str) -> None:
        pass

    def begin(self, purpose: str, trials: int) -> None:
        pass

    def advance(self, trial: Trial) -> None:
        pass
