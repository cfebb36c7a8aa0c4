"""What excuses a loss, and what a run that could show none exits with."""

from fractions import Fraction

import pytest
from msgspec import structs

from gate.verdict.baseline import failing_on_main
from tests.verdict.scenes import baseline, decide, numbered, reruns_of_base, run, suite_of

ALWAYS, PASSES, FAILS, NEVER = (5, 5), (10, 10), (0, 10), (0, 5)
HISTORY = [numbered(a=[ALWAYS] * 10)]
FOUR_LOST = numbered(a=[FAILS] * 4 + [PASSES] * 6)
LOST = frozenset(["a0", "a1", "a2", "a3"])


def ruling(verdict):
    each = verdict.categories["a"]
    return verdict.outcome, each.drifted, each.base_fails_too


@pytest.mark.parametrize(
    ("proof", "expected"),
    [
        ({"apart": True}, ("suspect", True, False)),
        ({"apart": False, "failing_on_main": LOST}, ("suspect", True, False)),
        ({"apart": False}, ("regression", False, True)),
        ({"apart": False, "failing_on_main": frozenset()}, ("regression", False, True)),
        ({"apart": False, "failing_on_main": frozenset(["a9"])}, ("regression", False, True)),
        # Main's failure of two is no excuse for the others.
        ({"apart": False, "failing_on_main": LOST - {"a2", "a3"}}, ("regression", False, True)),
        ({"apart": True, "drift_blocks": True}, ("regression", True, False)),
        ({"apart": True, "judges_change": False}, ("regression", True, False)),
    ],
)
def test_a_base_that_fails_too_excuses_a_change_only_on_proof(proof, expected):
    assert ruling(decide(HISTORY, FOUR_LOST, base=FOUR_LOST, **proof)) == expected


def test_what_main_once_failed_is_no_excuse_if_the_base_passes_it_now():
    base = dict.fromkeys(LOST, PASSES)
    verdict = decide(HISTORY, FOUR_LOST, base=base, apart=False, failing_on_main=LOST)
    assert ruling(verdict) == ("regression", False, False)


@pytest.mark.parametrize(
    ("apart", "expected"), [(True, ("suspect", True, False)), (False, ("regression", False, True))]
)
def test_a_base_that_is_the_change_itself_needs_the_same_proof(apart, expected):
    verdict = decide(HISTORY, FOUR_LOST, state="same", apart=apart)
    assert (ruling(verdict), verdict.categories["a"].base_pass_rate) == (expected, None)


def test_a_base_that_is_the_change_itself_does_not_fail_too_where_nothing_dropped():
    stuck = numbered(a=[NEVER] * 4 + [ALWAYS] * 6)
    verdict = decide([stuck], FOUR_LOST, state="same", apart=False, floor=Fraction(9, 10))
    assert ruling(verdict) == ("regression", False, False)


@pytest.mark.parametrize(
    ("proof", "outcome"),
    [
        ({"apart": True}, "inconclusive"),
        ({"apart": False, "failing_on_main": LOST}, "inconclusive"),
        ({"apart": False}, "regression"),
        ({"apart": True, "drift_blocks": True}, "regression"),
    ],
)
def test_an_outage_of_the_base_matters_only_if_the_base_could_have_been_proof(proof, outcome):
    assert decide(HISTORY, FOUR_LOST, state="down", **proof).outcome == outcome


def test_excused_drift_is_never_recorded_as_the_baseline():
    assert not decide(HISTORY, FOUR_LOST, base=FOUR_LOST, mode="record").recordable
    assert decide(HISTORY, FOUR_LOST, base=FOUR_LOST, mode="record", accepting=True).recordable


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, False),
        ({"scheduled": True, "failing_on_main": LOST}, True),
        ({"pushed": True}, True),
        ({"pushed": True, "failing_on_main": LOST - {"a0"}}, True),
        ({"pushed": True, "failing_on_main": LOST}, False),
    ],
)
def test_a_regression_of_main_is_stored_as_proof_if_it_shows_something_new(options, kept):
    verdict = decide(HISTORY, FOUR_LOST, mode="record", **options)
    assert (verdict.outcome, verdict.recordable) == ("regression", kept)


def test_main_fails_the_cases_that_did_worse_in_its_regressions_since_the_baseline():
    first = run(numbered(a=[ALWAYS, ALWAYS, (2, 5), NEVER]), id="first", generation=1)
    after = {"verdict": "regression", "parents": ("first",), "generation": 2}
    counts = numbered(a=[FAILS, PASSES, (4, 10), FAILS, FAILS])
    broke = structs.replace(run(counts, id="broke", **after), commit="abc")
    other = run(numbered(a=[PASSES, (9, 10)]), id="other", **after)
    suite = suite_of(counts)

    def failing(history, *commit):
        return failing_on_main(history, baseline(history, suite), suite, *commit)

    assert failing([first]) is None
    assert failing([first, broke]) == failing([first, broke], "def") == {"a0"}
    assert failing([first, broke, other]) == {"a0", "a1"}
    # A rerun of a push is no proof of itself.
    assert failing([first, broke], "abc") is None
    assert failing([first, broke, other], "abc") == {"a1"}


