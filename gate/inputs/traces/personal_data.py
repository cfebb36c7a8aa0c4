"""Replaces the personal data and keys in a conversation by stand-ins.

A stand-in is numbered by its place in the conversation. It says nothing of the value, so nobody can
confirm a guess by it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from stdnum import luhn

from gate.inputs.traces.numbers import ACCOUNT, CARD, PHONE, personal_numbers
from gate.inputs.traces.people import ADDRESS, NAME, USER_ID, Detail, People
from gate.model.secrets import KEY_FORMS
from gate.output import MASK, redacted

EMAIL, KEY = "e-mail address", "key"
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
        own = People(details)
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
            for start, end, (name, kind) in (*own.find(text), *self._people.find(text)):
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
