"""Replaces e-mail addresses, phone and card numbers and keys, each always by the same stand-in."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from gate.model.secrets import MIN_SECRET_CHARS, secrets_in
from gate.model.text import digest

EMAIL, PHONE, CARD, KEY = "e-mail address", "phone number", "card number", "key"
# Chinese and Japanese have no spaces around these, so only ASCII counts as part of a word.
_START, _END = r"(?<![A-Za-z0-9_])", r"(?![A-Za-z0-9])"
_LETTER = r"[\w\u00c0-\u024f]"
_EMAIL = re.compile(
    rf"(?<![\w.%+\u00c0-\u024f-]){_LETTER}(?:{_LETTER}|[.%+'-]){{0,63}}(?:@|%40)"
    rf"(?:(?:{_LETTER}|-){{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}|"
    r"[A-Za-z0-9][\w.%+-]{0,63}@(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}",
    re.A,
)
_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=:,\\]*(?:-----END [A-Z ]{0,30}-----)?|"
    rf"{_START}(?:(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|hf_|gsk_|xai-|npm_|whsec_|xox[a-z]-)"
    r"(?=[\w-]{0,200}[A-Z0-9])[\w-]{16,}|AIza[\w-]{30,}|A[KS]IA[A-Z0-9]{16}|"
    r"eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*)",
    re.A,
)
_NAMED_KEY = re.compile(
    r"(?:bearer +|(?:api[ _-]?key|access[ _-]?key|secret(?:[ _-]?key)?|token|password|passwd)"
    r"[\"']?(?: is:? | ?[:=] ?)[\"']?)(?=[^\s\"']{0,200}\d)([^\s\"'`,;&]{5,500}[^\s\"'`,;&.)?])|"
    r"://[^\s:/@]{1,64}:([^\s/@]{3,200})@",
    re.A | re.I,
)
_GAP = r"[ .\u00a0\u2010-\u2013-]"
_CARD = re.compile(
    rf"{_START}(?<!\d[.-])(?:[2-6]\d{{3}}(?:{_GAP}\d{{4}}){{3}}|3\d{{3}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}|"
    rf"[2-6]\d{{12,18}}){_END}(?!-\d)"
)
_PHONE = re.compile(
    rf"{_START}(?<![#$€£/])(?<![A-Za-z0-9][.-])(?:"
    rf"\+[1-9](?:{_GAP}?\(?\d\)?){{7,14}}|"  # international
    rf"(?:1{_GAP})?(?:\(\d{{3}}\){_GAP}?|\d{{3}}{_GAP})\d{{3}}{_GAP}\d{{4}}|"  # North American
    rf"\(?0[1-9]\d{{0,3}}\)?(?:{_GAP}\d{{2,8}}){{1,4}}|"  # national, with a leading 0
    rf"1[3-9]\d{_GAP}?\d{{4}}{_GAP}?\d{{4}}"  # Chinese mobile
    rf"){_END}(?![:/]\d)"
)
_NUMBER = rf"\+?\(?\d(?:\)?{_GAP}?\(?\d){{6,18}}"
_NAMED_PHONE = re.compile(
    rf"(?:{_START}(?:(?:tele|cell)?phone|tel|mobile|cell|fax|whatsapp|"
    rf"(?:call|text|reach) (?:me|us)|my number){_END}|电话|手机)"
    rf"(?:[ :：.是为号码]|number|no|is|at|on|back){{0,8}}({_NUMBER}){_END}",
    re.I,
)
_ANY_NUMBER = re.compile(rf"{_START}{_NUMBER}{_END}")
_DATE = re.compile(r"\d\d[.-]\d\d[.-]\d{4}|\d{4}-\d\d-\d\d")
_LONG_DIGITS = re.compile(r"\d(?:\D{0,2}\d){6}")
# With and without its country code, a phone number ends in the same digits.
_PHONE_DIGITS = 9


class Replacer:
    def __init__(self, env: Mapping[str, str]) -> None:
        values = (each.strip() for each in secrets_in(env))
        self._secrets = [value for value in values if len(value) >= MIN_SECRET_CHARS]
        # The stand-ins that were given out, by kind.
        self.replaced: defaultdict[str, set[str]] = defaultdict(set)

    def text(self, text: str) -> str:
        return str(self.data(text))

    def data(self, value: Any) -> Any:
        """What is found in one of its texts is replaced in all, also where nothing marks it."""
        whole = "\n\0".join(_texts(value))
        named = (found[1] or found[2] for found in _NAMED_KEY.finditer(whole))
        keys = {*_KEY.findall(whole), *named, *(key for key in self._secrets if key in whole)}
        phones = _phone_endings(whole) if _LONG_DIGITS.search(whole) else set()
        return self._replaced(value, sorted(keys, key=lambda key: (-len(key), key)), phones)

    def _replaced(self, value: Any, keys: list[str], phones: set[str]) -> Any:
        if isinstance(value, dict):
            return {key: self._replaced(item, keys, phones) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._replaced(item, keys, phones) for item in value]
        if isinstance(value, int) and not isinstance(value, bool):
            text = self._replaced(str(value), keys, phones)
            return value if text == str(value) else int(_digits(text))
        if not isinstance(value, str):
            return value
        for key in keys:
            if key in value:
                value = value.replace(key, self._stand_in(KEY, f"key-{digest(key)[:6]}"))
        if "@" in value or "%40" in value:
            value = _EMAIL.sub(self._email, value)
        if _LONG_DIGITS.search(value):
            value = self._numbers(value, phones)
        return value

    def _numbers(self, text: str, phones: set[str]) -> str:
        def phone(found: re.Match[str]) -> str:
            if (ending := _digits(found[0])[-_PHONE_DIGITS:]) not in phones:
                return found[0]
            # 555-0100 to 555-0199 are kept for fiction in every North American area.
            area, line = divmod(int(digest(ending), 16) % 80_000, 100)
            return self._stand_in(PHONE, f"+1-{200 + area}-555-01{line:02}")

        text = _CARD.sub(self._card, text)
        return _ANY_NUMBER.sub(phone, _PHONE.sub(phone, text)) if phones else text

    def _email(self, found: re.Match[str]) -> str:
        address = found[0].lower().replace("%40", "@")
        return self._stand_in(EMAIL, f"user-{digest(address)[:6]}@example.com")

    def _card(self, found: re.Match[str]) -> str:
        digits = _digits(found[0])
        # Written in a card's groups, a number is one even with a slip in it.
        if digits == found[0] and _luhn(digits):
            return found[0]
        stem = f"4000000000{int(digest(digits), 16) % 100_000:05}"
        return self._stand_in(CARD, f"{stem}{-_luhn(stem + '0') % 10}")

    def _stand_in(self, kind: str, text: str) -> str:
        self.replaced[kind].add(text)
        return text


def _texts(value: Any) -> Iterable[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _phone_endings(text: str) -> set[str]:
    return {
        _digits(number)[-_PHONE_DIGITS:]
        for number in (*_NAMED_PHONE.findall(text), *_PHONE.findall(text))
        if _is_phone(number) or (len(_digits(number)) < 16 and not _PHONE.fullmatch(number))
        if not _DATE.match(number)
    }


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))


def _is_phone(number: str) -> bool:
    return (8 if number.startswith("+") else 10) <= len(_digits(number)) <= 15


def _luhn(digits: str) -> int:
    """0 for a valid card number."""
    values = [int(digit) for digit in reversed(digits)]
    return (sum(values[::2]) + sum(sum(divmod(2 * value, 10)) for value in values[1::2])) % 10
