"""What an import replaces, and what it leaves."""

import re
from pathlib import Path

import pytest

from gate.importers.traces.personal_data import Replacer
from harness.trace_shapes import chat
from tests.importers.test_traces import imported


def labelled(section):
    """Each text of a section of numbers.txt, and the number in it."""
    text = Path(__file__).with_name("numbers.txt").read_text()
    lines = text.partition(f"[{section}]\n")[2].partition("\n\n")[0].splitlines()
    texts = [line.replace("\\n", "\n") for line in lines]
    return [(re.sub("[«»]", "", text), re.search("«(.*)»", text)[1]) for text in texts]


def is_gone(text, number):
    """No four of its digits in a row are left."""
    clean = re.sub(r"\+1-202-555-01\d\d|4000000000\d{6}|000-00-\d{4}", "", Replacer().text(text))
    digits, left = (re.sub(r"\D", "", each) for each in (number, clean))
    return not any(digits[at : at + 4] in left for at in range(len(digits) - 3))


def test_at_least_95_of_100_personal_numbers_are_replaced():
    rows = labelled("personal")
    missed = [text for text, number in rows if not is_gone(text, number)]
    assert (len(rows), len(missed) <= 5) == (100, True), missed


def test_at_most_3_of_100_harmless_numbers_are_replaced():
    rows = labelled("harmless")
    changed = [text for text, _ in rows if Replacer().text(text) != text]
    assert (len(rows), len(changed) <= 3) == (100, True), changed


@pytest.mark.parametrize(
    "number", ["0049 171 2345678", "(11) 91234-5678", "Phone:\n5552345678", "+44 20 7946 0958"]
)
def test_a_phone_number_is_replaced(number):
    assert re.fullmatch(r"(Phone:\n)?\+1-202-555-0101", Replacer().text(number))


def test_a_stand_in_says_nothing_of_the_value():
    texts = [f"Mail {name}@mail.example or call +1 415 555 26{n}1" for n, name in enumerate("ab")]
    assert Replacer().text(texts[0]) == Replacer().text(texts[1]) != texts[0]


def test_no_text_of_a_log_reaches_an_id_or_the_history(bench):
    question = "I am Zofia Quill, SSN 536-90-4399, IBAN DE89 3704 0044 0532 0130 00. Refund?"
    _, [case] = imported(bench, [chat(question, "Yes.")])
    assert re.fullmatch(r"trace-[0-9a-f]{8}", case["id"])
    assert not re.search("4399|3704", case["input"])
    bench.gate("record")
    assert not re.search("zofia|quill|refund", str(bench.records()), re.I)


def test_what_the_log_marks_is_replaced_wherever_it_stands(bench):
    marked = {"user": {"name": "Zofia Quill", "id": "u_81723"}, "shipping_address": "9 Larch Walk"}
    first = chat("Send 2 to 9 Larch Walk for u_81723.", "Done, Zofia.") | {"metadata": marked}
    imported(bench, [first, chat("Has zofia quill paid order 81724?", "Yes.", trace="other")])
    text = (bench.folder / "cases.yaml").read_text()
    assert not re.search("zofia|quill|larch|u_81723", text, re.I)
    assert "Send 2 to" in text and "order 81724" in text


@pytest.mark.parametrize(("flags", "kept"), [([], 100), (["--sample", "all"], 130)])
def test_an_import_keeps_a_hundred_unless_told(bench, flags, kept):
    log = [chat(f"What about item {n}?", "Fine.", trace=f"t{n}") for n in range(130)]
    assert len(imported(bench, log, *flags)[1]) == kept


@pytest.mark.parametrize(
    ("said", "date"),
    [
        ("I was born on {}.", "12 March 1985"),
        ("DOB: {}", "03/12/1985"),
        ("My date of birth is {}, thanks", "1985-03-12"),
        ("her birthday is {}", "March 3rd, 2011"),
        ("我的生日是{}。", "1985年3月12日"),
    ],
)
def test_a_date_of_birth_is_replaced_wherever_it_stands(said, date):
    asked, answered = Replacer().data([said.format(date), f"Noted: {date}"])
    assert date not in asked and answered == "Noted: 1900-01-01"


def test_a_date_that_answers_a_question_on_birth_is_replaced():
    assert Replacer().data(["What is your date of birth?", "12.03.1985"])[1] == "1900-01-01"


def test_any_other_date_stays():
    text = "It was ordered on 12 March 2026, for a birthday in 2 weeks, and came on 2026-03-20."
    assert Replacer().text(text) == text
