"""A run's cost before its first call: which prices hold, and what it is likely to take."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from gate.model.cases import Case
from gate.model.check import nested
from gate.model.messages import Message
from gate.model.replies import Reply
from gate.model.result import Note
from gate.model.snapshots import Snapshot
from gate.model.target import Target
from gate.model.text import counted, quote
from gate.project.checkouts.differences import Differences
from gate.project.config import target_settings
from gate.project.project import Project
from gate.project.prompts import Script
from gate.project.setup import Setup
from gate.reports.sentences import dollars
from gate.targets.prices import has_known_cost, price_of

# Guesses for what is not known yet, in tokens: a reply, and a judge's instructions and answer.
_REPLY, _JUDGE_PROMPT, _JUDGE_ANSWER = 300, 250, 100
_CHARS_A_TOKEN = 4
_SIMULATED_TURNS = 3


def estimate(
    project: Project,
    trials: Iterable[tuple[Case, int]],
    scripts: Mapping[str, Script],
    baseline: Snapshot | None = None,
) -> str:
    """Returns a sentence on the calls and cost of so many trials of each case."""
    runs = calls = read = judge_calls = judge_read = 0
    for case, times in trials:
        chars = (sum(len(Message(each).text) for each in turn) for turn in scripts[case.id])
        sizes = [size // _CHARS_A_TOKEN for size in chars]
        # A simulated user is asked once for each turn that it adds, and once more to end.
        added = min(case.user.max_turns - len(sizes), _SIMULATED_TURNS) if case.user else 0
        sizes += [_JUDGE_ANSWER] * added
        runs, calls = runs + times, calls + times * len(sizes)
        # Each turn sends the earlier ones again.
        read += times * sum(sum(sizes[: n + 1]) + n * _REPLY for n in range(len(sizes)))
        asked = times * (
            sum(check.judge_calls for check in nested(case.checks)) + added + bool(case.user)
        )
        judge_calls += asked
        judge_read += asked * (_JUDGE_PROMPT + sum(sizes) + 2 * _REPLY)
    target, judge = project.config.target, project.config.judge
    each_usd = cost_of_a_trial(baseline) if baseline and baseline.target == target.label else 0
    costs = [runs * each_usd or _cost(project, target, read, calls * _REPLY)]
    if target.is_application:
        text = f"Expecting about {counted(runs, 'trial')}"
        of_judge = f" and {counted(judge_calls, 'call')} to the judge"
    else:
        text = f"Expecting about {counted(calls + judge_calls, 'call')}"
        of_judge = f", {judge_calls:,} of them to the judge"
    if judge and judge_calls:
        costs.append(_cost(project, judge, judge_read, judge_calls * _JUDGE_ANSWER))
        text += of_judge
    known = [cost for cost in costs if cost is not None]
    if not known:
        return f"{text}, at an unknown cost."
    if len(known) < len(costs):
        priced, other = ("judge", "target") if costs[0] is None else ("target", "judge")
        return f"{text}, for about {dollars(known[0])} at the {priced} and more at the {other}."
    return f"{text}, for about {dollars(sum(known))}."


def cost_of_calls(project: Project, target: Target, calls: int, chars: int) -> float | None:
    """Returns about what so many calls cost, which each send so many characters."""
    return _cost(project, target, calls * chars // _CHARS_A_TOKEN, calls * _REPLY)


def budget_sentence(project: Project) -> str:
    budget = project.config.budget
    limits = [
        budget.calls and counted(budget.calls, "call"),
        budget.cost_usd and f"${budget.cost_usd:g}",
        budget.time_s and f"{budget.time_s:g} s",
    ]
    if allowed := " or ".join(limit for limit in limits if limit):
        return f"The budget ends it at {allowed}."
    return "`--set budget.calls=N` caps it."


def cost_of_a_trial(baseline: Snapshot) -> float:
    """Returns the mean cost of the target's replies in a recorded trial, or 0 if it is unknown."""
    results = baseline.results.values()
    trials = sum(each.trials or 0 for each in results)
    return sum(each.cost_usd or 0 for each in results) / trials if trials else 0


def without_stale_prices(setup: Setup, differences: Differences) -> Setup:
    """Returns the setup without any `price` that was written for another model than today's."""
    project = setup.project
    for role in ("target", "judge"):
        target: Target | None = getattr(project.config, role)
        if not (target and target.price) or project.config.tests:
            continue
        now = target_settings(project.file, project.overrides, role)
        earlier = target_settings(project.file, {}, role), differences.old_settings(role)
        old = next((e.get("model") for e in earlier if _only_model_differs(e, now)), None)
        if old is None:
            continue
        unpriced = structs.replace(target, price=None)
        text = f"`{role}.price` was written for {quote(str(old))}"
        if project.config.limits_cost and not has_known_cost(unpriced, project.env):
            text += ". The limit on cost still goes by it, so check that it fits."
        else:
            text += f", so it was not used for {quote(target.label)}. Update it, or remove it."
            project = replace(project, config=structs.replace(project.config, **{role: unpriced}))
        setup = replace(setup, project=project, notes=[*setup.notes, Note(text, True)])
    return setup


def _only_model_differs(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    return old.get("price") == new.get("price") and old.get("model") != new.get("model")


def _cost(project: Project, target: Target, read: int, written: int) -> float | None:
    price = price_of(target, target.address(project.env))
    return price.of(Reply(input_tokens=read, output_tokens=written)) if price else None
