"""Caps on what one run may spend."""

from gate.model.options import AtLeastOne, Options, Positive


class Budget(Options):
    """A run that reaches a cap ends as inconclusive. Calls and cost include the judge's."""

    calls: AtLeastOne | None = None
    """The most calls that one run may make."""
    cost_usd: Positive | None = None
    """The US dollars after which a run starts no more calls. The target and the judge each need a
    `price`, unless they are well-known models or report their own cost."""
    time_s: Positive | None = None
    """The most seconds that a run's trials may take in all."""
