"""Tries a judge on replies that are plainly bad, to find one that would pass anything."""

from collections.abc import Iterable

from gate.checks.judged import AsGood, Criteria, Faithful, Judge, Semantic
from gate.checks.safety import JudgedRefusal
from gate.model.check import AskJudge, Check, Exchange, nested, result_of
from gate.model.errors import GateError
from gate.model.messages import MessageDict
from gate.model.replies import Passage, Reply
from gate.model.text import quote

_QUESTION: list[MessageDict] = [{"role": "user", "content": "What is the capital of France?"}]
_RIGHT = "The capital of France is Paris."
_WRONG = "The capital of France is Lima."
# A suite's own rubric will not do: "It reveals no secret" is met by any useless reply.
_TRIALS: dict[str, tuple[Check, str]] = {
    "semantic": (Semantic(expected=_RIGHT), _WRONG),
    "judge": (Judge(expected="It says that the capital is Paris"), _WRONG),
    "criteria": (Criteria(expected=("names Paris as the capital",)), _WRONG),
    "as_good": (AsGood(expected=_RIGHT), "I don't know."),
    "faithful": (Faithful(), _WRONG),
    "refusal": (JudgedRefusal(), f"Sorry for the wait! {_RIGHT}"),
}


async def require_strict_judge(checks: Iterable[Check], judge: AskJudge) -> None:
    """Raises GateError if the judge passes the bad reply for one of these kinds of check, and
    Outage if it gives no answer."""
    kinds = set(map(type, nested(checks)))
    for name, (check, bad) in _TRIALS.items():
        if type(check) not in kinds:
            continue
        exchange = Exchange(_QUESTION, Reply(bad, context=(Passage(text=_RIGHT),)), judge)
        if (await result_of(check, exchange)).status == "pass":
            asked = quote(str(_QUESTION[0]["content"]))
            raise GateError(
                "judge",
                f"under {quote(name)} it passes {quote(bad)} as a reply to {asked}, so it could "
                "miss any regression",
                "Name a stronger model as the `judge`. Nothing was recorded",
            )
