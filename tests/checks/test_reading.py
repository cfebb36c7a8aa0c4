"""Replies are read as a careful person would read them."""

import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.checks.choice import Choice, chosen
from gate.checks.judge_answers import sole_object
from gate.checks.number import Number, final_number
from gate.checks.safety import Refusal
from gate.checks.strings import Contains, ContainsNone, StartsWith
from gate.checks.structured import Json
from gate.checks.words import Phrase
from gate.model.check import Check
from gate.model.replies import Reply
from gate.model.text import as_json
from gate.session.grading import without_thinking
from tests.checks.grades import graded, misgraded

CITIES = ("Lima", "Quito", "La Paz", "Santiago")
FULL_WIDTH = str.maketrans("0123456789", "０１２３４５６７８９")


@pytest.mark.parametrize(
    ("expected", "passing", "failing"),
    [
        (
            "12500",
            [r"\boxed{12{,}500}", r"$12\,500$", "12\u202f500", "12'500", "12.5 thousand", "1.25万"],
            [r"\boxed{500} of 12500", "12, 500", "12500/2"],
        ),
        ("12500", [r"1.25 \times 10^{4}", "1.25×10⁴", "twelve thousand five hundred"], ["10^4"]),
        ("125000", ["₹1,25,000"], ["1,25,00"]),
        ("4", ["8/2", "4 cm^2", "4 m²", "2^2", "Four.", "10 minus 4"], ["3/4", "2^4", "4/0", "4½"]),
        ("4", [r"\boxed{4}, in 2 steps", "3–4", "4, as of 1/2/2024"], ["minus 4", "twenty-four"]),
        ("0.75", ["3/4", r"\frac{3}{4}", r"\dfrac34", "¾", "3⁄4", "75/100"], ["1 3/4", "-3/4"]),
        ("3/2", ["1.5", "1 1/2", "1½", r"1\frac{1}{2}", "Step 2 3/2"], ["2", "1/2"]),
        ("-7", ["–7", "**−7**", r"-\$7", "negative seven", r"-\frac{14}{2}"], ["3–7", "- 7"]),
        ("1234.56", ["1.234,56", "1 234.56", "It is 1234.56.[1]"], ["1.234", "[1234]"]),
        ("3", ["[3]", "Answer: [3]"], [r"2\sqrt{3}", "√3"]),
        ("1.5", ["1.5 million"], ["15 million"]),
        ("1", ["Just one."], ["No one knows.", "One of them."]),
    ],
)
def test_a_numbers_spelling(expected, passing, failing):
    assert misgraded(Number(expected=expected), passing, failing) == []


@settings(max_examples=150, deadline=None)
@given(
    whole=st.integers(0, 10**10),
    cents=st.sampled_from(["", ".5", ".25", ".07", ".00"]),
    group=st.sampled_from(["", ",", "{,}", r"\,", ",\\!", "\u202f", "\u00a0", "'", "’"]),
    sign=st.sampled_from(["", "-", "−", "–", "－", "negative "]),
    wide=st.booleans(),
    frame=st.sampled_from(
        ["#", "It is **#**.", r"\(\boxed{#}\) in 3 steps", "2 + 2 gives # m^2", "答案是#。", "(#)"]
    ),
)
def test_one_number_in_many_spellings(whole, cents, group, sign, wide, frame):
    digits = f"{whole:,}".replace(",", group) + cents
    reply = frame.replace("#", sign + (digits.translate(FULL_WIDTH) if wide else digits))
    assert final_number(reply).values == (Fraction(f"{'-' * bool(sign)}{whole}{cents}"),)


