"""Applies a turn's checks to a reply."""

import re
from collections.abc import Iterable

from msgspec import structs

from gate.model.check import Check, Exchange, metrics_of, name_of, nested, result_of
from gate.model.errors import GateError, Halt, Outage
from gate.model.replies import Reply, Step
from gate.model.sandbox import BrokenTest
from gate.model.trials import WORST_FIRST, CheckResult

CUT_OFF = CheckResult(
    "fail", "was cut off by the token limit", feedback="It was cut off. Be brief."
)

# Each opening mark, and what closes it. These are models' own tokens, and count wherever they are.
_TOKENS = {
    r"<(?:\w{1,20}:)?think(?:ing)?>": r"</(?:\w{1,20}:)?think(?:ing)?>",
    r"\[think\]": r"\[/think\]",
    "◁think▷": "◁/think▷",
    r"<\|(?:begin_of_thought|start_thinking)\|>": r"<\|(?:end_of_thought|end_thinking)\|>",
    r"<\|channel>thought": r"<channel\|>",
    r"(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>": (
        r"(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
    ),
}
# These may as well be a document's own tags, so they count only before anything is said.
_WORDS = ("thought", "thoughts", "reasoning", "scratchpad", "inner_monologue")
_WRAPPERS = [*_TOKENS.items(), *((f"<{word}>", f"</{word}>") for word in _WORDS)]
_CLOSERS = [
    re.compile(rf"(?:(?<!`)|(?<=``)){end}|{end}(?!`)", re.IGNORECASE) for _, end in _WRAPPERS
]
# The look at the first character makes a long reply ten times quicker to search.
_MARK = re.compile(
    r"(?=[<\[◁`])(?:"
    + "|".join(f"({start})" for start, _ in _WRAPPERS)
    + f"|(?P<closing>{'|'.join(_TOKENS.values())})"
    + r"|(?P<code>(?<!`)(?:```(?s:.*?)```|`++[^`\n]++`++)))",
    re.IGNORECASE,
)
_IN_A_SENTENCE = re.compile(r"""\w \0(?: [a-z]|[.,])|["']\0["']""")


async def grade(
    checks: Iterable[Check], exchange: Exchange, allow_truncated: bool
) -> tuple[CheckResult, ...]:
    if malformed := exchange.reply.malformed:
        return (CheckResult("fail", f"was malformed ({malformed})"),)
    if exchange.reply.cut_off and not allow_truncated:
        still_run = (check for check in checks if check.sees_cut_off)
        return tuple([await evaluate(check, exchange) for check in still_run]) or (CUT_OFF,)
    results: list[CheckResult] = []
    # A judge costs money, so it comes last, and only while the reply can still pass. A mean
    # needs the scores of failing replies too.
    for check in sorted(checks, key=lambda check: check.needs_judge):
        if not (check.needs_judge and overall(results).status == "fail") or metrics_of([check]):
            results.append(await evaluate(check, exchange))
    return tuple(results)


def _reads_tags(check: Check) -> bool:
    """Whether the check must see the reply's thinking tags. A prompt may ask for `<reasoning>`. A
    check that names the tag has to see it, and so does a user's own class, which may parse it."""
    return names_wrapper(check.claim) or any(
        not type(each).__module__.startswith("gate.") for each in nested([check])
    )


def overall(results: Iterable[CheckResult]) -> CheckResult:
    """Returns the result of all the checks together. One failed check settles it, even if another
    could not be made."""
    ranked = sorted(results, key=lambda result: WORST_FIRST.index(result.status))
    if not ranked or ranked[0].status == "pass":
        return CheckResult("pass")
    worst = ranked[0].status
    return CheckResult(worst, "; ".join(each.reason for each in ranked if each.status == worst))


async def evaluate(check: Check, exchange: Exchange) -> CheckResult:
    try:
        if exchange.reply.tagged and _reads_tags(check):
            whole = structs.replace(exchange.reply, text=exchange.reply.tagged, tagged="")
            exchange = structs.replace(exchange, reply=whole)
        return await result_of(check, exchange)
    except (GateError, Halt):
        raise
    except BrokenTest as broken:
        return CheckResult("error", f"the suite is at fault: {broken}")
    except Outage as outage:
        return CheckResult("error", str(outage))
    except Exception as error:  # a user's own check can raise anything
        name = name_of(check)
        return CheckResult("error", f"the check {name} raised {type(error).__name__}: {error}")


# Takes a model's thinking out of its reply, so that it is never graded.


def without_thinking(reply: Reply) -> Reply:
    if reply.earlier:
        reply = structs.replace(reply, earlier=tuple(map(_step, reply.earlier)))
    parted = _parted(reply)
    if parted is reply or not names_wrapper(reply.text):
        return parted
    tagged = _parted(reply, keeps_words=True).text
    return structs.replace(parted, tagged=tagged) if tagged != parted.text else parted


def names_wrapper(text: str) -> bool:
    """Whether it speaks of a tag that a prompt may ask for, such as `<reasoning>`."""
    return any(f"{word}>" in text.lower() for word in _WORDS)


def _parted(reply: Reply, keeps_words: bool = False) -> Reply:
    text, said, thought = reply.text, list[str](), list[str]()
    start = at = 0
    has_spoken, unclosed = False, set[int]()
    while mark := _MARK.search(text, at):
        has_spoken = has_spoken or bool(text[at : mark.start()].strip() or mark["code"])
        at, kind = mark.end(), (mark.lastindex or 0) - 1
        if mark["code"] or _is_mentioned(mark) or ((has_spoken or keeps_words) and _is_word(kind)):
            continue
        if mark["closing"]:  # the opening mark was part of the server's prompt template
            said, thought, start = [], [*thought, *said, text[start : mark.start()]], at
            has_spoken = False
        elif kind not in unclosed and (end := _CLOSERS[kind].search(text, at)):
            said.append(text[start : mark.start()])
            thought.append(text[at : end.start()])
            start = at = end.end()
        elif not has_spoken or text[mark.start() - 1] != " ":
            cut_off = structs.replace(reply, finish_reason="length")
            return _with(cut_off, [*said, text[start : mark.start()]], [*thought, text[at:]])
        else:
            unclosed.add(kind)
    return _with(reply, [*said, text[start:]], thought) if thought else reply


def _is_word(kind: int) -> bool:
    return len(_TOKENS) <= kind < len(_WRAPPERS)


def _is_mentioned(mark: re.Match[str]) -> bool:
    """Whether the tag is only spoken of, as in: put it between <think> and </think>."""
    before = mark.string[max(0, mark.start() - 2) : mark.start()]
    around = f"{before}\0{mark.string[mark.end() : mark.end() + 2]}"
    return bool(_IN_A_SENTENCE.search(around))


def _with(reply: Reply, said: list[str], thought: list[str]) -> Reply:
    text, thinking = "".join(said).strip(), "".join([reply.thinking, *thought]).strip()
    return structs.replace(reply, text=text, thinking=thinking)


def _step(step: Step) -> Step:
    parted = _parted(Reply(step.text, thinking=step.thinking))
    return Step(parted.text, parted.thinking, step.calls)
