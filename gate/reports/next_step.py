"""The one thing that the reader of a result should do next."""

from gate.model.result import Result
from gate.model.text import quote

_MAX_COMMAND_CHARS = 400


def next_step(result: Result, suggested: bool = False) -> str:
    """`suggested` says that the patch stands on the pull request's lines, ready to be committed."""
    if result.unsaved:
        return f"{result.unsaved}."
    if result.halted and result.verdict == "inconclusive":
        return "Run it again once that is mended. `--resume` goes on from the finished trials."
    if result.verdict == "inconclusive":
        return "Run it again once the errors have stopped."
    if result.verdict == "no_baseline" and result.mode == "check":
        return "Set a baseline with `gate record` on the default branch. On GitHub, a push does."
    if not result.accept_with:
        return ""
    accept = f"run {quote(result.accept_with, _MAX_COMMAND_CHARS)} and commit the history"
    if _is_all_drift(result):
        remedy = f"Adapt the prompt or pin the model's version. To live with the drift, {accept}."
        if result.seen_on_main:
            remedy = f"Fix it on main, or to live with it, {accept}."
            return "Nothing in this change: main needs the fix." if result.ok else remedy
        return "Nothing in this change: the drift is the provider's." if result.ok else remedy
    if result.ok:
        return "Read the cases that got worse. If you can do without them, go ahead."
    return f"{_mend(result, suggested)}. If the drop is intended, {accept}."


def _is_all_drift(result: Result) -> bool:
    categories = [result.categories[name].drifted for name in result.having(result.verdict)]
    metrics = [result.metrics[name].drifted for name in result.metrics_having(result.verdict)]
    return all([*categories, *metrics])


def _mend(result: Result, suggested: bool) -> str:
    found = result.explanation
    if found and found.fix:
        return "Commit the suggested change" if suggested else "Apply the patch"
    if found and found.causes:
        return "Undo or reword that edit"
    if not found and result.explain_with and any(case.worse for case in result.all_cases):
        return f"Run {quote(result.explain_with, _MAX_COMMAND_CHARS)} to find the edit that did it"
    return "Fix what failed"
