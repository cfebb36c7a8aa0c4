"""The audit's search, on simulated cases, and how a prompt comes apart into sentences."""

import asyncio
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.audit.guards import GuardSearch
from gate.audit.variants import spans_of, without
from gate.model.errors import Halt
from gate.model.templates import compile_template
from perf.audit import CASES, SCENES, SENTENCES, Scene, World, simulate

TEXTS = {0: "apples", 1: "pears", 2: "plums", 3: "figs"}
STEADY = {f"steady-{n}": "" for n in range(3)}


def searched(passes, cases, sentences=TEXTS):
    """`passes` gives True, False, or None for an error. The steady cases always pass."""

    async def sample(batch, tell):
        for query in batch:
            passed = query.case in STEADY or passes(query)
            tell(query, {True: "pass", False: "fail", None: "error"}[passed], "")

    search = GuardSearch(sentences, cases | STEADY, sample)
    asyncio.run(search.run())
    return [search.is_guarded(sentence) for sentence in sentences]


def test_marks_95_percent_rightly_for_a_quarter_of_the_calls():
    found = simulate(range(5000, 5020), Scene())
    assert found["right"] >= 0.95
    assert found["most_calls"] <= SENTENCES * CASES / 4


@pytest.mark.parametrize("scene", [name for name, each in SCENES.items() if not each.guessing])
def test_hard_worlds_are_marked_rightly_too(scene):
    assert simulate(range(5000, 5005), SCENES[scene])["right"] >= 0.95


@pytest.mark.parametrize("seed", range(12))
def test_a_search_that_is_cut_short_or_meets_errors_clears_no_guarded_sentence(seed):
    world, rng = World(seed, Scene(worded=0.5)), random.Random(seed)
    world.rates = {case: float(rate == 1) for case, rate in world.rates.items()}
    most, error_rate = rng.randrange(700), rng.choice([0, 0.3])

    async def sample(batch, tell):
        for query in batch:
            if world.calls >= most:
                raise Halt
            status = "pass" if world.passes(query) else "fail"
            tell(query, "error" if rng.random() < error_rate else status, "")

    async def cut_short():
        await asyncio.gather(search.run(), return_exceptions=True)

    search = GuardSearch(world.sentences, world.cases, sample)
    asyncio.run(cut_short())
    assert all(search.is_guarded(s) in (None, s in world.guarded) for s in world.sentences)


def test_a_case_that_a_respelling_flips_guards_nothing():
    marks = searched(lambda q: 0 not in q.without and q.spelling != 2, {"c": "apples"})
    assert marks == [False] * 4


def test_a_failure_that_only_one_spelling_shows_is_churn():
    marks = searched(lambda q: not (0 in q.without and q.spelling == 0), {"c": "apples"})
    assert marks == [False] * 4


def test_a_respelling_that_sinks_every_case_is_not_used():
    async def sample(batch, tell):
        for query in batch:
            tell(query, "fail" if query.spelling == 2 or 0 in query.without else "pass", "")

    search = GuardSearch(TEXTS, STEADY, sample)
    asyncio.run(search.run())
    assert (search.is_guarded(0), search.unsteady) == (True, [])


def test_sentences_that_back_each_other_up_are_each_unguarded():
    assert searched(lambda q: not {0, 2} <= q.without, {"c": ""}) == [False] * 4


def test_one_case_may_guard_several_sentences():
    assert searched(lambda q: not {0, 2} & q.without, {"c": ""}) == [True, False, True, False]


def test_one_lucky_pass_does_not_clear_a_sentence():
    marks = searched(lambda q: 0 not in q.without or q.number == 2, {"c": "apples"})
    assert marks == [True, False, False, False]


def test_a_case_that_always_meets_errors_leaves_the_rest_untested():
    def passes(query):
        return None if query.case == "down" else 0 not in query.without

    assert searched(passes, {"c": "apples", "down": ""}) == [True, None, None, None]


def test_a_target_that_breaks_down_proves_nothing_with_a_case_that_was_steady():
    is_down = False

    def passes(query):
        nonlocal is_down
        is_down |= 1 in query.without and len(query.without) == 1
        if is_down:
            return False if query.without else None
        return not {0, 1} & query.without

    assert searched(passes, {"c": "apples"}, {0: "apples", 1: "pears"})[1] is None


def split(prompt):
    return [prompt[start:end] for start, end in spans_of(prompt)]


@pytest.mark.parametrize(
    ("prompt", "sentences"),
    [
        (
            "The fee is $6. We open at 9. Be brief.",
            ["The fee is $6.", "We open at 9.", "Be brief."],
        ),
        ("## Rules\n1. Be kind.\n2. Be brief\n---", ["1. Be kind.", "2. Be brief"]),
        ("<rules>\nUse units, e.g. kg.\n</rules>", ["Use units, e.g. kg."]),
        ("{% if vip %}Say sir.{% endif %} {# A note. #}\n{{ input }}", ["Say sir."]),
        ("Greet {{ name | default('Mr. X') }}.", ["Greet {{ name | default('Mr. X') }}."]),
        ('Like so:\n```\n{"a": 1}\n```', ["Like so:", '```\n{"a": 1}\n```']),
        (f"{'Long ' * 14}and\nwrapped.\nNext", [f"{'Long ' * 14}and\nwrapped.", "Next"]),
        ("Delivery costs\n$7 in the\nUSA.\nNext", ["Delivery costs\n$7 in the\nUSA.", "Next"]),
        ("请用中文回答。不要超过两句。", ["请用中文回答。", "不要超过两句。"]),
    ],
)
def test_what_a_sentence_is(prompt, sentences):
    assert split(prompt) == sentences


@pytest.mark.parametrize(
    ("gone", "left"),
    [([0], "B b.\n\nC c. D d."), ([1], "A a.\n\nC c. D d."), ([2], "A a. B b.\n\nD d.")],
)
def test_paragraphs_stay_apart(gone, left):
    prompt = "A a. B b.\n\nC c. D d."
    assert without(prompt, [spans_of(prompt)[at] for at in gone]) == left


PIECES = ["Be kind.", " ", "\n", "```", "{{ x }}", "{% if x %}Say so. {% else %}No{% endif %}"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.data())
def test_a_template_stays_one_whatever_is_taken_out(prompt, data):
    gone = [span for span in spans_of(prompt) if data.draw(st.booleans())]
    left = without(prompt, gone)
    assert left.count("{%") == prompt.count("{%")
    assert compile_template(left)({"x": 1}).count("kind") == left.count("kind")
