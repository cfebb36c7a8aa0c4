"""Tells the crash that a change has from one that only a mixture of old and new has."""

import re
from collections.abc import Collection, Mapping, Sequence

from gate.explain.bisection import Unrunnable
from gate.model.counts import Counts
from gate.model.trials import Trial

_EXCEPTION = re.compile(r"\b(\w*(?:Error|Exception))\b:?(.*)")
# Half of a change typically fails in these ways, so the missing name must be the same too.
_MISSING_NAME = ("NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError")


def kinds_of_crash(trials: Sequence[Trial]) -> set[str]:
    return {_kind(trial.reason) for trial in trials if trial.crashed}


def count_mixture(
    trials: Mapping[str, Sequence[Trial]], known: Collection[str]
) -> dict[str, Counts]:
    """A crash of a `known` kind is a failure. Any other says nothing about the harm."""
    counts, strange = {}, []
    for case, own in trials.items():
        statuses = [
            ("fail" if _kind(trial.reason) in known else "error") if trial.crashed else trial.status
            for trial in own
        ]
        errors = statuses.count("error")
        counts[case] = Counts(statuses.count("pass"), len(own) - errors, errors)
        strange += [t.reason for t in own if t.crashed and _kind(t.reason) not in known]
    if 2 * len(strange) >= sum(map(len, trials.values())):
        raise Unrunnable(strange[0].removeprefix("crashed: "))
    return counts


def _kind(reason: str) -> str:
    """Without what differs between two checkouts or two calls: paths, numbers and details."""
    reason = re.sub(r"^(?:crashed: |turn \d+: )+", "", reason)
    if not (found := _EXCEPTION.search(reason)):
        return re.sub(r"\d+", "", reason.partition(":")[0])
    name = re.search(r"'[\w.]+'", found[2])
    return found[1] + (name[0] if name and found[1] in _MISSING_NAME else "")
