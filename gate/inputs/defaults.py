"""What the config gives every case."""

from gate.inputs.options import Unread
from gate.model.check import Check, Not
from gate.model.options import Options
from gate.model.scored import unscored


class Defaults(Options):
    """`match` is for the cases that name none. `checks` are added to those of every case's last
    turn, unless it asks for the same or the opposite."""

    match: str | None = None
    checks: Unread | None = None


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
