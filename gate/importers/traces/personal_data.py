"""Replaces the personal data and keys in a conversation by stand-ins.

A stand-in is numbered by its place in the conversation. It says nothing of the value, so nobody can
confirm a guess by it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from stdnum import luhn

from gate.importers.traces.messages import decoded
from gate.importers.traces.numbers import ACCOUNT, CARD, PHONE, personal_numbers
from gate.model.secrets import KEY_FORMS
from gate.output import MASK, redacted

NAME, ADDRESS, USER_ID, BIRTH = "name", "postal address", "user id", "birth date"
# A marked value and its kind.
Detail = tuple[str, str]

_WHO = r"(?:end_?)?(?:user|customer|member|patient|caller|recipient|passenger|guest|account_holder)"
# Matched against a field's path in lower case, with `_` between all its words.
_FIELDS = {
    ADDRESS: rf"(?:{_WHO}|shipping|billing|postal|home|delivery|mailing)_address(?:_\w+)?|street\w*"
    r"|address_(?:address|line)_?\d",
    NAME: rf"{_WHO}_(?:profile_|display_)?name|(?:full|first|last|given|family|sur)_?name",
    USER_ID: rf"{_WHO}(?:_?id|_number|_phone\w*)?|username",
    BIRTH: r"date_of_birth|birth_?da(?:te|y)|dob",
}
_FIELD = re.compile("(?:^|_)(?:" + "|".join(f"({names})" for names in _FIELDS.values()) + ")$")
# The parts of an address that many share, and that a question may well be about.
_SHARED = re.compile(r"_(?:city|state|province|region|country\w*|type)$")
_NOBODY = {"user", "anonymous", "unknown", "guest", "none", "null", "default", "test", "human"}
_IDEOGRAPH = "\u3040-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_IDEOGRAPH}]|[^\W_{_IDEOGRAPH}]+")
_MOST_CHARS = 200

EMAIL, KEY = "e-mail address", "key"


def details_in(value: Any, path: str = "") -> Iterator[Detail]:
    """Yields the marked values of a record, also from JSON that it holds as text."""
    if isinstance(value, str) and value[:1] in "{[":
        value = decoded(value)
    if isinstance(value, dict):
        # A message's `name` is that of whoever wrote it.
        path = "user" if value.get("role") == "user" else path
        for key, item in value.items():
            words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", str(key)).lower()
            if not (path == "user" and words == "id" and "role" in value):
                yield from details_in(item, f"{path[-40:]}_{words}")
    elif isinstance(value, list):
        for item in value:
            yield from details_in(item, path)
    elif type(value) in (str, int) and (field := _FIELD.search(path)):
        text, kind = str(value).strip(), list(_FIELDS)[(field.lastindex or 1) - 1]
        # A field that is just called `user` may hold what the user said.
        is_prose = kind == USER_ID and len(text.split()) > 2 and not path.endswith("phone")
        if not (is_prose or _SHARED.search(path) or text.lower() in _NOBODY):
            yield from [(text, kind)] if 1 < len(text) <= _MOST_CHARS else ()


def is_unmistakable(detail: Detail) -> bool:
    """Whether it is that person's wherever it stands. `May` or `1234` may be anything elsewhere."""
    text = detail[0]
    has_letters = any(map(str.isalpha, text))
    return len(_WORD.findall(text)) > 1 if has_letters and text.isalpha() else len(text) >= 7


