"""Spells a spreadsheet's number or date as its number format shows it."""

import calendar
import re
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext

from gate.model.text import quote

_TOKEN = re.compile(
    r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|AM/PM|General|[yY]+|[mM]+|[dD]+|[hH]+|[sS]+|[#0][#0,.]*|\.[#0]+|.',
    re.I,
)
# Excel shows these in the order of the reader's own country.
_BY_COUNTRY = ("mm-dd-yy", "m/d/yy h:mm")
_SIGNIFICANT_DIGITS = 15


def as_shown(value: object, number_format: str) -> str:
    """Raises ValueError where that cannot be told."""
    if isinstance(value, bool):
        return str(value).upper()
    sections = [_TOKEN.findall(section) for section in number_format.split(";")]
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.{_SIGNIFICANT_DIGITS}g}"), sections, number_format)
    if number_format in _BY_COUNTRY or re.search(r"\[\$-(F800|F400|x-sys)", number_format, re.I):
        raise ValueError("holds a date that is shown differently in each country")
    if isinstance(value, time):
        value = datetime.combine(date.min, value)
    if not isinstance(value, datetime):
        raise _unknown(number_format)
    return _date(value, sections[0], number_format)


def _unknown(number_format: str) -> ValueError:
    return ValueError(f"has the format {quote(number_format)}, so how it is shown cannot be told")


def _literal(token: str, number_format: str) -> str:
    if token.startswith("[$"):  # a currency, and a language that adds nothing
        return token[2:-1].partition("-")[0]
    if token[0] in "_*" or re.fullmatch(r"\[[A-Za-z]{3,}\d*\]", token):  # padding or a colour
        return ""
    if token[0] in '"\\':
        return token.strip('"').removeprefix("\\")
    if token[0] in "[?" or (token.isascii() and token.isalnum()):
        raise _unknown(number_format)
    return token


def _number(number: Decimal, sections: list[list[str]], number_format: str) -> str:
    own = 1 if number < 0 and len(sections) > 1 else 2 if not number and len(sections) > 2 else 0
    tokens, sign = sections[own], "-" if number < 0 and not own else ""
    number = abs(number) * (100 if "%" in tokens else 1)
    patterns = [
        t for t in tokens if t[0] in "#0" or t.lower() in ("general", "@") or t[:2] in (".0", ".#")
    ]
    if len(patterns) > 1 or any(pattern.endswith(",") for pattern in patterns):
        raise _unknown(number_format)
    pieces = (
        _digits(number, t) if t in patterns else _literal(t, number_format)
        for t in tokens
        if t != "?"
    )
    return sign + "".join(pieces).strip()


def _digits(number: Decimal, pattern: str) -> str:
    if pattern.lower() in ("general", "@"):
        return f"{number.normalize():f}"
    whole, _, places = pattern.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        before, _, after = f"{number:{',' * (',' in whole)}.{len(places)}f}".partition(".")
    before = before.lstrip("0").zfill(whole.count("0"))
    after = after.rstrip("0").ljust(places.count("0"), "0")
    return before + (f".{after}" if "." in pattern else "")


def _date(moment: datetime, tokens: list[str], number_format: str) -> str:
    codes = [token.lower() for token in tokens]
    hour = (moment.hour % 12 or 12) if "am/pm" in codes else moment.hour
    names = {
        "am/pm": "AM" if moment.hour < 12 else "PM",
        "yy": f"{moment:%y}",
        "yyyy": str(moment.year),
        "mmm": calendar.month_abbr[moment.month],
        "mmmm": calendar.month_name[moment.month],
        "ddd": calendar.day_abbr[moment.weekday()],
        "dddd": calendar.day_name[moment.weekday()],
    }
    fields = [at for at, code in enumerate(codes) if code[0] in "ymdhs"]
    pieces = []
    for at, code in enumerate(codes):
        if code in names:
            pieces.append(names[code])
        elif re.fullmatch(r"([mdhs])\1?", code):
            before = next((codes[n][0] for n in reversed(fields) if n < at), "")
            after = next((codes[n][0] for n in fields if n > at), "")
            month_or_minute = moment.minute if before == "h" or after == "s" else moment.month
            numbers = {"m": month_or_minute, "d": moment.day, "h": hour, "s": moment.second}
            pieces.append(str(numbers[code[0]]).zfill(len(code)))
        else:
            pieces.append(_literal(tokens[at], number_format))
    return "".join(pieces)