EDITED = run(FOUR_LOST, "new", suite=suite_of(FOUR_LOST, **{i: f"{i} edited" for i in LOST}))


@pytest.mark.parametrize(
    ("options", "outcome", "stand_in"),
    [
        ({"apart": True}, "pass", "base"),
        ({"apart": False}, "regression", "old_rate"),
        ({"apart": False, "failing_on_main": LOST}, "pass", "base"),
        # Their old versions are in the exam, which guards the old rate.
        ({"apart": False, "examined": LOST}, "pass", "base"),
    ],
)
def test_a_base_lowers_the_mark_of_an_edited_case_only_on_proof(options, outcome, stand_in):
    verdict = decide(HISTORY, EDITED, base=dict.fromkeys(LOST, FAILS), **options)
    assert (verdict.outcome, verdict.stand_ins) == (outcome, dict.fromkeys(LOST, stand_in))


def test_a_base_that_holds_the_old_rate_needs_no_proof():
    verdict = decide(HISTORY, EDITED, base=dict.fromkeys(LOST, PASSES), apart=False)
    assert (verdict.outcome, verdict.stand_ins) == ("regression", dict.fromkeys(LOST, "base"))


@pytest.mark.parametrize(
    ("options", "outcome", "regraded"),
    [
        ({"only_suite": True}, "pass", sorted(LOST)),
        ({"base": dict.fromkeys(LOST, FAILS)}, "pass", sorted(LOST)),
        ({"base": dict.fromkeys(LOST, PASSES)}, "regression", sorted(LOST)),
        ({"base": dict.fromkeys(LOST, FAILS), "apart": False}, "regression", []),
        ({}, "regression", []),
    ],
)
def test_counts_by_other_graders_are_set_aside_only_on_proof(options, outcome, regraded):
    verdict = decide(HISTORY, FOUR_LOST, regraded=frozenset(FOUR_LOST), **options)
    assert (verdict.outcome, verdict.regraded) == (outcome, regraded)


def test_a_category_that_was_all_regraded_on_an_unchanged_target_passes():
    now = numbered(a=[FAILS] * 2, b=[PASSES])
    history, options = [dict.fromkeys(now, ALWAYS)], {"only_suite": True, "judges_change": False}
    verdict = decide(history, now, regraded=frozenset(now), **options)
    assert (verdict.outcome, verdict.categories["a"].compared) == ("pass", 0)


NEW = numbered(a=[PASSES] * 10, b=[FAILS] * 4 + [PASSES])


@pytest.mark.parametrize(
    ("base", "outcome"),
    [(PASSES, "regression"), (FAILS, "pass")],
)
def test_new_cases_are_compared_with_the_base(base, outcome):
    verdict = decide(HISTORY, NEW, base={f"b{n}": base for n in range(5)}, apart=False)
    assert (verdict.outcome, verdict.categories["b"].compared) == (outcome, 5)


def test_new_cases_that_fail_while_the_base_is_down_are_inconclusive():
    verdict = decide(HISTORY, NEW, state="down")
    assert [(f.kind, f.outcome) for f in verdict.categories["b"].findings] == [
        ("errors", "inconclusive")
    ]
    assert "the old version could not be run" in verdict.categories["b"].findings[0].text
    assert (verdict.exit_code, verdict.categories["a"].status) == (3, "pass")
    assert decide(HISTORY, dict.fromkeys(NEW, PASSES), state="down").exit_code == 0


def test_an_edit_to_the_suite_alone_compares_neither_its_new_nor_its_edited_cases():
    assert decide(HISTORY, NEW, only_suite=True).categories["b"].compared == 0
    verdict = decide(HISTORY, EDITED, only_suite=True)
    assert (verdict.outcome, verdict.categories["a"].compared) == ("pass", 6)
    assert decide([], NEW, only_suite=True).outcome == "pass"
    assert decide([], NEW, only_suite=True, judges_change=False).outcome == "no_baseline"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, 3),
        ({"adds_gate": True}, 0),
        ({"mode": "record"}, 0),
        ({"mode": "run"}, 0),
        ({"also_fail_on": ("no_baseline",)}, 1),
        ({"also_fail_on": ("no_baseline",), "mode": "record"}, 0),
    ],
)
def test_with_nothing_to_compare_with_a_check_is_not_green(options, code):
    verdict = decide([], FOUR_LOST, **options)
    assert (verdict.outcome, verdict.exit_code) == ("no_baseline", code)


