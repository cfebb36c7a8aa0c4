"""What is put down to churn, what is not, and the test over the whole suite."""

from fractions import Fraction
from math import exp

import pytest

from tests.verdict import scenes
from tests.verdict.scenes import decide, reruns, run

NAMES = "abcd"
# In each category of 10, the last two fail.
FAILING = {f"{name}{n}" for name in NAMES for n in (8, 9)}


def results(flipped="", trials=5, size=10):
    """The usual results, with these cases the other way round."""
    failing = FAILING ^ set(flipped.split())
    ids = [f"{name}{n}" for name in NAMES for n in range(size)]
    return {i: (0 if i in failing else trials, trials) for i in ids}


def check(flipped, history=("",), **options):
    """Each item of the history is a recorded wording, and the last is the baseline."""
    runs = [results(each) if isinstance(each, str) else each for each in history]
    return decide(runs, results(flipped, 10), **options)


def probed(*flips):
    return [
        {i: each if i in some.split() else (each[0] // 5, 1) for i, each in results(some).items()}
        for some in flips
    ]


def test_with_no_sign_of_churn_one_case_of_ten_blocks():
    assert check("a0").outcome == "regression"
    assert check("a0 b0 c0").outcome == "regression"


def test_a_change_that_fixes_as_it_breaks_is_only_suspect_and_says_why():
    verdict = check("a0 b0 c8 d9")
    [finding] = verdict.categories["a"].findings
    assert (verdict.outcome, verdict.exit_code) == ("suspect", 0)
    assert (finding.kind, finding.text) == ("churn", "dropped 10 points, from 80% to 70%")
    assert (
        verdict.categories["a"].excuse
        == "Any rewording may do that much: this change also fixed 2 cases."
    )
    assert (verdict.categories["c"].excuse, verdict.changes["a0"]) == ("", "broken")


@pytest.mark.parametrize(
    ("broken", "outcome"), [(2, "suspect"), (3, "regression"), (4, "regression"), (6, "regression")]
)
def test_harm_that_gathers_in_one_category_is_no_churn(broken, outcome):
    lost = " ".join(f"a{n}" for n in range(broken))
    assert check(f"{lost} b0 c8 d9").outcome == outcome


def test_a_fix_counts_only_once_it_has_lasted_five_trials():
    for trials, outcome in ((4, "regression"), (5, "suspect")):
        assert decide([results()], results("a0", 10) | {"c8": (trials, trials)}).outcome == outcome


@pytest.mark.parametrize(
    "strict",
    [
        {"threshold": Fraction(0)},
        {"categories": {"a": {"threshold": Fraction(0)}}},
        {"floor": Fraction(4, 5)},
        {"critical": ("a0",)},
        {"allow_churn": False},
        {"confirm": False},
        {"fail_on": ("broken",)},
        {"also_fail_on": ("broken",)},
        {"same_target": True},
        {"state": "same", "apart": False},
    ],
    ids=str,
)
def test_strict_rules_and_an_unchanged_target_get_no_allowance(strict):
    assert check("a0 c8 d9", **strict).having("regression") == ["a"]


def test_fail_on_broken_blocks_an_even_trade_and_names_the_case():
    [finding] = check("a0 a8", fail_on=("broken",)).categories["a"].findings
    assert finding.text == "has 1 case that always passed and now always fails: `a0`"
    [finding] = check("a0 a1 a8 a9", fail_on=("broken",)).categories["a"].findings
    assert finding.text == "has 2 cases that always passed and now always fail: `a0`, `a1`"
    sometimes = results("", 10) | {"a0": (1, 10), "a8": (10, 10)}
    assert decide([results()], sometimes, fail_on=("broken",)).outcome == "pass"


@pytest.mark.parametrize("base", [{"base": {"a0": (0, 10)}}, {"state": "same"}])
def test_fail_on_broken_follows_drift_blocks(base):
    verdicts = [
        check("a0 a8", fail_on=("broken",), drift_blocks=blocks, **base) for blocks in (True, False)
    ]
    assert [each.outcome for each in verdicts] == ["regression", "pass"]


def test_thin_harm_is_not_hidden_behind_an_excusable_flip():
    now = results("a0 c8 d9", 10)
    assert decide([results()], now | dict.fromkeys(["a1", "a2"], (7, 10))).outcome == "regression"
    assert decide([results()], now | {"a1": (7, 10), "a2": (8, 10)}).outcome == "suspect"


def test_an_excused_drop_needs_no_further_trials():
    now = results("", 2) | {"a0": (0, 5), "c8": (5, 5)}
    assert reruns([results()], now) == {}
    assert reruns([results()], now, allow_churn=False) == {"a0": 10}


# Earlier wordings


def test_cases_that_earlier_wordings_flipped_are_fragile_and_excused():
    history = ["a0 a1 b8 c8", "a0 a1 b0 d8 c9", ""]
    verdict = check("a0 a1", history)
    assert verdict.categories["a"].excuse == (
        "Any rewording may do that much: 2 earlier wordings of the prompt flipped 4 to 5 cases "
        "each, "
        "and 2 of the 2 that broke here had flipped before."
    )
    assert verdict.fragile == {"a0", "a1", "b0", "b8", "c8", "c9", "d8"}
    assert check("a2 a3", history).outcome == "regression"


@pytest.mark.parametrize(
    "history",
    [
        ["a0", ""],
        ["a8", ""],
        [results("a0 b8"), run(results(), "now", accepted="It is worth it")],
        [results("a0 b8"), run(results(), "now", resets=("b",))],
        [run(results("a0 b8"), "same"), run(results(), "same", improved=True)],
        ["a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b8", ""],
    ],
    ids=["a fix", "a loss", "accepted", "reset", "one target", "nearly all fixes"],
)
def test_a_step_that_was_meant_is_no_sign_of_churn(history):
    verdict = check("a0", history)
    assert (verdict.outcome, verdict.fragile) == ("regression", set())


def test_a_case_that_was_fixed_on_purpose_is_not_fragile_for_older_wordings():
    assert check("", ["a0 b0 c8", "a0", ""]).fragile == {"b0", "c8"}


def test_only_the_last_eight_wordings_count():
    history = ["a0 a8", *["b0 b8", "c0 c8"] * 4, ""]
    assert "a0" not in check("", history).fragile
    assert "a0" in check("", [history[0], *history[2:]]).fragile


def test_after_an_excused_drop_the_next_change_passes():
    history = [results(), run(results("a0"), "next", excused=("a",))]
    assert check("a0", history).outcome == "pass"
    assert check("a0", history, same_target=True).outcome == "pass"
    assert check("a0", history, allow_churn=False).outcome == "regression"


def test_excused_drops_add_up():
    """Each merge breaks one more case of `a` for good, while two cases go back and forth."""
    history, outcomes = [""], []
    for merge in range(1, 6):
        flipped = " ".join([*(f"a{n}" for n in range(merge)), "c8" if merge % 2 else "d8"])
        verdict = check(flipped, history)
        outcomes.append([finding.kind for finding in verdict.categories["a"].findings])
        history.append(flipped)
    assert (outcomes[:2], outcomes[-1]) == ([["churn"], ["churn"]], ["creep", "churn"])


# Probes

BASE = {"base": results("", 10), "drift_blocks": False}


def test_probes_that_flip_cases_excuse_a_drop():
    verdict = check("a0", probes=probed("a0 b1", "c2", "", ""), **BASE)
    assert verdict.categories["a"].excuse == (
        "Any rewording may do that much: 4 respellings of the prompt flipped 0 to 2 cases each, "
        "and 1 of the 1 that broke here had flipped before."
    )
    assert [sorted(each.flipped) for each in verdict.probes] == [["a0", "b1"], ["c2"], [], []]


@pytest.mark.parametrize(
    "probe",
    [
        probed("")[0],
        probed("a0 a1 a2 a3 a4 a5 b0 b1 b2 b3 b4")[0],
        probed("a0")[0] | dict.fromkeys(["b0", "b1", "b2"], (0, 0, 1)),
        probed("")[0] | {"a0": (0, 4)},
        probed("")[0] | {"a0": (1, 5)},
        {"a0": (0, 5)},
    ],
    ids=["no flip", "sinks the suite", "errors", "unconfirmed", "flaky", "the broken case alone"],
)
def test_a_probe_that_shows_nothing_or_is_void_excuses_nothing(probe):
    assert check("a0", probes=[probe], **BASE).outcome == "regression"


def test_a_probe_may_flip_a_quarter_of_the_suite_and_meet_a_few_errors():
    probe = probed("a0 a1 a2 a3 a4 b0 b1 b2 b3")[0] | dict.fromkeys(["c0", "c1"], (0, 0, 1))
    assert check("a0", probes=[probe], **BASE).outcome == "suspect"


def probing(flipped, history=("",), **options):
    runs = [results(each) if isinstance(each, str) else each for each in history]
    return scenes.probe_trials(runs, results(flipped, 10), **BASE | options)


def test_probes_try_the_broken_cases_then_confirm_flips_then_try_the_rest():
    assert probing("a0 b1") == [{"a0": 1, "b1": 1}] * 4
    assert probing("a0", probes=[{"a0": (0, 1)}, {"a0": (1, 1)}]) == [{"a0": 2}, {}]
    assert probing("a0", probes=[{"a0": (0, 2)}, {"a0": (1, 1)}]) == [{"a0": 5}, {}]
    rest = [i for i in results() if i != "a0"]
    step = dict.fromkeys(rest[:15], 1)
    assert probing("a0", probes=[{"a0": (0, 5)}, {"a0": (1, 1)}]) == [step, step]
    assert not any(probing("a0", probes=probed("", "")))


@pytest.mark.parametrize(
    ("cases", "flips", "goes_on"), [(19, 0, True), (20, 0, False), (20, 1, True)]
)
def test_probes_that_have_flipped_nothing_in_eighty_trials_are_given_up(cases, flips, goes_on):
    as_before = dict(list(results("", 1).items())[:cases])
    probes = [as_before | {"a0": (0, 5)}] * flips + [as_before] * (4 - flips)
    assert any(probing("a0", probes=probes)) == goes_on


def test_the_rest_is_not_probed_for_a_drop_that_it_could_not_excuse():
    lost = ["a0", "a1", "a2", "a3", "a4"]
    assert not any(probing(" ".join(lost), probes=[dict.fromkeys(lost, (1, 1))] * 4))


@pytest.mark.parametrize(
    ("flipped", "options"),
    [
        ("", {}),
        ("a0 c8 d8", {}),
        ("a0 a1 a2 a3 a4 a5", {}),
        ("a0", {"allow_churn": False}),
        ("a0 b0", {"critical": ("b0",)}),
        ("a0 b0", {"categories": {"b": {"threshold": Fraction(0)}}}),
        ("a0", {"fail_on": ("broken",)}),
        ("a0", {"state": "absent"}),
        ("a0", {"base": results("a0", 10)}),
        ("a0", {"history": [run(results(), probed=("a0",), probes=((),))]}),
    ],
    ids=[
        "no drop",
        "excused",
        "most broke",
        "off",
        "critical",
        "strict",
        "broken",
        "no base",
        "drift",
        "remembered",
    ],
)
def test_no_probe_is_paid_for_that_cannot_change_the_verdict(flipped, options):
    assert not any(probing(flipped, **options))


def test_probes_in_the_history_count_without_a_call():
    history = [run(results(), probed=tuple(results()), probes=(("a0", "b0"),))]
    verdict = check("a0", history)
    assert (
        "1 respelling of the prompt flipped 2 cases, and 1 of the 1"
        in verdict.categories["a"].excuse
    )


# The whole suite

SMALL = [f"{chr(97 + c)}{n}" for c in range(20) for n in range(2)]


def thin(passes, trials=10, **options):
    before = dict.fromkeys(SMALL, (5, 5))
    return [before], dict.fromkeys(SMALL, (passes, trials)) | options


def test_a_drop_too_thin_for_any_category_is_proven_over_all_of_them():
    verdict = decide(*thin(9, t0=(10, 10), t1=(10, 10)))
    assert (len(verdict.having("regression")), verdict.having("pass")) == (19, ["t"])
    assert verdict.categories["a"].findings[0].text == (
        "is part of a drop of 9.5 points over the whole suite, from 100% to 90.5%"
    )


def test_the_suite_may_lose_what_its_categories_together_may():
    lax = {name: {"threshold": Fraction(3, 20)} for name in "abcdefghij"}
    assert decide(*thin(9), categories=lax).outcome == "pass"
    del lax["a"]
    assert decide(*thin(9), categories=lax).outcome == "regression"


def test_the_suite_is_tested_only_when_every_case_has_all_its_trials():
    assert decide(*thin(9, t0=(9, 9))).outcome == "pass"
    assert decide(*thin(9), halted=True).having("regression") == []


def test_a_drop_of_the_whole_suite_can_be_drift():
    verdict = decide(*thin(9), base=dict.fromkeys(SMALL, (9, 10)), drift_blocks=False)
    assert (verdict.outcome, verdict.categories["a"].drifted) == ("suspect", True)


def test_first_trials_decide_whether_the_whole_suite_is_rerun():
    history, now = thin(1, 1, a0=(8, 10), a1=(9, 10))
    assert reruns(history, now, state="absent", first_trials={"a0": (0, 1), "a1": (1, 1)}) == {}
    wanted = reruns(history, now, state="absent", first_trials={"a0": (0, 1), "a1": (0, 1)})
    assert wanted == dict.fromkeys(SMALL[2:], 5)


def test_after_five_trials_the_whole_suite_goes_on_only_if_it_is_past_its_threshold():
    for fallen, wanted in ((20, set()), (22, set(SMALL[22:]))):
        history, now = thin(5, 5, **dict.fromkeys(SMALL[:fallen], (9, 10)))
        assert reruns(history, now, state="absent") == dict.fromkeys(wanted, 10)


def test_harm_in_every_category_is_not_taken_for_churn():
    before = results(size=25)
    flipped = " ".join(f"{name}{n}" for name in NAMES for n in range(3))
    assert decide([before], results(f"{flipped} a8", 10, 25)).outcome == "regression"
    even = " ".join(f"{name}{n}" for name in NAMES for n in (0, 1, 2, 8, 9))
    assert decide([before], results(even, 10, 25)).outcome == "pass"


# The odds


def test_the_odds_of_a_worked_example():
    """One passing case, which flipped. Its rate is the guess, 4.5%, before the scale."""
    scales = {exp(z / 2): exp(-((z / 0.8) ** 2) / 2) + (0.01 if z < 0 else 0) for z in range(-8, 4)}
    stays = {scale: 1 / (1 + scale * 0.045 / 0.955) for scale in scales}
    as_churn = sum(weight * (1 - stays[scale]) for scale, weight in scales.items())
    as_harm = sum(weight * (1 - 0.8 * stays[scale]) for scale, weight in scales.items())
    assert scenes.odds_of_harm({"a0": (True, True)})["a"] == pytest.approx(as_harm / as_churn)


def test_the_odds_fall_with_each_sign_of_churn():
    def odds(flipped, *wordings):
        moves = {i: (i not in FAILING, i in flipped.split()) for i in results()}
        return scenes.odds_of_harm(moves, *wordings)["a"]

    assert odds("a0 a1") > odds("a0 a1 b8") > odds("a0 a1 b8 c0") > odds("a0 a1 b8 c0 d9")
    assert (
        odds("a0 a1", "") > odds("a0 a1", "b0 b1") > odds("a0 a1", "a0 b1") > odds("a0 a1", "a0 a1")
    )
    # Gains that gather in one place say less than the same number all over.
    assert odds("a0 a1 b8 b9") > odds("a0 a1 b8 c9")