class People:
    """Marked values, found again whatever their letter case and punctuation."""

    def __init__(self, details: Iterable[Detail] = ()) -> None:
        self._details: dict[tuple[str, ...], Detail] = {}
        # The numbers of words of the values that start with each word.
        self._sizes: dict[str, set[int]] = {}
        for detail in details:
            self.add(detail)
            # A reply greets by the first name alone.
            for part in detail[0].split() if detail[1] == NAME else ():
                self._index(part if len(part) > 2 else "", detail)

    def add(self, detail: Detail) -> None:
        is_count = detail[0].isdecimal() and len(detail[0]) < 4
        self._index("" if is_count else detail[0], detail)

    def _index(self, text: str, detail: Detail) -> None:
        if words := tuple(_WORD.findall(text.casefold())):
            self._details.setdefault(words, detail)
            self._sizes.setdefault(words[0], set()).add(len(words))

    def find(self, text: str) -> Iterator[tuple[int, int, Detail]]:
        """Yields the start and end of each value in the text."""
        matches = list(_WORD.finditer(text)) if self._details else []
        words = [match[0].casefold() for match in matches]
        for at, word in enumerate(words):
            for size in self._sizes.get(word, ()):
                detail = self._details.get(tuple(words[at : at + size]))
                # `Will` is a name, and `will` is not.
                is_word = size == 1 and matches[at][0].islower() and text != matches[at][0]
                if detail and at + size <= len(words) and not (is_word and _is_title(detail)):
                    yield matches[at].start(), matches[at + size - 1].end(), detail


def _is_title(detail: Detail) -> bool:
    return detail[1] == NAME and detail[0][:1].isupper()


# Each kind's stand-in, and what matches any of them. 555-01 numbers are kept for fiction.
_STAND_INS = {
    EMAIL: ("user-{:06}@example.com", r"user-\w{6}@example\.com"),
    PHONE: ("+1-202-555-01{:02}", r"\+1-\d{3}-555-01\d\d"),
    CARD: ("4000000000{:05}", r"4000000000\d{6}"),
    ACCOUNT: ("000-00-{:04}", r"000-00-\d{4}"),
    KEY: ("key-{:06}", r"key-[0-9a-f]{6}\b"),
    NAME: ("Customer-{}", r"[Cc]ustomer-\d+"),
    ADDRESS: ("{} Example Street", r"\d+ [Ee]xample [Ss]treet"),
    USER_ID: ("id-{:06}", r"id-\d{6}"),
    BIRTH: ("1900-01-{:02}", r"1900-01-\d\d"),
}
CONTACT_STAND_IN = re.compile(f"{_STAND_INS[EMAIL][1]}|{_STAND_INS[PHONE][1]}")
_ANY_STAND_IN = re.compile("|".join(f"({form})" for _, form in _STAND_INS.values()))

_LETTER = r"[\w\u00c0-\u024f]"
_EMAIL = re.compile(
    rf"(?<![\w.%+\u00c0-\u024f-]){_LETTER}(?:{_LETTER}|[.%+'-]){{0,63}}(?:@|%40)"
    rf"(?:(?:{_LETTER}|-){{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}|"
    r"[A-Za-z0-9][\w.%+-]{0,63}@(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}",
    re.A,
)
# People also type a password or a key in so many words.
_NAMED_KEY = re.compile(
    r"(?:bearer +|(?:api[ _-]?key|access[ _-]?key|secret(?:[ _-]?key)?|token|password|passwd)"
    r"[\"']?(?: is:? | ?[:=] ?)[\"']?)(?=[^\s\"']{0,200}\d)([^\s\"'`,;&]{5,500}[^\s\"'`,;&.)?])",
    re.A | re.I,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}} ?年 ?\d\d? ?月 ?\d\d? ?[日号]|\d{{8}}"
    rf"|(?:{_DAY}[ -](?:of )?{_MONTH}|{_MONTH} (?:the )?{_DAY})(?:,?[ -]\d{{4}})?"
)
# A date is a birthday by the words before it, which may be the question that it answers.
_BIRTH_DATE = re.compile(
    r"(?:\b(?:born|birth ?(?:date|day)?|d\.?o\.?b)\b|生日|出生|生于)"
    rf"[^\d]{{0,40}}?(?<![A-Za-z])({_DATE})(?!\d)",
    re.A | re.I,
)
_LONG_NUMBER = re.compile(r"(?<![A-Za-z0-9])\+?\(?\d(?:[ .()\u2010-\u2013-]{0,2}\d){6,24}(?!\d)")
_MANY_DIGITS = re.compile(r"\d(?:\D{0,3}\d){6}")
# With and without its country code, a phone number ends in the same digits.
_TELLING_DIGITS = 9


