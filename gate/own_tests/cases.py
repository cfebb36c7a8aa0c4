"""From what the first runs reported to cases, and to the baseline's tests that are missing."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from gate.model.cases import Case, Suite, Turn
from gate.model.errors import GateError
from gate.model.records import Place
from gate.model.snapshots import Snapshot
from gate.model.target import OwnTestsTarget
from gate.model.text import quote
from gate.own_tests.tool import Definitions, EvalTool
from gate.project.files.paths import shown
from gate.project.project import Project
from gate.tool_reports.results import Attempt
from gate.verdict.baseline import lost_cases
from gate.verdict.lineage import former_ids, trace_lineage
from gate.verdict.plan import Plan

DEFAULT_CATEGORY = "general"


def cases_from(
    attempts: Sequence[Attempt], project: Project, known: Sequence[Snapshot], gated: Collection[str]
) -> list[Case]:
    """Returns a case for each test. A test that did not pass may not have got as far as naming its
    category and its scores. Then the `known` runs, newest first, speak for it. `gated` are the
    metrics that have a rule."""
    by_id: dict[str, list[Attempt]] = {}
    for each in attempts:
        if each.status != "skip":
            by_id.setdefault(each.id, []).append(each)
    no_scores = _no_scores(attempts, project, gated)
    folder = project.file.parent
    definitions, cases = Definitions(folder, project.workspace.root.resolve()), []
    recorded = (known[-1].suite if known else None) or {}
    gone = _by_short_name({i: entry for i, entry in recorded.items() if i not in by_id})
    for case_id, test_attempts in by_id.items():
        test, finished = test_attempts[0], any(each.status == "pass" for each in test_attempts)
        earlier = None if finished else next((r for r in known if case_id in (r.suite or ())), None)
        names = [each.category for each in test_attempts if each.category]
        metrics = {name for each in test_attempts for name in each.numbers} - no_scores
        if earlier and earlier.suite:
            names.append(earlier.suite[case_id].category)
            metrics.update(name for name, scores in earlier.scores.items() if case_id in scores)
        line, digest = definitions.of(test)
        if old := recorded.get(case_id) or gone.get(_short_name(case_id)):
            has_moved = case_id not in recorded and not (line or test.is_data)
            if old.digest != digest and (
                has_moved or old.digest in definitions.other_digests(test)
            ):
                digest = old.digest
        cases.append(
            Case(
                case_id,
                next(iter(names), test.group or DEFAULT_CATEGORY),
                (Turn(test.input or case_id, ()),),
                digest,
                Place(shown(folder / test.file) if line else "", line),
                metrics=dict.fromkeys(sorted(metrics), (0,)),
            )
        )
    # Parallel workers report in any order.
    return sorted(cases, key=lambda case: (case.category, case.place.line, case.id))


def _short_name(case_id: str) -> str:
    """Returns a test's id without its file and classes, which tools and moves change."""
    name, bracket, parameters = case_id.partition("[")
    return name.rpartition("::")[2] + bracket + parameters


def _by_short_name(tests: Suite) -> Suite:
    """Returns those of the tests that their short names tell apart, by those names."""
    counts = Counter(map(_short_name, tests))
    return {name: entry for i, entry in tests.items() if counts[name := _short_name(i)] == 1}


def _no_scores(attempts: Sequence[Attempt], project: Project, gated: Collection[str]) -> set[str]:
    """Numbers such as a count of tokens."""
    stray = {
        name: (each.id, number)
        for each in attempts
        for name, number in each.numbers.items()
        if not 0 <= number <= 1
    }
    for name in stray.keys() & gated:
        case_id, number = stray[name]
        cause = f"`metrics`: {quote(case_id)} gives {quote(name)} as {number:g}"
        raise GateError(shown(project.file), cause, "Scale the score to run from 0 to 1")
    return set(stray)


def guarding_every_test(plan: Plan, suite: Suite, skipped: Mapping[str, Attempt]) -> Plan:
    """Returns the plan, in which a test that no longer runs is a finding. A case leaves a suite
    only by an edit that shows. A test can also just stop being run, so each is guarded as a
    critical case is. A category may go, though, if its tests have moved."""
    if not (plan.baseline and (then := plan.baseline.latest.suite)):
        return plan
    policy, kept = plan.policy, set(former_ids(then, suite).values())
    # A second entry of one name may have been a retry, which comes and goes.
    gone = {i for i in then.keys() - suite.keys() - kept if not _is_twin_of(i, suite)}
    gone -= _given_other_parameters(gone - skipped.keys(), suite.keys() - then.keys())
    lost = lost_cases(
        plan.baseline.lineage,
        suite,
        lambda i: policy.is_critical(i) or (i in gone and not policy.is_quarantined(i)),
    )
    vanished = tuple(
        name for name in plan.baseline.vanished if name in lost or name in policy.categories
    )
    baseline = structs.replace(plan.baseline, lost_critical=lost, vanished=vanished)
    return structs.replace(plan, baseline=baseline)


def _is_twin_of(case_id: str, suite: Suite) -> bool:
    name, _, number = case_id.rpartition(" #")
    return number.isdecimal() and name in suite


def _given_other_parameters(gone: Collection[str], new: Collection[str]) -> set[str]:
    """Returns the baseline's tests that now have other parameters. Such an id changes with the
    test's input. That is an edit, if no fewer are left."""

    def function(case_id: str) -> str:
        return case_id.partition("[")[0] if "[" in case_id and "::" in case_id else ""

    lost, gained = Counter(map(function, gone)), Counter(map(function, new))
    return {i for i in gone if (name := function(i)) and lost[name] <= gained[name]}


def with_recorded_tests(project: Project, history: Sequence[Snapshot]) -> Project:
    """Returns the project, with the baseline's tests as its cases. Raises GateError if the tool is
    not installed."""
    target, lineage = project.config.target, trace_lineage(history, project.fingerprint)
    assert isinstance(target, OwnTestsTarget)
    EvalTool(target, project.workspace.root, project.env)
    suite = (lineage.line[-1].suite if lineage else None) or {}
    cases = [Case(i, e.category, (Turn(i, ()),), e.digest, Place("")) for i, e in suite.items()]
    return replace(project, cases=cases)
