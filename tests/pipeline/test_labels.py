"""A classifier's precision and recall."""

import itertools

import pytest

from tests.reports.viewing import Page

CASES = [
    {"id": f"{name}-{n}", "input": f"{name}-{n}", "match": "label", "expected": name}
    for name, size in (("urgent", 3), ("spam", 10), ("normal", 87))
    for n in range(size)
]
FALSE_ALARMS = "normal-1=urgent normal-2=urgent normal-3=urgent"


def classify(seen):
    """Names each case's class, unless the prompt says `case=class`."""
    told = dict(word.split("=") for word in seen.system.split() if "=" in word)
    return told.get(seen.question, seen.question.split("-")[0])


def changed(bench, server, old, new):
    server.answer = classify
    bench.write("system.md", f"Classify. {old}")
    bench.setup(CASES, {"system_prompt": "system.md"})
    bench.gate("record")
    bench.commit()
    bench.write("system.md", f"Classify it. {new}")


def check(bench):
    return bench.gate("check", "--base", "main")


def test_a_fall_of_precision_blocks_though_the_pass_rate_is_within_the_threshold(bench, server):
    changed(bench, server, "", FALSE_ALARMS + " spam-1=Gibberish")
    ran = check(bench)
    assert (ran.code, ran.category()["change"]) == (1, pytest.approx(-0.04))
    assert "precision of the class `urgent`, which is right 50% of the time" in ran.report
    urgent, spam = (ran.result["classes"][name] for name in ("urgent", "spam"))
    assert (urgent["baseline_precision"], urgent["precision"], spam["recall"]) == (1, 0.5, 0.9)
    normal, spam, _ = Page(bench).table('class="matrix"')
    assert (normal["urgent"], normal["normal"], spam["(other)"]) == ("3", "84", "1")
    assert bench.gate("record", "--accept", "worth it", "--base", "main").code == 0
    assert check(bench).code == 0
    assert "gibberish" not in str(bench.records()).lower()


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (FALSE_ALARMS.replace("urgent", "other"), FALSE_ALARMS, "regression"),
        (FALSE_ALARMS, FALSE_ALARMS, "pass"),
        ("normal-1=urgent", "normal-2=urgent", "pass"),
        ("normal-1=other", "normal-2=urgent", "suspect"),
    ],
)
def test_it_goes_by_which_wrong_class_was_named_before(bench, server, old, new, verdict):
    changed(bench, server, old, new)
    assert check(bench).verdict == verdict


def test_one_slip_does_not_block(bench, server):
    changed(bench, server, "", "")
    slips = itertools.count()
    server.answer = lambda s: (
        "urgent" if s.question == "normal-1" and not next(slips) else classify(s)
    )
    assert check(bench).code == 0


def test_drift_is_not_laid_to_the_change(bench, server):
    changed(bench, server, "", "")
    server.answer = lambda s: "urgent" if f"{s.question}=" in FALSE_ALARMS else classify(s)
    ran = check(bench)
    assert (ran.code, ran.verdict) == (0, "suspect")


def test_a_change_cannot_hide_it_by_another_check(bench, server):
    changed(bench, server, "", FALSE_ALARMS)
    bench.write("cases.jsonl", [case | {"match": "exact"} for case in CASES])
    assert check(bench).code == 1


def test_small_falls_of_precision_add_up(bench, server):
    """Each false alarm costs the class of 25 under 4 points of precision."""
    server.answer = classify
    names = ["urgent"] * 25 + ["normal"] * 100
    cases = [
        {"id": f"{name}-{n}", "input": f"{name}-{n}", "match": "label", "expected": name}
        for n, name in enumerate(names)
    ]
    bench.setup(cases, {"system_prompt": "system.md"})
    for alarms in ("", "normal-30=urgent"):
        bench.write("system.md", f"Classify. {alarms}")
        assert bench.gate("record").code == 0
        bench.commit()

    bench.write("system.md", "Classify it. normal-30=urgent")
    assert check(bench).verdict == "pass"

    bench.write("system.md", "Classify. normal-30=urgent normal-31=urgent")
    ran = check(bench)
    assert ran.verdict == "regression"
    assert "right 92.6% of the time, down from 100%" in ran.report

    assert bench.gate("record", "--accept", "worth it", "--base", "main").code == 0
    assert check(bench).code == 0
    bench.commit()
    bench.write("system.md", "Classify. normal-30=urgent normal-31=urgent normal-32=urgent")
    assert check(bench).verdict == "pass"
