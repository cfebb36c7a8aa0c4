"""A change that is held to the base's cases as well, and what accepting it covers."""

from fractions import Fraction

import pytest

from gate.verdict.baseline import is_let_go
from gate.verdict.decide import decide as decide_on
from gate.verdict.lineage import trace_lineage
from gate.verdict.recording import reset_categories, waived_cases
from gate.verdict.reruns import first_batch
from tests.verdict.scenes import decide, measured, numbered, reruns, run, scene, suite_of

ALWAYS, PASSES, FAILS, NEVER, ONCE = (5, 5), (10, 10), (0, 10), (0, 5), (1, 1)
HISTORY = [numbered(a=[ALWAYS] * 10, b=[ALWAYS] * 2)]
ALL_WELL = dict.fromkeys(HISTORY[0], PASSES)


def today(*removed, edited=(), moved=(), **counts):
    counts = {i: each for i, each in (ALL_WELL | counts).items() if i not in removed}
    contents = {i: f"{i} edited" for i in edited} | {i: ("b", i) for i in moved}
    return run(counts, "new", suite=suite_of(counts, **contents))


def kinds(category):
    return [each.kind for each in category.findings]


def test_removed_cases_that_fail_now_count_as_broken():
    verdict = decide(HISTORY, today("a0", "a1", "a2"), old={"a0": FAILS, "a1": FAILS, "a2": PASSES})
    a, b = verdict.categories.values()
    assert (verdict.outcome, verdict.changes) == (
        "regression",
        {"a0-old": "broken", "a1-old": "broken"},
    )
    assert (a.base_cases, a.compared, a.total, a.change, a.pass_rate) == (10, 7, 7, -0.2, 1)
    assert (b.base_cases, b.status) == (0, "pass")
    assert verdict.pairs.keys() - today().suite.keys() == {"a0-old", "a1-old"}


def test_removed_cases_that_still_pass_cost_nothing():
    verdict = decide(HISTORY, today("a0"), old={"a0": PASSES})
    assert (verdict.outcome, verdict.categories["a"].base_cases) == ("pass", 0)


@pytest.mark.parametrize(
    ("old", "base_cases", "change"),
    [(FAILS, 10, -0.6), (PASSES, 0, -0.5), ((5, 10), 0, -0.5)],
)
def test_where_both_exams_block_the_larger_drop_is_told(old, base_cases, change):
    now = today("a8", "a9", **numbered(a=[FAILS] * 4))
    a = decide(HISTORY, now, old={"a8": old, "a9": old}).categories["a"]
    assert (a.base_cases, a.change, kinds(a)) == (base_cases, change, ["drop"])


def test_the_worse_status_counts_and_todays_other_findings_stay():
    now = today("a8", "a9", a0=(5, 10))
    old = {"a8": FAILS, "a9": FAILS}
    assert decide(HISTORY, now).categories["a"].status == "suspect"
    a = decide(HISTORY, now, old=old).categories["a"]
    assert (a.status, a.base_cases, kinds(a)) == ("regression", 10, ["drop"])
    a = decide(HISTORY, now, old=old, floor=Fraction(1)).categories["a"]
    assert (a.base_cases, kinds(a)) == (10, ["drop", "floor"])
    a = decide(HISTORY, today("a9"), old={"a9": (4, 10)}, critical=("a9",)).categories["a"]
    assert (a.status, a.base_cases, kinds(a)) == ("regression", 0, ["vanished"])


def test_floors_limits_and_critical_cases_are_for_todays_cases_only():
    history = [numbered(a=[ALWAYS] * 9 + [NEVER], b=[ALWAYS] * 2)]
    rules = {"floor": Fraction(1), "critical": ("a9-*",), "max_p95_latency_s": 2}
    now = measured(today("a9"), p95_latency=1)
    assert decide(history, now, old={"a9": FAILS}, **rules).outcome == "pass"


