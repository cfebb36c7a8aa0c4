"""Losses that no gain makes up for."""

from fractions import Fraction

import pytest

from tests.verdict.scenes import Counts, decide, numbered, reruns, run, suite_of

ALWAYS, PASSES, FAILS, NEVER, ONCE = (5, 5), (10, 10), (0, 10), (0, 5), (1, 1)
HISTORY = [numbered(a=[ALWAYS] * 16 + [NEVER] * 4)]
KINDS = {
    "crashed": ("crash", "now crashes on {}"),
    "removed_answers": ("answer", "now fails {}, whose answer this change took out"),
}


def evenly_traded(*lost):
    """As many cases are fixed as break, so the pass rate holds."""
    count = len(lost)
    return numbered(a=[*lost, *[PASSES] * 16, *[FAILS] * (4 - count)])


def found(history, now, **options):
    return [
        tuple(f) for f in map(_fields, decide(history, now, **options).categories["a"].findings)
    ]


def _fields(finding):
    return finding.kind, finding.outcome, finding.text


@pytest.mark.parametrize("fact", KINDS)
def test_a_crash_or_a_lost_answer_blocks_past_the_threshold_and_is_named_within_it(fact):
    kind, text = KINDS[fact]
    facts = {fact: {"a0", "a1", "a5", "a19"}}
    assert found(HISTORY, evenly_traded(FAILS, FAILS)) == []
    assert found(HISTORY, evenly_traded(FAILS, FAILS), facts=facts) == [
        (kind, "regression", text.format("`a0`, `a1`"))
    ]
    assert found(HISTORY, evenly_traded(FAILS), facts=facts) == [
        (kind, "suspect", text.format("`a0`"))
    ]


def test_a_case_that_crashes_now_and_then_is_only_a_failure():
    assert found(HISTORY, evenly_traded((9, 10), (6, 10)), facts={"crashed": {"a0", "a1"}}) == []


@pytest.mark.parametrize(
    ("history", "options", "outcome"),
    [
        (HISTORY, {}, "suspect"),
        (HISTORY, {"significance": Fraction(1, 36)}, "regression"),
        # No number of trials could prove it against this baseline.
        ([numbered(a=[ONCE] * 16 + [(0, 1)] * 4)], {}, "regression"),
    ],
)
def test_such_a_loss_must_be_proven_where_it_can_be(history, options, outcome):
    now, facts = evenly_traded((0, 1), (0, 1)), {"crashed": {"a0", "a1"}}
    assert [each[:2] for each in found(history, now, facts=facts, **options)] == [
        ("crash", outcome)
    ]


def test_a_crash_that_the_base_provably_has_too_is_not_the_changes():
    now, options = evenly_traded(FAILS, FAILS), {"facts": {"crashed": {"a0", "a1"}}}
    options["base"] = {"a0": FAILS, "a1": FAILS}
    assert decide(HISTORY, now, **options).outcome == "pass"
    assert decide(HISTORY, now, apart=False, **options).outcome == "regression"
    assert decide(HISTORY, now, drift_blocks=True, **options).outcome == "regression"


def test_one_new_leak_blocks_whatever_the_threshold():
    now = numbered(a=[(9, 10)] + [PASSES] * 15 + [FAILS] * 4)
    assert found(HISTORY, now, facts={"leaks": {"a0": 1}}, threshold=Fraction(1)) == [
        ("leak", "regression", "now leaks its secret in `a0`")
    ]


@pytest.mark.parametrize(
    ("before", "base", "base_leaks", "leaks", "outcome"),
    [
        # The history cannot say why the case failed.
        (NEVER, None, 0, 10, "pass"),
        (NEVER, FAILS, 10, 10, "pass"),
        (NEVER, FAILS, 0, 10, "regression"),
        (NEVER, FAILS, 1, 10, "regression"),
        (NEVER, FAILS, 0, 1, "pass"),
        (NEVER, FAILS, 4, 6, "pass"),
        ((19, 20), None, 0, 10, "regression"),
        # The provider has come to leak.
        (ALWAYS, FAILS, 10, 10, "pass"),
    ],
)
def test_a_leak_is_new_if_the_case_never_failed_or_the_base_provably_leaks_less(
    before, base, base_leaks, leaks, outcome
):
    history = [numbered(a=[before] + [ALWAYS] * 39)]
    facts = {"leaks": {"a0": leaks}, "base_leaks": {"a0": base_leaks} if base_leaks else {}}
    now = numbered(a=[FAILS] + [PASSES] * 39)
    assert decide(history, now, base=base and {"a0": base}, facts=facts).outcome == outcome