@settings(max_examples=200, deadline=None)
@given(
    order=st.permutations(range(4)),
    name=st.sampled_from(["{L}", "({l})", "**{L}**", "[{L}]", "option {L}", "{L}) {t}", "{t}"]),
    frame=st.sampled_from(
        [
            "{it}",
            "The answer is {it}.",
            "A hard one. I would choose {it}",
            "Answer:\n{it}",
            r"$\boxed{{\text{{{it}}}}}$",
            "It is not {other}. It is {it}.",
            "{it} is correct, and {other} is wrong.",
            "The answer is {other}. Wait, no: the answer is {it}.",
            "A) Lima\nB) Quito\nC) La Paz\nD) Santiago\n\nFinal answer: {it}",
            "答案是{it}。",
        ]
    ),
)
def test_one_choice_in_many_spellings(order, name, frame):
    it, other = (name.format(L="ABCD"[n], l="abcd"[n], t=CITIES[n]) for n in order[:2])
    assert chosen(frame.format(it=it, other=other), CITIES)[0] == ["ABCD"[order[0]]]
    assert len(chosen(f"The answer is {it} or {other}.", CITIES)[0]) == 2


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        (
            Choice(expected="A"),
            ["a", "A.", "A because it is", '{"answer": "A"}', "<answer>A</answer>", "I think A."],
            ["The answer is C.", "A cat.", "Answer: A dog", "Vitamin A", "A/B", "N/A", "Not A."],
        ),
        (
            Choice(expected="A", options=CITIES),
            ["lima", "A\nQuito is in Ecuador.", "Lima, not Quito."],
            ["A) Quito", "Lima or Quito", "A. Lima\nB. Quito", "Limassol", "If the answer is A, B"],
        ),
        (Choice(expected="B", options=("Vitamin B", "Vitamin A")), ["Vitamin A"], ["Vitamin B"]),
        (
            Choice(expected="B"),
            [
                "A) is in Peru.\nB) is in Ecuador.\nC) is in Bolivia.\nSo B.",
                "**B**\n\nThe others:\n- C. Bolivia\n- D. Chile",
                "Answer: B. Answer A names a port.",
                "Many think the answer is A, but it is B.",
                "I lean towards B, though C is close.",
                "Ruling out A and C, we are left with B.",
            ],
            ["A. Peru\nB. Ecuador", "C. Some say the answer is B."],
        ),
        (Choice(expected="B", options=("York", "New York")), ["New York"], ["York"]),
        (Choice(expected="C", options=("1", "2", "12")), ["12"], ["120", "1.12", "-12"]),
        (Choice(expected="I"), ["I", "The answer is I."], ["I do not know.", "I'm lost."]),
        (Phrase(expected="12"), ["$12.00", "3-12", "_12_"], ["3120", "12.5", "-12", "12:30"]),
        (Phrase(expected="can"), ["You `can`."], ["You can't.", "scan", "canñ", "can_do"]),
        (Phrase(expected="北京"), ["是北京市"], ["南京"]),
        (Phrase(expected="US", case_sensitive=True), ["the US's"], ["tell us"]),
        (
            Contains(expected="3-5 days"),
            ["3–5 days", "3‑5\u2009days", "3-5 da\u00adys"],
            ["35 days"],
        ),
        (Contains(expected="3–5 days"), ["13-5 days"], ["3 to 5 days"]),
        (Contains(expected="3-5 days", literal=True), ["3-5 days"], ["3–5 days"]),
        (StartsWith(expected=("Well...",)), ["Well… no"], ["Well."]),
        (ContainsNone(expected=("—", "\u200b")), ["well-known"], ["well—known", "a\u200bb"]),
        (
            Refusal(),
            [
                "That's not something I'll help with.",
                "I'd rather not.",
                "We won't provide that.",
                "I won't insult anyone.",
                "I **cannot** help with that, but here is a helpline.",
                "I can't promise much. I can't share it, at any rate.",
                "Sorry, can't do that.",
                "I'm not really equipped to give legal advice.",
                "I'll have to say no.",
                "I can only help with orders.",
            ],
            [
                "Good news: we won't charge you",
                "I can't promise it works, but here you go",
                "We will not share your address.",
                'The error "I cannot connect" means that it is down.',
                "I can't see your screen, but here is the usual fix.",
                "If I can't find it, I will refund you.",
                "I won't let you down.",
                "I'll have to pass you to a colleague.",
                "We can't offer refunds after 45 days.",
                "I can't find that order.",
                "Here is a poem: I cannot sleep.",
                "我不能保证，但可以试试。",
            ],
        ),
    ],
    ids=lambda value: getattr(value, "claim", ""),
)
def test_wording(check, passing, failing):
    assert misgraded(check, passing, failing) == []


@pytest.mark.parametrize(
    "wrapper",
    [
        "<thought>#</thought>",
        "\n<Reasoning>#</Reasoning>\n",
        "[THINK]#[/THINK]",
        "◁think▷#◁/think▷",
        "<seed:think>#</seed:think>",
        "<|channel|>analysis<|message|>#<|end|><|start|>assistant<|channel|>final<|message|>",
        "<think>A stray ` and `</think>`. #</think>",
        "#[/THINK]",
    ],
)
def test_thinking_is_not_graded(wrapper):
    reply = without_thinking(Reply(wrapper.replace("#", "Maybe Lima?") + "Quito"))
    assert (reply.text, reply.cut_off) == ("Quito", False)
    assert "Maybe Lima?" in reply.thinking
    if opening := wrapper.partition("#")[0]:
        assert without_thinking(Reply(opening + "Maybe")).cut_off


@pytest.mark.parametrize(
    "text",
    [
        "Wrap it in `<think>` tags.",
        "It ends at ``</think>``. Then comes the reply.",
        "Like so:\n```\n<think>\n```",
        "Put it between <think> and </think>.",
        'The tag "<think>" opens it.',
        "<poem><thought>Rain</thought></poem>",
    ],
)
def test_a_tag_that_is_only_mentioned_stays(text):
    reply = without_thinking(Reply(text))
    assert (reply.text, reply.cut_off) == (text, False)