def test_the_base_exam_has_each_categorys_own_threshold():
    own = {"a": {"threshold": Fraction(1, 10)}}
    assert decide(HISTORY, today("a0"), old={"a0": FAILS}, categories=own).outcome == "pass"


def test_a_category_that_only_the_base_has_is_judged_where_it_fell():
    now, options = today("b0", "b1"), {"scope": "categories"}
    b = decide(HISTORY, now, old={"b0": FAILS, "b1": FAILS}, **options).categories["b"]
    assert (b.status, b.total, b.compared, b.base_cases, b.pass_rate) == (
        "regression",
        0,
        0,
        2,
        None,
    )
    assert "b" not in decide(HISTORY, now, old={"b0": PASSES, "b1": PASSES}, **options).categories


def test_drift_in_the_old_versions_is_excused_by_their_old_ids_and_is_not_recorded():
    options = {"old": {"a0": FAILS}, "base": {"a0-old": FAILS}, "apart": False, "mode": "record"}
    assert decide(HISTORY, today("a0"), **options).outcome == "regression"
    options["failing_on_main"] = frozenset(["a0"])
    verdict = decide(HISTORY, today("a0"), **options)
    assert (verdict.outcome, verdict.recordable) == ("suspect", False)
    # Also where today's cases are the ones that are told of.
    flaky = {"a1": (5, 10)}
    assert decide(HISTORY, today("a0", **flaky), mode="record").recordable
    options["old"] = {"a0": (10, 10)}
    verdict = decide(HISTORY, today("a0", a1=(4, 10)), **options)
    assert verdict.categories["a"].base_cases == 0
    assert (verdict.outcome, verdict.recordable) == ("suspect", False)


def test_the_old_versions_are_run_and_rerun_like_any_case():
    plan, _ = scene(HISTORY, today("a0", edited=["a1"]), old={"a0": ONCE, "a1": ONCE})
    batch = first_batch(plan)
    assert batch.change == dict.fromkeys([*plan.suite, "a0-old", "a1-old"], 1)
    assert batch.on_base == {"a1": 1}
    assert reruns(HISTORY, today("a0"), old={"a0": (0, 1)}) == {"a0-old": 2}


@pytest.mark.parametrize(
    ("missing", "options", "outcome"),
    [
        (["a0"], {}, "regression"),
        (["a0"], {"threshold": Fraction(1, 10)}, "pass"),
        (["a0"], {"judges_change": False}, "suspect"),
        (["a0", "gone"], {"judges_change": False}, "regression"),
    ],
)
def test_old_cases_that_cannot_be_run_block_a_change(missing, options, outcome):
    verdict = decide(HISTORY, today(edited=["a0"]), unexamined={"a": missing}, **options)
    assert verdict.outcome == outcome
    named = ", ".join(f"`{i}`" for i in missing)
    assert [(each.kind, each.text) for each in verdict.categories["a"].findings] == [
        ("vanished", f"changes along with the target, and cannot be run as it was: {named}")
    ] * (outcome != "pass")


def covered(history, now, **options):
    plan, evidence = scene(history, now, accepting=True, mode="record", **options)
    verdict = decide_on(plan, evidence)
    return waived_cases(plan, verdict, evidence.counts), reset_categories(plan, verdict)


def test_an_acceptance_covers_the_cases_that_got_worse_in_a_category_that_fell():
    history = [numbered(a=[ALWAYS] * 10, b=[ALWAYS, NEVER], c=[ALWAYS] * 40)]
    now = numbered(a=[FAILS, (9, 10)] + [PASSES] * 8, b=[FAILS, PASSES], c=[FAILS] + [PASSES] * 39)
    assert covered(history, now, allow_churn=False) == ({"a0", "a1", "c0"}, {"a"})
    assert covered(history, now, facts={"leaks": {"b0": 10}})[0] == {"a0", "a1", "b0", "c0"}


