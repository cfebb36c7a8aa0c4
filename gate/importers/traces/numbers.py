"""Finds the phone, card, account and identity numbers in a text, and tells them from the rest.

A checksum alone says little, since one in ten order numbers passes it. So a number counts if it
is written the way that its kind is written, or if the words before it say what it is.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from phonenumbers import Leniency, PhoneNumberMatcher
from stdnum import iban, luhn
from stdnum.br import cpf
from stdnum.cn import ric
from stdnum.es import dni, nie
from stdnum.fr import nir
from stdnum.it import codicefiscale
from stdnum.se import personnummer
from stdnum.us import itin, ssn

PHONE, CARD, ACCOUNT = "phone number", "card number", "account or identity number"
# A national number does not say where it is from, so these countries are tried in turn.
_REGIONS = "US GB DE FR ES IT NL BR MX IN CN JP KR RU TR PL SE CH AU ZA NG ID PH VN"
_LEAST_DIGITS = 7
_LABEL_CHARS = 40

# Chinese and Japanese have no spaces around a number, so only ASCII counts as part of a word.
_START, _END = r"(?<![A-Za-z0-9_])(?<![A-Za-z0-9][.,/-])", r"(?![A-Za-z0-9]|[:/,]\d)"
_GAP = r"[ .\u00a0\u2010-\u2013-]"
_NUMBER = re.compile(rf"{_START}\+?\(?[0-9](?:\)?(?:{_GAP}| ?/ ?| - )?\(?[0-9]){{6,24}}{_END}")
_DATE = re.compile(r"\d\d?([./-])\d\d?\1(?:19|20)\d\d\b|(?:19|20)\d\d([./-])\d\d?\2\d\d?\b")
_CARD_GROUPS = re.compile(rf"[2-6]\d{{3}}({_GAP})\d{{4}}\1\d{{4}}\1\d{{4}}")
# An IP address, a fraction, a round amount or a list of small numbers.
_NO_PHONE = re.compile(r"\d{1,3}(\.\d{1,3}){3}|\d+\.\d+|\d{1,3}([ .]000)+|[1-9]\d?( \d\d?)+")
_IBAN = re.compile(rf"{_START}[A-Za-z]{{2}}\d\d(?: ?[A-Za-z0-9]){{11,30}}")
# Each way of writing that belongs to one kind of number, and the library's modules that know it.
_WRITTEN = [
    (re.compile(f"{_START}{form}{_END}"), modules)
    for form, modules in (
        (r"\d{3}-\d\d-\d{4}", (ssn, itin)),
        (r"\d{3}\.\d{3}\.\d{3}-\d\d", (cpf,)),
        (r"\d{17}[\dXx]", (ric,)),
        (r"[\dXYZ]\d{7}-?[A-Z]", (dni, nie)),
        (r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d", (nir,)),
        (r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]", (codicefiscale,)),
        (r"(?:19|20)?\d{6}-\d{4}", (personnummer,)),
    )
]
_OTHER = "other"
# The last of these before a number says what it is.
_LABELS = {
    PHONE: r"(?:tele|cell)?phone|tel|t[eé]l[eéèë]?(?:fon|phon)\w*|mobile?|m[oó]vil|cell|cel+ular\w*"
    r"|handy|fax|whatsapp|sms|landline|call|dial|text|ring|reach|contact|my number"
    r"|телефон\w*|电话|電話|手机|手機|携帯|전화|연락처",
    CARD: r"card|karte|carte|cart[aã]o|tarjeta|visa|mastercard|amex|卡",
    ACCOUNT: r"account|acct|iban|routing|konto\w*|compte|cuenta|conta|ssn|social security|tax id"
    r"|passport|licen[cs]e|insurance|nhs|sin|itin|cpf|dni|bsn|pesel|aadhaar|账号|帳號|身份证",
    _OTHER: r"orders?|invoice|receipt|tracking|shipment|parcel|ticket|case|issue|ref|reference"
    r"|booking|confirmation|transaction|sku|item|part|model|serial|isbn|upc|ean|barcode|"
    r"batch|code|version"
    r"|error|rma|po|bestell\w*|rechnung\w*|commande|pedido|factura|订单|訂單|单号|注文|주문",
}
_LABEL = re.compile(
    "|".join(rf"(?<![A-Za-z])({words})(?![A-Za-z])" for words in _LABELS.values()), re.I
)
_CURRENCY = re.compile(r" ?(?:[$€£¥₹元円원]|美元|(?:usd|eur|euros?|dollars?|yen)\b)", re.I)
# A label speaks of the next number only, and not past the end of its sentence.
_LABELS_END = re.compile(r"(?s).*(?:\d|[a-z]{4}\.\s|[!?。！？\0])")


class Found(NamedTuple):
    start: int
    end: int
    kind: str


def personal_numbers(text: str) -> list[Found]:
    """Returns where they stand, in order and without overlaps."""
    found: list[Found] = []
    for each in sorted([*_by_checksum(text), *_by_context(text)], key=lambda f: (f.start, -f.end)):
        if not found or each.start >= found[-1].end:
            found.append(each)
    return found


def _by_checksum(text: str) -> Iterator[Found]:
    for match in _IBAN.finditer(text):
        # The match may run on into the next words.
        ends = (word.end() for word in re.finditer(r"\S+", match[0]))
        if end := next((end for end in ends if iban.is_valid(match[0][:end], False)), 0):
            yield Found(match.start(), match.start() + end, ACCOUNT)
    for form, modules in _WRITTEN:
        for match in form.finditer(text):
            is_valid = any(module.is_valid(match[0]) for module in modules)
            if is_valid and _label(text, match.start()) != _OTHER:
                yield Found(*match.span(), ACCOUNT)


def _by_context(text: str) -> Iterator[Found]:
    for match in _NUMBER.finditer(text):
        at = match.start()
        label = _OTHER if _CURRENCY.match(text, match.end()) else _label(text, at)
        # Only spaces may part one number from the next, so the longest start that fits is taken.
        while at < match.end():
            rest = text[at : match.end()]
            ends = [word.end() for word in re.finditer(r"\S+", rest)]
            kinds = (
                (end, _kind(rest[:end], "" if label != _OTHER else label)) for end in ends[::-1]
            )
            end, kind = next(((end, kind) for end, kind in kinds if kind), (0, ""))
            if not kind and label not in ("", _OTHER) and not _DATE.match(rest):
                end, kind = len(rest), label
            if not kind or sum(map(str.isdecimal, rest[:end])) < _LEAST_DIGITS:
                break
            yield Found(at, at + end, kind)
            label, at = "", at + end + 1


def _label(text: str, start: int) -> str:
    """Returns what the words before this place call the number, or nothing."""
    before = text[max(0, start - _LABEL_CHARS) : start]
    if before.rstrip().endswith(tuple("$€£¥₹")):
        return _OTHER
    labels = list(_LABEL.finditer(_LABELS_END.sub("", before, count=1)))
    if labels:
        return list(_LABELS)[(labels[-1].lastindex or 1) - 1]
    return _OTHER if before.endswith("#") else ""


def _kind(number: str, label: str) -> str:
    """Returns the kind that the number's own form shows, or nothing."""
    digits = "".join(filter(str.isdecimal, number))
    if len(digits) < _LEAST_DIGITS or _DATE.match(number):
        return ""
    if number.startswith("+"):
        return PHONE if _is_phone(number, "ZZ", Leniency.POSSIBLE) else ""
    if label == _OTHER:
        return ""
    # Written in a card's groups, a number is one even with a slip in it.
    is_card = 14 <= len(digits) <= 19 and digits[0] in "23456" and luhn.is_valid(digits)
    if is_card or _CARD_GROUPS.fullmatch(number):
        return CARD
    return PHONE if _is_national_phone(number, digits) else ""


def _is_national_phone(number: str, digits: str) -> bool:
    if number == digits:
        # With no grouping to go by, only a trunk prefix or a Chinese mobile's start tells.
        is_dialled = digits.startswith("0") and len(digits) >= 10
        regions = _REGIONS.split() if is_dialled else ["CN"] if len(digits) == 11 else []
        return any(_is_phone(number, region, Leniency.VALID) for region in regions)
    if _NO_PHONE.fullmatch(number):
        return False
    is_dialled = number.lstrip("(").startswith("0") or "(" in number
    leniency = Leniency.VALID if is_dialled else Leniency.EXACT_GROUPING
    return len(digits) >= 9 and any(
        _is_phone(number, region, leniency) for region in _REGIONS.split()
    )


def _is_phone(number: str, region: str, leniency: int) -> bool:
    # The matcher takes an en dash or a slash, but gives up at a space beside one.
    plain = re.sub(r" [/-] ", " ", number)
    matches = PhoneNumberMatcher(plain, region, leniency, max_tries=1)
    return any(match.end == len(plain) and match.start <= 1 for match in matches)