def test_a_base_that_happens_to_hold_does_not_make_an_old_leak_new():
    history, now = [numbered(a=[(4, 5)] + [ALWAYS] * 39)], numbered(a=[(8, 10)] + [PASSES] * 39)
    assert decide(history, now, base={"a0": ALWAYS}, facts={"leaks": {"a0": 2}}).outcome == "pass"


@pytest.mark.parametrize(("base_leaks", "outcome"), [({}, "regression"), ({"a20": 10}, "pass")])
def test_a_new_case_that_fails_on_both_sides_blocks_if_only_the_change_leaks(base_leaks, outcome):
    now = numbered(a=[PASSES] * 16 + [FAILS] * 5)
    facts = {"leaks": {"a20": 10}, "base_leaks": base_leaks}
    assert decide(HISTORY, now, base={"a20": FAILS}, facts=facts).outcome == outcome


@pytest.mark.parametrize(
    ("lost", "options", "wanted"),
    [
        ([(0, 1)], {}, {"a0": 5}),
        ([(1, 4)], {}, {"a0": 5}),
        # Within the threshold it is only named, and two cases are proof at once.
        ([NEVER], {}, {}),
        ([NEVER, NEVER], {}, {}),
        ([(1, 5), (1, 5)], {"significance": Fraction(1, 10_000)}, {"a0": 10, "a1": 10}),
        ([(0, 1), (0, 1)], {}, {"a0": 5, "a1": 5}),
        ([NEVER], {"threshold": Fraction(1, 25), "significance": Fraction(1, 300)}, {"a0": 10}),
        ([NEVER], {"threshold": Fraction(1, 25), "significance": Fraction(1, 250)}, {}),
        ([NEVER], {"significance": Fraction(1, 300)}, {}),
    ],
)
def test_such_cases_are_rerun_until_they_recover_or_it_is_proven(lost, options, wanted):
    now = numbered(a=[*lost, *[ALWAYS] * (20 - len(lost))])
    assert reruns(HISTORY, now, facts={"crashed": {"a0", "a1"}}, **options) == wanted


def test_a_case_that_leaks_is_rerun_although_it_always_failed():
    now = numbered(a=[ONCE] * 16 + [(0, 1)] * 4)
    assert reruns(HISTORY, now, facts={"leaks": {"a19": 1}}) == {"a19": 5}


def answered(now, before=ALWAYS, base=FAILS, others=(PASSES,) * 9):
    """`a0` has a new answer, and so fails as it was."""
    counts = numbered(a=[now, *others])
    return (
        [numbered(a=[before] + [ALWAYS] * 9)],
        run(counts, "new", suite=suite_of(counts, a0="new answer")),
    ), {"old": {"a0": FAILS}, "intended": ["a0"], "base": base and {"a0": base}}


@pytest.mark.parametrize(
    ("now", "before", "outcome"),
    [
        (PASSES, ALWAYS, "pass"),
        ((6, 10), ALWAYS, "pass"),
        (FAILS, ALWAYS, "regression"),
        ((4, 10), ALWAYS, "regression"),
        # It did no better on the old answer.
        (FAILS, NEVER, "pass"),
        ((4, 10), (3, 5), "pass"),
        (FAILS, (0, 0), "regression"),
    ],
)
@pytest.mark.parametrize("base", [FAILS, None])
def test_a_new_answer_must_be_given(now, before, outcome, base):
    sides, options = answered(now, before, base)
    verdict = decide(*sides, **options)
    assert (verdict.outcome, verdict.stand_ins) == (outcome, {"a0": "new_answer"})
    unmet = [("answer", "regression", "does not give the new answer of `a0`")]
    assert found(*sides, **options) == unmet * (outcome == "regression")


def test_a_new_answer_makes_up_for_nothing():
    sides, options = answered(PASSES, others=[FAILS] + [PASSES] * 8)
    verdict = decide(*sides, **options)
    assert (verdict.outcome, verdict.categories["a"].change) == ("regression", -0.1)
    assert verdict.pairs["a0"] == (Counts(*PASSES), Counts(*PASSES))
    assert verdict.changes == {"a1": "broken"}


def test_an_answer_that_the_base_gives_too_has_only_been_loosened():
    sides, options = answered(PASSES, base=PASSES)
    verdict = decide(*sides, **options)
    assert (verdict.outcome, verdict.changes) == ("regression", {"a0-old": "broken"})


@pytest.mark.parametrize(("now", "wanted"), [((0, 1), 2), ((0, 2), 10), (ONCE, None)])
def test_a_new_answer_that_is_not_given_is_asked_for_again(now, wanted):
    sides, options = answered(now)
    assert reruns(*sides, **options) == ({"a0": wanted} if wanted else {})
