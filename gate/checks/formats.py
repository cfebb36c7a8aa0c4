"""The values of a schema's `format` that can be enforced.

jsonschema's own checker passes any value whose format needs a package that is not installed, so
the same reply would be graded by what else the machine has.
"""

import re
from collections.abc import Callable
from datetime import date
from ipaddress import IPv4Address, IPv6Address

_LABEL = r"(?!-)[a-z\d-]{1,63}(?<!-)"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]++"
_URI_REST = r"(?:[\w.~:/?#\[\]@!$&'()*+,;=-]|%[\da-f]{2})*+"


def _fits(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern, re.ASCII | re.IGNORECASE).fullmatch


def _is_date(text: str) -> object:
    return _fits(r"\d{4}-\d\d-\d\d")(text) and date.fromisoformat(text)


_is_time = _fits(
    r"(?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60)(?:\.\d+)?(?:z|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)"
)
# Each gives something false, or raises ValueError, for a text that does not fit.
_FORMATS: dict[str, Callable[[str], object]] = {
    "date": _is_date,
    "time": _is_time,
    "date-time": lambda text: _is_date(text[:10]) and text[10:11] in "Tt " and _is_time(text[11:]),
    "duration": _fits(
        r"P(?:\d+W|(?=.)(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+S)?)?)"
    ),
    "email": _fits(rf"{_ATOM}(?:\.{_ATOM})*+@(?:{_LABEL}\.)++{_LABEL}"),
    "hostname": _fits(rf"(?=.{{1,254}}\Z){_LABEL}(?:\.{_LABEL})*+\.?"),
    "ipv4": IPv4Address,
    "ipv6": IPv6Address,
    "uri": _fits(rf"[a-z][a-z\d+.-]*+:{_URI_REST}"),
    "url": _fits(rf"(?:https?|ftp)://(?![/?#]|\Z){_URI_REST}"),
    "uri-reference": _fits(_URI_REST),
    "json-pointer": _fits(r"(?:/(?:[^~/]|~[01])*+)*+"),
    "uuid": _fits(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"),
}
FORMATS = tuple(_FORMATS)


def has_format(text: str, name: str) -> bool:
    """Any text fits a format that is not known here, as JSON Schema says."""
    try:
        return name not in _FORMATS or bool(_FORMATS[name](text))
    except ValueError:
        return False
