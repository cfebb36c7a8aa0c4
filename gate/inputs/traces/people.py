"""Finds what a log itself marks as a user's name, address or id, and where else that stands."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from gate.inputs.traces.messages import decoded

NAME, ADDRESS, USER_ID = "name", "postal address", "user id"
# A marked value and its kind.
Detail = tuple[str, str]

_WHO = r"(?:end_?)?(?:user|customer|member|patient|caller|recipient|passenger|guest|account_holder)"
# Matched against a field's path in lower case, with `_` between all its words.
_FIELDS = {
    ADDRESS: rf"(?:{_WHO}|shipping|billing|postal|home|delivery|mailing)_address(?:_\w+)?|street\w*"
    r"|address_(?:address|line)_?\d",
    NAME: rf"{_WHO}_(?:profile_|display_)?name|(?:full|first|last|given|family|sur)_?name",
    USER_ID: rf"{_WHO}(?:_?id|_number|_phone\w*)?|username",
}
_FIELD = re.compile("(?:^|_)(?:" + "|".join(f"({names})" for names in _FIELDS.values()) + ")$")
# The parts of an address that many share, and that a question may well be about.
_SHARED = re.compile(r"_(?:city|state|province|region|country\w*|type)$")
_NOBODY = {"user", "anonymous", "unknown", "guest", "none", "null", "default", "test", "human"}
_IDEOGRAPH = "\u3040-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_IDEOGRAPH}]|[^\W_{_IDEOGRAPH}]+")
_MOST_CHARS = 200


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
