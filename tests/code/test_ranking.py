"""Every preset ranks as an engineer would."""

import random
from itertools import pairwise

import pytest

from gate.model.scorecards import IDLE, PRESETS, score
from gate.model.trials import CheckResult, Part, Round, Trial
from harness.workbench import code_case

RULES = ("instructions", "reuse", "unrelated")
GROUPS = ("basic", "edge", "hidden")
# From the worst to the best. A number is a pass after that many repairs.
LADDER = ("idle", "wrong", 5, 4, 3, 2, 1, 0)


def trial(rng, names, outcome, passing=None):
    """Whatever the outcome leaves open is drawn at random. `passing` is the share of tests."""
    right = isinstance(outcome, int)
    groups = [name for name in names if name in GROUPS]
    shares = [1 if right else rng.choice([0, 1, rng.random()]) for _ in groups]
    shares = shares if passing is None else [passing] * len(groups)
    parts = {
        "complete": IDLE if outcome == "idle" else Part(True),
        "compiles": Part(True),
        **{name: Part(right or rng.random() < 0.5) for name in names if name in RULES},
        **{name: Part(each == 1, score=each) for name, each in zip(groups, shares, strict=True)},
        "contract": Part(min(shares) == 1, score=sum(shares) / len(shares)),
        **{name: Part(True, score=rng.uniform(0.2, 1)) for name in ("efficiency", "style")},
    }
    status, repairs = ("pass", outcome) if right else ("fail", rng.randrange(6))
    checks = (CheckResult(status, parts=parts),)
    rounds = tuple(Round([], checks=checks, repair=n > 0) for n in range(repairs + 1))
    return Trial("c", 1, "", status, rounds=rounds, repairable=repairs > 0 or rng.random() < 0.5)


def some_measures(rng):
    return [*rng.sample(GROUPS, rng.randint(1, 3)), *rng.sample(RULES, rng.randint(0, 3))]


@pytest.mark.parametrize("card", PRESETS.values(), ids=PRESETS)
def test_the_outcome_ranks_a_trial_whatever_its_other_measures(card):
    rng = random.Random(0)
    for _ in range(150):
        names = some_measures(rng)
        points = [score(card, [[trial(rng, names, each)]]).points for each in LADDER]
        assert all(worse < better for worse, better in pairwise(points)), points
        assert (points[0], points[-1] <= 100) == (0, True)
        broke_a_rule, stub = (trial(rng, names, "wrong", share) for share in (1, 0))
        assert score(card, [[broke_a_rule]]).points > score(card, [[stub]]).points


@pytest.mark.parametrize("card", PRESETS.values(), ids=PRESETS)
def test_a_better_outcome_in_one_trial_raises_a_suites_score(card):
    rng = random.Random(0)
    for _ in range(100):
        names, trials = some_measures(rng), rng.randint(1, 3)
        cases = [[trial(rng, names, rng.choice(LADDER)) for _ in range(trials)] for _ in range(3)]
        points = []
        for step in sorted(rng.sample(range(len(LADDER)), 2)):
            cases[0][0] = trial(rng, names, LADDER[step])
            points.append(score(card, cases).points)
        assert points[0] < points[1]


STARTER = "def double(n):\n    return n\n"
CASE = code_case(
    starter=STARTER,
    function="double",
    keep_signatures=True,
    may_change="double",
    tests=[{"args": [2], "expected": 4}],
    edge_tests=[{"args": [0], "expected": 0}],
)
STUB = "def double(n):\n    return None"


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize("card", PRESETS)
def test_real_replies_rank_in_that_order(bench, server, card):
    right = "def double(n: int) -> int:\n    return 2 * n"
    commented = '# Doubles.\ndef double(n):\n    """It\'s "twice"."""\n    return (n)'
    renamed = "def double(x):\n    return 2 * x"
    points = []
    for replies in ([commented], [STUB], [renamed], [STUB, right], [right]):
        server.script(*replies)
        bench.setup([CASE], scorecard=card, repairs=len(replies) - 1)
        points.append(bench.gate("run").result["score"]["points"])
    assert (points[0], points) == (0, sorted(set(points)))