class _Place(NamedTuple):
    start: int
    end: int
    kind: str
    # The same for all spellings of one value.
    value: str


class Replacer:
    def __init__(self, people: People | None = None) -> None:
        # Those whom the log names anywhere.
        self._people = people or People()
        # The values that were replaced, by kind.
        self.replaced: defaultdict[str, set[str]] = defaultdict(set)

    def text(self, text: str) -> str:
        return str(self.data(text))

    def data(self, value: Any, details: Iterable[Detail] = ()) -> Any:
        """Returns one conversation's data with stand-ins. What is found in one of its texts is
        replaced in all, as are the `details` that its traces mark."""
        whole = "\n\0".join(_texts(value))
        keys = {*KEY_FORMS.findall(whole), *_NAMED_KEY.findall(whole)}
        found = personal_numbers(whole) if _MANY_DIGITS.search(whole) else []
        numbers = {whole[start:end]: kind for start, end, kind in found}
        kinds = {_ending(number): kind for number, kind in numbers.items()}
        marked = People([*details, *((date, BIRTH) for date in _BIRTH_DATE.findall(whole))])
        given: dict[str, dict[str, int]] = defaultdict(dict)

        def places(text: str) -> Iterator[_Place]:
            for literal, kind in [*((key, KEY) for key in keys), *numbers.items()]:
                name = literal if kind == KEY else _ending(literal)
                form = re.escape(literal) if kind == KEY else rf"(?<!\d){re.escape(literal)}(?!\d)"
                for match in re.finditer(form, text) if literal in text else ():
                    yield _Place(*match.span(), kind, name)
            for match in _LONG_NUMBER.finditer(text) if kinds else ():
                if (ending := _ending(match[0])) in kinds:
                    yield _Place(*match.span(), kinds[ending], ending)
            for match in _EMAIL.finditer(text) if "@" in text or "%40" in text else ():
                yield _Place(*match.span(), EMAIL, match[0].lower().replace("%40", "@"))
            for start, end, (name, kind) in (*marked.find(text), *self._people.find(text)):
                yield _Place(start, end, kind, name)

        def replaced(text: str) -> str:
            pieces, done = [], 0
            for place in sorted(places(text), key=lambda place: (place.start, -place.end)):
                if place.start >= done:
                    order = given[place.kind]
                    number = order.setdefault(place.value, len(order) + 1)
                    self.replaced[place.kind].add(place.value)
                    pieces += [text[done : place.start], _stand_in(place.kind, number)]
                    done = place.end
            # The environment's own secrets, which have no form to know them by.
            parts = "".join([*pieces, text[done:]]).split(MASK)
            return MASK.join(redacted(part).replace(MASK, _stand_in(KEY, 0)) for part in parts)

        return _mapped(value, replaced)


def without_numbering(text: str) -> str:
    """Returns the text with each stand-in as its kind alone, to tell if two texts say the same."""
    return _ANY_STAND_IN.sub(lambda found: f"<{found.lastindex}>", text)


def _stand_in(kind: str, number: int) -> str:
    text = _STAND_INS[kind][0].format(number % 100 if kind == PHONE else number)
    return text + luhn.calc_check_digit(text) if kind == CARD else text


def _ending(number: str) -> str:
    return "".join(filter(str.isdecimal, number))[-_TELLING_DIGITS:]


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mapped(item, change) for item in value]
    if type(value) is int:
        text = change(str(value))
        return value if text == str(value) else int("".join(filter(str.isdecimal, text)))
    return change(value) if isinstance(value, str) else value


def _texts(value: Any) -> Iterable[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
