"""The verdicts and calls of seeded worlds, which only a change to the rules may move."""

import random

import pytest

from perf import worlds

SEEDS = range(24)


def steady(rates):
    return {i: round(rate) for i, rate in rates.items()}


def reworded(rates, rng):
    return {i: 1 - rate if rng.random() < 0.1 else rate for i, rate in rates.items()}


def check(suite, rates, changed, rng, base=None):
    history = [worlds.gate(suite, worlds.sampler(rates, rng), [], "base", recording=True)[1]]
    on_base = worlds.sampler(base or rates, rng)
    return [worlds.gate(suite, worlds.sampler(changed, rng), history, "new", base=on_base)]


def drifted(suite, rates, rng):
    today = worlds.shift_provider(rates, 0.06, rng)
    return check(suite, rates, today, rng, today)


def merges(suite, rates, rng, change):
    runs = []
    for number in range(5):
        history = [snapshot for _, snapshot, _ in runs]
        name = str(number) if change else "same"
        runs.append(worlds.gate(suite, worlds.sampler(rates, rng), history, name, recording=True))
        rates = change(rates) if change else rates
    return runs


WORLDS = {
    "unchanged": lambda s, r, rng: check(s, r, r, rng),
    "broken": lambda s, r, rng: check(s, r, worlds.break_cases(r, s, 0.1, rng), rng),
    "thin": lambda s, r, rng: check(s, r, worlds.spread_thin(r, s, 0.1, rng), rng),
    "spread": lambda s, r, rng: check(s, r, worlds.harm_all(r, 0.06, rng, thin=True), rng),
    "reworded": lambda s, r, rng: check(s, steady(r), reworded(steady(r), rng), rng),
    "reworded, noisy": lambda s, r, rng: check(s, r, reworded(r, rng), rng),
    "drifted": drifted,
    "kept": lambda s, r, rng: merges(s, r, rng, None),
    "creeping": lambda s, r, rng: merges(s, r, rng, lambda x: worlds.break_cases(x, s, 0.04, rng)),
    "rewritten": lambda s, r, rng: merges(s, steady(r), rng, lambda x: reworded(x, rng)),
}


def play(name, cases):
    """The first letter of each world's last verdict, and the calls of all the worlds."""
    suite, letters, calls = worlds.make_suite(cases), "", 0
    for seed in SEEDS:
        rng = random.Random(seed)
        runs = WORLDS[name](suite, worlds.make_rates(suite, rng), rng)
        letters += runs[-1][0].outcome[0]
        calls += sum(round(each * len(suite)) for _, _, each in runs)
    return letters, calls


PINNED = {
    ("unchanged", 8): ("ppppspppppppppsppppppppp", 1185),
    ("unchanged", 25): ("pppppppppppppppppppppppp", 2842),
    ("broken", 8): ("rprpsrppsprsprpppppsrsss", 3818),
    ("broken", 25): ("rprrrrrprrrprrrrrrrrrrrr", 10332),
    ("thin", 8): ("pppprpppspprpsrrppsrpppp", 2990),
    ("thin", 25): ("pprprprspprsrrrrrrrrrrrr", 10504),
    ("spread", 8): ("rpspsppsrrspsrprrpsrrssp", 8576),
    ("spread", 25): ("rrrrprsrrrrrsrrrrrrpprsp", 19754),
    ("reworded", 8): ("srprsrsssrssprrssrrsrpss", 1658),
    ("reworded", 25): ("ssrssrssspssspspspsssrrr", 6838),
    ("reworded, noisy", 8): ("srprsrrssrprprrrsrsrrprr", 3955),
    ("reworded, noisy", 25): ("srrrsrsrppsrsssprsrrsrrr", 12151),
    ("drifted", 8): ("sspssssspspsssssssssssss", 4672),
    ("drifted", 25): ("sssssssspssspsspsssspssp", 17577),
    ("kept", 8): ("ppsppppppppspppppspppppp", 8664),
    ("kept", 25): ("ppppppppppppppprpppppppp", 23420),
    ("creeping", 8): ("sprprsssspsrsprrrrrrrsrp", 22433),
    ("creeping", 25): ("rrrrrrrrrrrrrrrrrrrrrrrr", 66682),
    ("rewritten", 8): ("rsrrsrrrrsrrrrsrrrrrssrr", 20055),
    ("rewritten", 25): ("rrrrrrrrrrrrrrrrrrrrrrrr", 67560),
}


@pytest.mark.parametrize(("name", "cases"), PINNED)
def test_a_seeded_world_keeps_its_verdict_and_its_calls(name, cases):
    assert play(name, cases) == PINNED[name, cases]
