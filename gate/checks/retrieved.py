"""The check that an application retrieved the right documents."""

import re
from collections.abc import Sequence

from gate.checks.strings import require_text
from gate.checks.weighted import Weighted
from gate.checks.words import has_phrase
from gate.model.check import Check, Exchange, Wrapper
from gate.model.replies import Passage
from gate.model.text import listing
from gate.model.trials import CheckResult

# An error and not a failure, which `not-` would turn into a pass.
_NO_CONTEXT = CheckResult(
    "error",
    "the target did not say what it retrieved. Have it give `context` beside its reply, "
    "as an empty list where it found nothing",
)
# A single word, or a file's name.
_ID = re.compile(r"[!-~]+|.*\w\.(?:pdf|docx?|md|txt|html?|pptx?|xlsx?|csv|json|rst)", re.IGNORECASE)


class Retrieved(Check):
    """The context that the target retrieved has every document in `expected`."""

    digest_name = "Retrieved"
    finds_several = True

    expected: tuple[str, ...]
    """The documents, each by a passage's id or by some of its text. A single word or a file's
    name is looked for in the text only of passages with no id. With `not-`, none may be there."""

    def __post_init__(self) -> None:
        require_text(*self.expected)

    def missing(self, context: Sequence[Passage]) -> list[str]:
        return [name for name in self.expected if not any(_names(name, p) for p in context)]

    def evaluate(self, exchange: Exchange) -> CheckResult:
        if (context := exchange.reply.context) is None:
            return _NO_CONTEXT
        missing = self.missing(context)
        got = listing(list(dict.fromkeys(each.id or each.text for each in context)), 5)
        reason = f"retrieved {got or 'nothing'}, not {listing(missing)}"
        if any(has_phrase(each.text, name) for each in context for name in missing):
            reason += " (a single word or a file's name is taken for an id)"
        return self.holds(not missing, reason, 1 - len(missing) / len(self.expected))

    @property
    def claim(self) -> str:
        return f"retrieves {listing(self.expected)}"


def reads_context(check: Check) -> bool:
    """Whether it is `retrieved`, or has one inside."""
    if isinstance(check, Wrapper):
        return reads_context(check.check)
    if isinstance(check, Weighted):
        return any(map(reads_context, check.checks))
    return isinstance(check, Retrieved)


def _names(name: str, passage: Passage) -> bool:
    if name.strip() == passage.id.strip():
        return True
    # Else the id `returns` or `7` would be found in any other document that mentions it.
    is_id = passage.id and _ID.fullmatch(name.strip())
    return not is_id and has_phrase(passage.text, name)