@pytest.mark.parametrize("mode", ["check", "record"])
def test_a_suite_that_has_never_passed_could_show_no_drop(mode):
    history = [numbered(a=[NEVER] * 2)]
    verdict = decide(history, numbered(a=[FAILS] * 2), mode=mode)
    assert (verdict.outcome, verdict.exit_code, verdict.recordable) == ("no_baseline", 3, False)
    assert decide(history, numbered(a=[FAILS, (1, 10)]), mode=mode).exit_code == 0


def test_a_base_on_the_changes_packages_is_a_yardstick_only_if_it_passes_everything():
    assert decide([], FOUR_LOST, base=FOUR_LOST, apart=False).exit_code == 0
    verdict = decide([], FOUR_LOST, base=FOUR_LOST, apart=False, lends_packages=True)
    assert (verdict.outcome, verdict.exit_code) == ("no_baseline", 3)
    whole = dict.fromkeys(FOUR_LOST, PASSES)
    assert decide([], whole, base=whole, lends_packages=True).exit_code == 0
    assert decide([], FOUR_LOST, base=whole, lends_packages=True).exit_code == 1


@pytest.mark.parametrize(
    ("categories", "now", "status"),
    [
        # Chance does this once in 6 runs of one category, and once in 1.5 of four.
        (1, (7, 10), "suspect"),
        (4, (7, 10), "pass"),
        (4, (5, 10), "suspect"),
    ],
)
def test_a_dip_that_chance_brings_about_in_most_runs_is_quiet(categories, now, status):
    steady = numbered(**{name: [PASSES] * 2 for name in "abcd"[:categories]})
    verdict = decide([dict.fromkeys(steady, ALWAYS)], steady | {"a0": now})
    assert verdict.categories["a"].status == status


def traded(size, lost, fixed=1, **options):
    """Another category gains as many cases as this one loses, so that it all looks like churn."""
    before = numbered(a=[NEVER] * fixed + [ALWAYS] * (size - fixed), b=[NEVER] * 8 + [ALWAYS] * 32)
    now = numbered(a=[PASSES] * (size - lost) + [FAILS] * lost, b=[PASSES] * 32 + [FAILS] * 8)
    return decide([before], now, **options)


@pytest.mark.parametrize(("size", "most"), [(10, 2), (23, 2), (24, 3), (31, 3), (32, 4)])
def test_churn_excuses_a_net_loss_of_an_eighth_or_of_two_cases_and_no_more(size, most):
    excused, blocked = (traded(size, most + more).categories["a"] for more in (1, 2))
    assert [(each.kind, each.outcome) for each in excused.findings] == [("churn", "suspect")]
    assert excused.excuse.startswith("Any rewording may do that much: ")
    assert (blocked.status, blocked.excuse) == ("regression", "")


@pytest.mark.parametrize("fact", ["removed_answers", "crashed"])
def test_churn_never_excuses_a_lost_answer_or_a_crash(fact):
    assert traded(24, 3, facts={fact: {"a23"}}).categories["a"].status == "regression"
    # That case did not get worse.
    assert traded(24, 3, facts={fact: {"a1"}}).categories["a"].status == "suspect"


def test_the_base_is_asked_a_case_that_crashed_even_within_the_threshold():
    history, now = [numbered(a=[ALWAYS] * 40)], numbered(a=[NEVER] + [(1, 1)] * 39)
    assert reruns_of_base(history, now) == {}
    assert reruns_of_base(history, now, facts={"crashed": {"a0"}}) == {"a0": 5}


@pytest.mark.parametrize(
    ("drifted", "options", "expected"),
    [
        (10, {}, ("suspect", "drop", False)),
        (10, {"judges_change": False}, ("regression", "drop", False)),
        (10, {"drift_blocks": True}, ("regression", "drop", False)),
        (2, {}, ("suspect", "churn", True)),
    ],
)
def test_churn_beside_drift_excuses_only_the_changes_own_part(drifted, options, expected):
    before = numbered(a=[ALWAYS] * 40, b=[NEVER] * 8 + [ALWAYS] * 32)
    now = numbered(a=[FAILS] * (drifted + 3) + [PASSES] * (37 - drifted), b=[PASSES] * 32)
    now |= {f"b{n}": FAILS for n in range(32, 40)}
    base = numbered(a=[FAILS] * drifted + [PASSES] * 3)
    verdict = decide([before], now, base=base, mode="record", **options)
    [finding] = verdict.categories["a"].findings
    assert (verdict.outcome, finding.kind, verdict.recordable) == expected
    assert not verdict.categories["a"].drifted