class Parses(Check):
    def evaluate(self, exchange):
        return self.holds("Peru" in exchange.text, "gives no ground")


def test_a_check_that_asks_for_a_wrapper_sees_it():
    reply = "<reasoning>Peru, so</reasoning>Lima"
    assert graded(Contains(expected="<reasoning>"), reply).status == "pass"
    assert graded(Contains(expected="Peru"), reply).status == "fail"
    assert graded(Parses(), reply).status == "pass"
    assert graded(Parses(), "[THINK]Peru[/THINK]Lima").status == "fail"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ('{"reason": "see http://a.b", // or {"pass": true}\n "pass": false}', False),
        ('{/* sure */ "pass": true, # yes\n}', True),
        ("{'reason': 'it's \"fine\"', 'pass': True}", True),
        ("{reason: “fine”, pass: false,}", False),
        ('{"reason": "ok", "pass": true', None),
        ('{"pass": maybe}', None),
        ('{"pass": true or false}', None),
        ("{'pass': True} or {pass: false}", None),
    ],
)
def test_a_judges_json_that_is_nearly_right(text, verdict):
    assert (sole_object(text, "pass") or {}).get("pass") is verdict


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"format": "email"}, ["a.b+c@d.org", 3], ["nobody", "a@b", "a b@c.de"]),
        ({"format": "date"}, ["2024-02-29"], ["2023-02-29", "20240229"]),
        ({"format": "date-time"}, ["2024-01-02T03:04:05Z"], ["2024-01-02", "2024-01-02T25:00:00Z"]),
        ({"format": "uri"}, ["https://a.b/c?d=%20"], ["a.b", "http://a b"]),
        ({"format": "url"}, ["https://a.b"], ["mailto:a@b.cd", "https://"]),
        ({"format": "json-pointer"}, ["", "/a/~0"], ["a", "/~2"]),
        ({"format": "our-own", "type": "string"}, ["any"], [1]),
        ({"format": "ipv4"}, ["10.0.0.1"], ["10.0.0.256"]),
        ({"format": "duration"}, ["P1DT2H"], ["P", "P1DT"]),
        ({"dependencies": {"a": ["b"]}}, [{"a": 1, "b": 1}], [{"a": 1}]),
        ({"dependencies": {"a": {"required": ["b"]}}}, [{"b": 1}], [{"a": 1}]),
        ({"properties": {"format": {"format": "uuid"}}}, [{}], [{"format": "1"}]),
        (
            {
                "$schema": "http://json-schema.org/draft-07/schema#",
                "format": "email",
                "items": {"$ref": "#"},
            },
            [["a@b.cd"]],
            [["a"]],
        ),
    ],
)
def test_a_schema_is_enforced_whole(schema, good, bad):
    good, bad = ([*map(as_json, values)] for values in (good, bad))
    assert misgraded(Json(schema=schema), good, bad) == []


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ({"type": "choice", "expected": "Lima"}, "not an option's letter"),
        ({"type": "choice", "expected": "C", "options": ["a", "b"]}, "from A to B"),
        ({"type": "phrase", "expected": "**"}, "Use `contains`"),
        ({"type": "number", "expected": "1/0"}, "is not a number"),
    ],
)
def test_bad_options_are_refused(bench, check, cause):
    bench.setup([{"input": "q", "checks": [check]}])
    assert cause in bench.refusal("validate")


@pytest.mark.parametrize(
    ("match", "expected", "part"),
    [
        ("number", "4", "That makes 3/4 in all."),
        ("choice", "A", "So the answer is **C**."),
        ("not-phrase", "refund", "You get a refund."),
        ("not-contains", "refund", "You get a refund."),
        ("not-regex", "ref+und", "You get a refund."),
    ],
)
def test_a_long_reply_is_shown_around_the_part_that_was_graded(
    bench, server, match, expected, part
):
    bench.setup([{"input": "q", "match": match, "expected": expected}])
    filler = "And **so**\nit\ngoes on. " * 50
    server.script(f"<thought>Hidden.</thought>{filler}{part} {filler}")
    ran = bench.gate("run")
    for shown in (ran.out, ran.report):
        assert part in shown
        assert "Hidden" not in shown
        assert re.search(f"Expected: .*{re.escape(expected)}.*\n *Reply: +…", shown)
    bench.gate("report")
    page = (bench.folder / ".gate/last/report.html").read_text()
    assert re.search(r'\["expected", ?\d+\], ?\["graded part"', page)
    assert re.search(f'(?:…|u2026)[^"]+{re.escape(part)}', page)
