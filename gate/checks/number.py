"""The check on a reply's last number, and the reading of numbers however they are spelled."""

import re
import unicodedata
from collections import deque
from fractions import Fraction
from math import isfinite
from typing import NamedTuple

from gate.checks.strings import ASCII_TWINS
from gate.model.check import Check, Exchange
from gate.model.options import NonNegative
from gate.model.text import clip, quote
from gate.model.trials import CheckResult

_MAX_CHARS = 1000
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
# One for one, so that a place in the plain text is that place in the reply. The Chinese comma
# separates clauses, never thousands, and a no-break or thin space holds a number together.
_MARKS = str.maketrans("，。‐‑‒–﹣⁄∕\u00a0\u202f\u2007", ";;-----//\u2009\u2009\u2009")
SIMPLIFIED = str.maketrans("萬億負兩點", "万亿负两点")
_PLAIN = ASCII_TWINS | _MARKS | SIMPLIFIED
_CHINESE_DIGITS = {char: n for n, char in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_CHINESE_UNITS = {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}
_DIGIT = "[零〇一二三四五六七八九]"
_COUNT = r"(?:\d{1,9}+(?:\.\d{1,9}+)?|[一二两三四五六七八九](?:点[零一二三四五六七八九]{1,9})?)"
# Not the 千 of a kilogram, nor the 百 of a percentage.
_UNIT = "(?:[十万亿]|千(?![克米瓦])|百(?!分))"
CHINESE_NUMERAL = (
    rf"(?:(?:{_COUNT}{_UNIT}{{1,3}}+|十{_UNIT}{{0,2}}+)(?:零?{_COUNT}{_UNIT}{{1,3}}+){{0,12}}+"
    rf"(?:零?{_COUNT}|点{_DIGIT}{{1,9}})?"
    rf"|{_DIGIT}{{3,15}}+(?=年)|(?:{_DIGIT}|两)(?:点{_DIGIT}{{1,9}}+(?![十刻]){_UNIT}{{0,3}}+)?)"
)
_SCALES = {
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
    "百": 100,
    "千": 10**3,
    "万": 10**4,
    "亿": 10**8,
}
_GROUP = r"(?:,(?:\\!)?|\{,\}|\\[, ]|['_\u2009 ])"
_UNSIGNED = rf"""(?:
    (?:\d{{1,3}}(?:{_GROUP}\d{{3}})++(?!\d) | \d\d?(?:,\d\d){{1,6}},\d{{3}}(?!\d) | \d++)(?:\.\d++)?
  | (?<![\w.])\.\d++
)"""
_NUMBER = re.compile(
    rf"""
    (?P<no_number>
        (?<=[a-z}}])\^\{{?-?\d++          # the power of a unit: cm^2
      | (?:(?<=[\w.\]]\[)|(?<=\.\ \[))\d\d?(?=\])   # a citation: [1]
      | \d++(?:/\d++){{2,}}+(?=\Z|\D)     # a date
    )
  | (?:
        # After a word or number, a dash is no sign, and `minus` subtracts.
        (?P<minus>(?<![a-z\d)%°-])(?<![\w%]\*\*)-|负|\bnegative\ |(?<![\d%]\ )\bminus\ )
        (?:\\?[$€£¥￥])?
    )?
    (?:
        (?:(?<![\d.,])(?P<whole>\d{{1,3}}+)(?:\ and\ |\s)?)?
        (?:
            \\[dtc]?frac(?:\{{(?P<top>-?{_UNSIGNED})\}}|(?P<top1>\d))
                        (?:\{{(?P<bottom>{_UNSIGNED})\}}|(?P<bottom1>\d))
          | (?P<vulgar>[¼-¾⅐-⅞])
          | (?<!\d)(?P<top2>\d\d?)/(?P<bottom2>\d\d?)(?![.,/]?\d)
        )
      | (?P<root>(?:\d{{1,9}}+\ ?)?(?:\\sqrt\{{?|√)\d++)
      | (?P<continental>
            (?:\d{{1,3}}+(?:\.\d{{3}}){{1,6}}+ | (?<![\d(\[{{])(?<!\d,)\d++),\d\d?(?![.,]?\d)
        )
      | (?=\d[\d.]{{0,18}}+[百千万亿][\d零百千万亿])(?P<chinese>{CHINESE_NUMERAL})
      | (?P<digits>{_UNSIGNED})
        (?:
            /(?P<divisor>{_UNSIGNED})
          | e(?P<tens>[-+]?\d{{1,3}})(?!\w)
          | (?P<times>\ ?(?:[x×*·]|\\times|\\cdot)\ ?10)?
            (?:\^[{{(]?(?P<power>[-+]?\d{{1,3}})(?![.]?\d)[}})]?
              |(?P<raised>[⁻⁺]?[⁰¹²³⁴-⁹]{{1,3}}))
        )?
    )
    (?:\s?(?P<scale>(?:hundred|thousand|[mb]illion|trillion)\b|[百千万亿](?![克米瓦分])))?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BOXED = re.compile(r"\\boxed ?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\}){1,200}+)\}")
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_WORD = rf"(?:{'|'.join([*NUMBER_WORDS, *filter(str.isascii, _SCALES)])})\b"
_IN_WORDS = re.compile(
    # `One` is as often a pronoun.
    r"\b(?P<pronoun>(?:no|any|the|this|that|which|each|a \w+) one\b(?![ -](?:hundred|thousand))"
    r"|one (?:of|another|moment|can|could|would|might|must)\b)"
    rf"|\b(?P<minus>(?:minus|negative) )?{_WORD}(?:(?:[ -]|(?<=[dn]) and ){_WORD}){{0,20}}"
    # Many Chinese words hold a numeral, and name no number.
    r"|(?P<idiom>一[下些样般共定起直切致旦向再同]|[统唯万同进哪每这那]一|十分(?![钟之])|零[件售食钱])"
    rf"|(?P<below>负|零下)?(?:(?P<parts>{CHINESE_NUMERAL})分之)?(?P<chinese>{CHINESE_NUMERAL})",
    re.IGNORECASE | re.ASCII,
)


class Number(Check):
    """The reply's last number equals `expected`, give or take `tolerance`. A number in `\\boxed{}`
    counts as the last."""

    digest_name = "Number"

    expected: str
    """The right number, like `1234.5`."""
    tolerance: NonNegative = 0
    """How far off the reply may be, either way. With `0.5`, 9.5 and 10.5 both pass for 10."""

    def __post_init__(self) -> None:
        self._wanted()

    def _wanted(self) -> Fraction:
        if (value := sole_number(self.expected)) is not None:
            return value
        raise ValueError(
            f"{quote(self.expected)} is not a number. Write it like `1234.5`, with a point"
        )

    def _is_close(self, value: Fraction) -> bool:
        gap = abs(value - self._wanted())
        return gap <= (Fraction(str(self.tolerance)) if isfinite(self.tolerance) else gap)

    def evaluate(self, exchange: Exchange) -> CheckResult:
        if (last := final_number(exchange.text)) is None:
            return CheckResult("fail", f"has no number; expected {self.expected}")
        reason = f"its last number is {clip(last.text, 40)}, not {self.expected}"
        return self.holds(any(map(self._is_close, last.values)), reason, at=last.at)

    @property
    def claim(self) -> str:
        return f"its last number is {self.expected}" + (
            f" ± {self.tolerance:g}" if self.tolerance else ""
        )


# Reads the numbers in a text, however they are spelled.


class Numeral(NamedTuple):
    text: str
    at: int
    # `1.5 million` also answers a question that asks for millions. `1/0` and `√2` have no value.
    values: tuple[Fraction, ...]


def sole_number(text: str) -> Fraction | None:
    """Returns the value of a text that is one number and no more."""
    plain = text.translate(_PLAIN).strip(" \u2009$€£¥%+")
    if (words := _IN_WORDS.fullmatch(plain)) and words["chinese"]:
        return next(iter(_from_chinese(words)), None)
    found = _NUMBER.fullmatch(plain)
    return next(iter(_values(found)), None) if found and not found["no_number"] else None


def final_number(text: str) -> Numeral | None:
    """Returns the reply's final number: the last in the last `\\boxed{}`, or else the last in
    digits, or else the last in words."""
    plain = text if text.isascii() else text.translate(_PLAIN)
    boxes = [box.span(1) for box in deque(_BOXED.finditer(plain), 1)]
    for start, end in [*boxes, (0, len(plain))]:
        numbers = (each for each in _NUMBER.finditer(plain, start, end) if not each["no_number"])
        for last in deque(numbers, 1):
            return Numeral(text[last.start() : last.end()], last.start(), _values(last))
    in_words = (
        each for each in _IN_WORDS.finditer(plain) if not (each["pronoun"] or each["idiom"])
    )
    for last in deque(in_words, 1):
        values = _from_chinese(last) if last["chinese"] else (_from_words(last),)
        return Numeral(text[last.start() : last.end()], last.start(), values)
    return None


def _values(found: re.Match[str]) -> tuple[Fraction, ...]:
    if len(found[0]) >= _MAX_CHARS or found["root"]:
        return ()
    try:
        if found["chinese"]:
            value = chinese_value(found["chinese"])
        elif found["digits"] or found["continental"]:
            value = _from_digits(found)
        else:
            value = _from_fraction(found)
    except ZeroDivisionError:
        return ()
    value = -value if found["minus"] else value
    return (value * _SCALES[found["scale"].casefold()], value) if found["scale"] else (value,)


def _from_digits(found: re.Match[str]) -> Fraction:
    value = _decimal(found["digits"] or found["continental"].replace(".", "").replace(",", "."))
    if found["divisor"]:
        return value / _decimal(found["divisor"])
    if power := found["tens"] or found["power"] or found["raised"]:
        exponent = int(power.translate(_SUPERSCRIPTS))
        is_scientific = found["tens"] or found["times"]
        return value * Fraction(10) ** exponent if is_scientific else value**exponent
    return value


def _from_fraction(found: re.Match[str]) -> Fraction:
    if found["vulgar"]:
        part = Fraction(unicodedata.numeric(found["vulgar"])).limit_denominator(10)
    else:
        top, bottom = (found[n] or found[f"{n}1"] or found[f"{n}2"] for n in ("top", "bottom"))
        part = _decimal(top) / _decimal(bottom)
    # Only a proper fraction makes a mixed number.
    return part + int(found["whole"] or 0) * (0 < part < 1)


def _decimal(digits: str) -> Fraction:
    return Fraction(re.sub(r"[^\d.-]", "", digits))


def _from_words(found: re.Match[str]) -> Fraction:
    total = group = 0
    for word in re.findall("[a-z]+", found[0].lower()):
        if word in NUMBER_WORDS:
            # In `one two three`, each word starts a number of its own.
            goes_on = group % 100 == 0 or (
                group % 10 == 0 and NUMBER_WORDS[word] < 10 < group % 100
            )
            group = group * goes_on + NUMBER_WORDS[word]
        elif word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
    return Fraction(-(total + group) if found["minus"] else total + group)


def _from_chinese(found: re.Match[str]) -> tuple[Fraction, ...]:
    value = chinese_value(found["chinese"]) * (-1 if found["below"] else 1)
    parts = chinese_value(found["parts"] or "一")
    return (value / parts,) if parts else ()


def chinese_value(numeral: str) -> Fraction:
    """Returns the value of a text that `CHINESE_NUMERAL` matches, such as `3万5千` or `二十四`."""
    digits = "".join(str(_CHINESE_DIGITS.get(char, char)) for char in numeral).replace("点", ".")
    terms: list[Fraction] = []
    unit = 1
    for count, name in re.findall(r"(?=.)([\d.]*)(\D?)", digits):
        if not name:
            # `两千五` is short for 2,500. After 零, the last digit counts as itself.
            terms.append(Fraction(count) * (max(unit // 10, 1) if len(count) == 1 else 1))
            continue
        unit, value = _CHINESE_UNITS[name], Fraction(count or 0)
        # A unit multiplies all the smaller ones before it.
        while terms and terms[-1] < unit:
            value += terms.pop()
        terms.append((value if value or count else Fraction(1)) * unit)
    return sum(terms, Fraction(0))
