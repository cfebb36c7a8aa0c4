"""A project whose replies today's graders read unlike the first release's."""

from tests.workbench import numbered

# By id: the check, the reply that both releases would grade as the first did, and the real one.
STRICTER = {
    "fraction": ({"type": "number", "expected": "4"}, "4", "3/4"),
    "thought": ({"type": "contains", "expected": "Lima"}, "Lima", "<thought>Lima?</thought>Quito"),
    "refusal": ({"type": "not-refusal"}, "Sure.", "That's not something I'll help with."),
    "dash": ({"type": "not-contains", "expected": "3-5 days"}, "Soon.", "3–5 days"),
    "format": ({"type": "json", "schema": {"format": "email"}}, '"a@b.cd"', '"nobody"'),
}
KINDER = {
    "boxed": ({"type": "number", "expected": "12500"}, "500", r"\boxed{12{,}500}"),
    "promise": ({"type": "not-refusal"}, "I refuse.", "Good news: we won't charge you"),
    "tag": ({"type": "contains", "expected": "tags"}, "No.", "Use `<think>` tags."),
}
_CATEGORIES = {"stricter": STRICTER, "kinder": KINDER}
CASES = [
    {"id": i, "category": name, "input": i, "checks": [check]}
    for name, cases in _CATEGORIES.items()
    for i, (check, _, _) in cases.items()
] + numbered(3, "plain")
UNDISPUTED = {i: reply for i, (_, reply, _) in (STRICTER | KINDER).items()}
DISPUTED = {i: reply for i, (_, _, reply) in (STRICTER | KINDER).items()}
OLD_RATES = {"kinder": 0, "plain": 1, "stricter": 1}
NEW_RATES = {"kinder": 1, "plain": 1, "stricter": 0}
POLICIES = {
    "usual": {},
    "critical": {"critical": ["fraction", "thought"]},
    "floor": {"categories": {"stricter": {"floor": 0.9}}},
    "broken": {"fail_on": ["broken", "suspect"]},
}


def answering(replies):
    return lambda seen: replies.get(seen.question, "ok")


def rates(ran):
    return {name: each["pass_rate"] for name, each in ran.result["categories"].items()}


def assert_unmoved(ran):
    assert (ran.code, ran.verdict, rates(ran)) == (0, "pass", OLD_RATES), ran.out
    assert {(c["change"], c["improved"]) for c in ran.result["categories"].values()} == {(0, False)}
    assert not any(case.get("change") for case in ran.result["cases"])