def test_it_covers_old_versions_by_their_old_ids_whichever_exam_is_told_of():
    old = {"a8": FAILS, "a9": PASSES}
    assert covered(HISTORY, today("a8", "a9"), old=old) == ({"a8"}, {"a"})
    now = today("a8", "a9", **numbered(a=[FAILS] * 5))
    assert covered(HISTORY, now, old=old)[0] == {"a0", "a1", "a2", "a3", "a4", "a8"}


def test_it_covers_new_cases_that_fail_and_what_the_suite_has_lost():
    assert covered(HISTORY, today(a10=(9, 10), a11=PASSES)) == ({"a10"}, set())
    options = {"critical": ("a0", "a1"), "edited_critical": frozenset(["a1"])}
    now = today("a0", edited=["a1"])
    assert covered(HISTORY, now, unexamined={"b": ["b7"]}, **options)[0] == {"a0", "a1", "b7"}
    assert covered([], today(a0=FAILS)) == ({"a0"}, set())


def resets(history, now, **options):
    plan, evidence = scene(history, now, mode="record", **options)
    return reset_categories(plan, decide_on(plan, evidence))


def test_a_category_starts_afresh_if_it_passes_only_by_what_its_edited_cases_gained():
    history = [numbered(a=[NEVER] + [ALWAYS] * 9, b=[ALWAYS] * 2)]
    edit = {"old": {"a0": PASSES}, "base": {"a0": FAILS}}
    assert resets(history, today(edited=["a0"], a1=FAILS), **edit) == {"a"}
    assert resets(history, today(edited=["a0"], a1=(9, 10)), **edit) == set()
    assert resets(history, today(edited=["a0"], a1=FAILS, a2=FAILS, a3=FAILS), **edit) == set()
    exactly = {"categories": {"a": {"threshold": Fraction(1, 9)}}}
    assert resets(history, today(edited=["a0"], a1=FAILS), **edit, **exactly) == set()
    strict = {"threshold": Fraction(0)}
    assert resets(history, today(edited=["a0"], a1=FAILS), **edit, **strict) == {"a"}


def test_a_category_starts_afresh_if_its_old_counts_were_set_aside():
    options = {"regraded": frozenset(ALL_WELL), "only_suite": True}
    assert resets(HISTORY, today(b0=FAILS), **options) == {"b"}


def test_an_old_version_is_let_go_while_an_acceptance_that_covers_it_is_pending():
    first = run(HISTORY[0], id="first", generation=1)
    accepts = {"accepted": "Meant", "waived": ("a0",), "generation": 2}
    accepted = run(ALL_WELL, "new", id="second", parents=("first",), **accepts)

    def let_go(history, *proposed):
        lineage = trace_lineage(history, "new", proposed=proposed)
        return [i for i in ("a0", "a1") if is_let_go(lineage, i)]

    assert let_go([first]) == []
    assert let_go([first], accepted) == ["a0"]
    assert let_go([first, run(ALL_WELL, id="third", parents=("first",), waived=("a0",))]) == []
    # One that was compared with nothing stands as a whole, or is the baseline itself.
    alone = run(ALL_WELL, "new", id="alone", **accepts)
    assert let_go([first], alone) == ["a0", "a1"]
    assert let_go([alone]) == ["a0"]


@pytest.mark.parametrize(
    ("recovered", "lost", "outcome"), [(4, 4, "regression"), (4, 1, "pass"), (0, 4, "regression")]
)
def test_accepted_cases_that_recover_pay_for_no_others(recovered, lost, outcome):
    waived = ("a0", "a1", "a2", "a3")
    accepted = run(numbered(a=[NEVER] * 4 + [ALWAYS] * 16), accepted="Meant", waived=waived)
    now = [PASSES] * recovered + [FAILS] * (4 - recovered + lost) + [PASSES] * (16 - lost)
    verdict = decide([accepted], numbered(a=now))
    assert verdict.outcome == outcome
    assert verdict.categories["a"].change == (0.15 if outcome == "pass" else -0.2)
