"""Caps on what one run may spend."""

from gate.model.options import AtLeastOne, Options, Positive


class Budget(Options):
    """A run that reaches a cap ends as inconclusive. Calls and cost include the judge's."""

    calls: AtLeastOne | None = None
    cost_usd: Positive | None = None
    time_s: Positive | None = None
