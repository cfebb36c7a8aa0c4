"""The default check: whether a reply has a short answer, as a person would read it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import regex

from gate.checks.number import CHINESE_NUMERAL, NUMBER_WORDS, SIMPLIFIED, chinese_value
from gate.checks.strings import require_text
from gate.checks.words import UNSPACED, as_words, place_in
from gate.model.check import Check, Exchange
from gate.model.text import listing
from gate.model.trials import CheckResult

_LETTER = rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]"
_TENS = "|".join(word for word, value in NUMBER_WORDS.items() if value >= 20)
_UNITS = "|".join(word for word, value in NUMBER_WORDS.items() if 0 < value < 10)
# Other punctuation is passed over. Symbols are not, since `$4` is not `4%`, nor `C++` `C`.
_TOKEN = regex.compile(
    rf"""
    (?P<minus>(?<![\w)%-])-(?=[$€£¥]?\d)|负(?=[\d零一二两三四五六七八九十]))
  | (?P<chinese>(?!十分(?!钟|之)){CHINESE_NUMERAL})
  | (?P<digits>(?:(?<!\d,)\d++,\d\d?(?![,.]?\d)|(?:(?<![\w.])\.)?\d++(?:[./:]\d++)*+))
    (?:(?:st|nd|rd|th)\b)?
  | (?P<tens>{_TENS})[ -](?P<units>{_UNITS})\b
  | {_LETTER}++ | != | [\p{{L}}\p{{N}}\p{{S}}%\#&*/@\[\]{{}}] | (?=\p{{M}}).
    """,
    regex.VERBOSE | regex.V1,
)
_THOUSANDS = regex.compile(
    r"(?<![\d.]|\d,)(?:\d{1,3}([,'’ \u00a0\u2009\u202f])\d{3}(?:\1\d{3})*+|\d\d?(?:,\d\d)++,\d{3})"
    r"(?!\d)"
)
_INSIDE_WORD = regex.compile(rf"(?<={_LETTER})(?:[-.]|'(?=s))(?={_LETTER})", regex.V1)
_WORD_CHARACTER = regex.compile(rf"{_LETTER}|\d", regex.V1)
_LAST_WORD = regex.compile(rf"(?r)(?:{_LETTER}|\d)+\Z", regex.V1)
_ARTICLE = regex.compile(r"(?:\A(?:[Aa]|[Aa]n|[Tt]he)|(?<= )(?:a|an|[Tt]he)) (?=\w)")
# A reply may add these between the answer's words. Brackets in an answer, as in `[Yes]`, are meant.
_FILLERS = ("a", "an", "the", "[", "]", "{", "}")
# What turns the answer into its opposite, or into another number.
_CHANGED_BEFORE = regex.compile(r"(?<=\b(?:non|un)-|不)")
_CHANGED_AFTER = regex.compile(r"n?'t\b|not\b|less")
_SCALE = regex.compile(r"[ -]?(?:hundred|thousand|[mb]illion|trillion)\b")
_AFTER_LETTER = regex.compile(r"(?<=(?:\A|[ (])[b-hj-z]\#? )")
_MAX_FILLERS = 3
_MIN_STEM = 4


class Answer(Check):
    """The reply has `expected`, whatever its letter case, emphasis, spacing, punctuation, articles
    and thousands marks. It does not count inside another number, nor at the end of a longer word.
    This is the default `match`."""

    finds_text = True

    expected: str | tuple[str, ...]
    """The answer, like `45 days`, or a list of which any will do. A last word of four letters or
    more may go on in the reply, so `helmet` is in `Helmets`."""

    def __post_init__(self) -> None:
        require_text(*self.answers)

    @property
    def digest_name(self) -> str:  # type: ignore[override]
        # Histories know these cases by the checks that graded them in release 0.1.
        return "Contains" if isinstance(self.expected, str) else "ContainsAny"

    @property
    def answers(self) -> tuple[str, ...]:
        return (self.expected,) if isinstance(self.expected, str) else self.expected

    def evaluate(self, exchange: Exchange) -> CheckResult:
        at = find_answer(exchange.text, self.answers)
        lacks = "does not contain" if len(self.answers) == 1 else "contains none of"
        return self.holds(at is not None, f"{lacks} {listing(self.answers)}", at=at or 0)

    @property
    def claim(self) -> str:
        return f"contains {'one of ' * (len(self.answers) > 1)}{listing(self.answers)}"


class _Token(NamedTuple):
    """A word, a symbol, a character of a script without spaces, or a number in plain digits."""

    value: str
    start: int
    end: int


class _Reading(NamedTuple):
    text: str
    tokens: list[_Token]


def find_answer(reply: str, answers: Sequence[str]) -> int | None:
    """Returns the place in the reply of one of the answers, or None if it has none."""
    text = _tidied(reply).casefold()
    # A hyphen may stand for a space, as in `New-York`, or for nothing, as in `e-mail`.
    for mark in (r"\g<0>", ""):
        said = _INSIDE_WORD.sub(mark, text)
        for answer in answers:
            tidy = _tidied(answer)
            words = _INSIDE_WORD.sub(mark, _ARTICLE.sub("", tidy)).casefold()
            sought = _Reading(words, list(_tokens(words)))
            if not sought.tokens and answer.strip() in reply:
                return reply.index(answer.strip())
            for start in _starts(said, sought):
                # Without its article, `A major` would be in `C major`.
                if not (tidy.startswith(("A ", "a ")) and _AFTER_LETTER.match(said, start)):
                    return place_in(reply, said, start)
    return None


def numbers_in(text: str) -> set[str]:
    """Returns the text's numbers in plain digits, however they are written."""
    return {each.value for each in _tokens(_tidied(text).casefold()) if each.value[0].isdigit()}


def _starts(text: str, sought: _Reading) -> Iterator[int]:
    """Yields each place where the answer starts. A long text is read no further than needed."""
    words = [each.value for each in sought.tokens if each.value.isalpha() and each.value != "and"]
    if not (sought.tokens and all(word in text for word in words)):
        return
    unread, first = _tokens(text), 0
    said = _Reading(text, list(islice(unread, (_MAX_FILLERS + 1) * len(sought.tokens))))
    while first < len(said.tokens):
        if _stands_at(said, first, sought):
            yield said.tokens[first].start
        said.tokens.extend(islice(unread, 1))
        first += 1


def _tidied(text: str) -> str:
    # The Chinese comma parts clauses, and never the digits of a number.
    text = text.replace("，", "， ").translate(SIMPLIFIED)
    return as_words(_THOUSANDS.sub(lambda number: "".join(filter(str.isdigit, number[0])), text))


def _tokens(text: str) -> Iterator[_Token]:
    return (_Token(_value(each), *each.span()) for each in _TOKEN.finditer(text))


def _value(token: "regex.Match[str]") -> str:
    word = token[0]
    if token.lastindex is None:
        # `One` is as often a pronoun.
        return word if word == "one" else str(NUMBER_WORDS.get(word, word)).replace("&", "and")
    if token["minus"]:
        return "-"
    if token["tens"]:
        return str(NUMBER_WORDS[token["tens"]] + NUMBER_WORDS[token["units"]])
    if token["chinese"]:
        # So is 一, which many words start with.
        return word if word == "一" else format(float(chinese_value(word)), ".15g")
    whole, _, rest = token["digits"].replace(",", ".").partition(".")
    return f"{whole or 0}.{rest}" if rest.strip("0") or len(rest) > 2 else whole or "0"


def _stands_at(said: _Reading, first: int, sought: _Reading) -> bool:
    """Whether the answer's tokens follow each other from this token of the reply on."""
    at, last = first, len(sought.tokens) - 1
    for position, wanted in enumerate(sought.tokens):
        for filler in said.tokens[at : at + _MAX_FILLERS] if position else ():
            if filler.value == wanted.value or filler.value not in _FILLERS:
                break
            at += 1
        if at == len(said.tokens):
            return False
        token = said.tokens[at]
        is_stem = position == last and wanted.value.isalpha()
        if not (token.value.startswith(wanted.value) if is_stem else token.value == wanted.value):
            return False
        # "No, refunds are fine" does not say `no refunds`.
        is_denial = wanted.value == "no" and sought.text.startswith(" ", wanted.end)
        if is_denial and position < last and said.text.startswith((",", ".", "!"), token.end):
            return False
        at += 1
    end = token.end - len(token.value) + len(wanted.value)
    return _starts_well(said, first) and _ends_well(said.text, end, sought)


def _starts_well(said: _Reading, first: int) -> bool:
    value, start, _ = said.tokens[first]
    if _CHANGED_BEFORE.match(said.text, start):
        return False
    if not (first and (value[0].isdigit() or value in "$€£¥")):
        return True
    before = said.tokens[first - 1]
    is_joined = before.end == start
    is_in_word = value[0].isdigit() and _WORD_CHARACTER.match(said.text, start - 1)
    return not (is_joined and (before.value == "-" or is_in_word))


def _ends_well(text: str, end: int, sought: _Reading) -> bool:
    last = sought.tokens[-1]
    word = _LAST_WORD.search(sought.text, 0, last.end)
    if last.value[0].isdigit() and _SCALE.match(text, end):
        return False
    if not word or word[0].isdigit():  # a unit may follow a number without a space
        return True
    if _CHANGED_AFTER.match(text, end):
        return False
    is_stem = len(word[0]) >= _MIN_STEM and word[0].isalpha()
    return is_stem or not _WORD_CHARACTER.match(text, end)
