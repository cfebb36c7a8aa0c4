"""What the config gives every case."""

from gate.inputs.options import Unread
from gate.model.check import Check, Not
from gate.model.options import Options
from gate.model.scored import unscored


class Defaults(Options):
    """What every case of the suite gets from the config."""

    match: str | None = None
    """The check for the cases that name no `match`, in place of `contains`."""
    checks: Unread | None = None
    """Checks that are added to the last turn of every case, unless it already asks for the same or
    the opposite."""


def with_defaults(own: tuple[Check, ...], defaults: tuple[Check, ...]) -> tuple[Check, ...]:
    subjects = [_subject(check) for check in own] if defaults else []
    return own + tuple(
        check
        for check in defaults
        # The same check with a `metric` has a score to add.
        if check not in own and (_subject(check) not in subjects or unscored(check) in own)
    )


def _subject(check: Check) -> Check:
    check = unscored(check)
    return check.check if isinstance(check, Not) else check
