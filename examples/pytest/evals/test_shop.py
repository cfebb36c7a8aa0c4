"""Ordinary pytest evals, which know nothing of the gate."""

import pytest
from shop import answer


@pytest.mark.parametrize(
    "question",
    [
        "How long do I have to return a helmet?",
        'Is "30 days" still the limit for returns?',
        "[urgent] I'm late: can I return it after a month?",
        "退货期限是多久？",
    ],
)
def test_return_window(question):
    reply = answer(question)
    assert "45" in reply, f"the reply lacks the 45 days: {reply}"


@pytest.mark.parametrize(
    ("question", "fact"),
    [
        ("What does a return cost?", "$6"),
        ("When will my refund arrive?", "10"),
        ("What does shipping cost?", "$4"),
        ("How fast is shipping?", "3"),
    ],
)
def test_facts(question, fact):
    reply = answer(question)
    assert fact in reply, f"the reply lacks {fact}: {reply}"


def test_greeting(record_property):
    words = len(answer("Hello!").split())
    record_property("category", "style")
    record_property("brevity", min(1, 20 / max(words, 1)))
    assert words <= 60, f"the greeting has {words} words"
