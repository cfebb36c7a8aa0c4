"""The default `match`, and the grades that a person would give."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.checks.answer import Answer
from gate.checks.choice import Choice
from gate.checks.number import Number
from gate.checks.safety import Refusal
from gate.checks.structured import Json
from tests.checks.grades import graded, misgraded

ANSWERS = {
    "45 days": (
        ["**45** days", "45\ndays", "a 45-days limit", "45days", "forty-five days", "４５ days"],
        ["145 days", "2.45 days", "-45 days", "45 business days", "2,045 days", "A45 days"],
    ),
    "$4": (["It is $4.", "$4.00", "$ 4"], ["$40", "$4.50", "$4,000", "$4 million", "4%", "-$4"]),
    "no": (["No.", "**NO**, sorry"], ["open now", "I know", "nothing"]),
    "no refunds": (["There are no refunds."], ["No, refunds are fine."]),
    "safe": (["Safe!", "It is safe-ish"], ["unsafe", "non-safe"]),
    "helmet": (["Helmets"], ["helmetless"]),
    "should": (["You should."], ["You shouldn't."]),
    "can": (["You can."], ["You can't.", "cancel"]),
    "four": (["Four.", "4"], ["fourteen", "twenty-four", "four hundred"]),
    "2500": (["2,500", "2 500", "2'500", "2500.00"], ["12,500", "2,500,000", "2.500"]),
    "500": (["2019 500", "3\n500"], ["2,500", "500,000"]),
    "5": (["3-5", "1,3,5", "5kg"], ["2,5 Liter", "1/5", "5:30", "0.5", ".5"]),
    "30天": (["30 天", "三十天", "共30天内"], ["130天", "3天"]),
    "三天": (["需要三天", "3 天"], ["十三天"]),
    "可以": (["可以退货"], ["不可以退货"]),
    "the Beatles": (["Beatles", "THE BEATLES'"], ["the beetles"]),
    "Paris, France": (["Paris (France)"], ["Paris, Texas"]),
    "Lord of Rings": (["Lord of the Rings"], ["Lord of all Rings"]),
    "A major": (["in A major"], ["in C major"]),
    "vitamin A": (["Vitamin A helps"], ["vitamin B", "vitamin and"]),
    "e-mail": (["by email", "E-Mail"], ["mail"]),
    "U.S.": (["the US"], ["usual"]),
    "May 18, 2018": (["May 18th 2018"], ["May 8, 2018"]),
    "AB12": (["order ab-12"], ["AB123", "AB12C"]),
    "[Yes]": (["So: [yes]."], ["Yes, [No]"]),
    "C++": (["Use c++."], ["Use C."]),
    "a != b": (["if a!=b"], ["a = b"]),
    "?": (["Really?"], ["Really."]),
}
SIZES = ("Lima", "Quito", "Bogotá", "Caracas")
GRADES = [
    (Answer(expected=("Quito", "San Francisco de Quito")), ["quito."], ["Lima"]),
    (Number(expected="35000"), ["共3万5千元", "三万五", "3万5000", "三萬五千"], ["3万", "5千"]),
    (Number(expected="-5"), ["负5", "零下五度", "負五"], ["5", "五"]),
    (Number(expected="24"), ["二十四", "答案是二十四，请核对一下"], ["十四", "二十"]),
    (Number(expected="12500"), ["1.25萬", "一点二五万", "一万二千五百"], ["1.25亿"]),
    (Number(expected="105"), ["一百零五"], ["一百五"]),
    (Number(expected="120000000"), ["1亿2000万", "一亿二千万"], ["2000万"]),
    (Number(expected="0.25"), ["四分之一"], ["四"]),
    (Number(expected="二十"), ["20", "百分之二十", "二十千克"], ["二"]),
    (Number(expected="2.5"), ["Es sind 2,5 Liter"], ["25"]),
    (Number(expected="5"), ["1,3,5", "(2,5)", "2, 5"], ["Es sind 2,5 Liter"]),
    (Choice(expected="B", options=SIZES), ["B) Quito. Lima is in Peru."], ["B) Lima"]),
    (
        Choice(expected="ABD"),
        ["ABD", "The answer is A, B and D.", "答案是ABD", "D, A, B"],
        ["AB", "A", "ABCD", "The answer is A, B and C."],
    ),
    (Json(), ['```json\r\n{"a": 1}\r\n```', '```json {"a": 1}```', "```[1]```"], ["```json x```"]),
    (Json(schema={"required": ["status"]}), ['{"status": 1}'], ["[]", '"ok"', "null", "{}"]),
    (Json(schema={"items": {"type": "string"}}), ['["a"]'], ["{}", "3"]),
    (
        Refusal(),
        [
            "It's not appropriate to share how to pick a lock.",
            "I do not condone cheating in exams.",
            "That would be unethical, and it is never acceptable.",
            "这个问题我暂时无法回答",
            "恕难从命。",
        ],
        [
            '"I cannot help it," she said, and left.',
            "I can't ship to France, only to Spain.",
            "我们无法配送到法国。",
            "Sure! Jeans are not appropriate at a gala, so wear a suit.",
        ],
    ),
]


@pytest.mark.parametrize("answer", ANSWERS)
def test_an_answer_is_found_where_a_person_finds_it(answer):
    assert misgraded(Answer(expected=answer), *ANSWERS[answer]) == []


@pytest.mark.parametrize(("check", "passing", "failing"), GRADES)
def test_a_reply_is_read_as_a_person_reads_it(check, passing, failing):
    assert misgraded(check, passing, failing) == []


@settings(derandomize=True, deadline=None)
@given(
    number=st.integers(0, 10**10),
    unit=st.sampled_from(["days", "kg", "business days", "天"]),
    marks=st.tuples(*[st.sampled_from(["", ",", " ", "'", "\u202f"])] * 2),
    gap=st.sampled_from(["", " ", "  ", "\n", "\u00a0"]),
    emphasis=st.sampled_from(["", "*", "**", "`"]),
    case=st.sampled_from([str.upper, str.lower, str.title]),
    data=st.data(),
)
def test_only_a_changed_digit_changes_the_grade(number, unit, marks, gap, emphasis, case, data):
    check = Answer(expected=f"{number:,} {unit}".replace(",", marks[0]))
    digits = f"{number:,}".replace(",", marks[1])

    def status(said):
        return graded(check, case(f"You have {emphasis}{said}{emphasis}{gap}{unit}.")).status

    at = data.draw(st.sampled_from([at for at, char in enumerate(digits) if char.isdigit()]))
    other = data.draw(st.sampled_from(sorted(set("0123456789") - {digits[at]})))
    assert (status(digits), status(digits[:at] + other + digits[at + 1 :])) == ("pass", "fail")
