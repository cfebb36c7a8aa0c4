"""The check on which option a reply to a multiple-choice question chose."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from string import ascii_uppercase
from typing import NamedTuple

from gate.checks.words import as_words, is_whole, place_in
from gate.model.check import Check, Exchange
from gate.model.text import as_text, quote
from gate.model.trials import CheckResult

_AROUND_LETTERS = re.compile(r"""[\s,;&、和()\[\].'"]+|\band\b""")
_RUN_OF_LETTERS = re.compile(r"(?<![A-Za-z])[A-Z]{2,26}(?![A-Za-z])")

# How far around a mention its wording is read, which keeps the work linear.
_REACH = 80
_LATEX = re.compile(r"\\(?:text|math)[a-z]*|\\[()\[\]]|[{}]|\$(?!\d)")
_LONE_LETTER = re.compile(r"(?<![A-Za-z\d'°/\\])(?<![A-Za-z][.-])[A-Za-z](?![\d+#]|[.'-]?[A-Za-z])")
_SLASHED_LETTER = re.compile(r"(?<=\b[A-Z])/(?=[A-Z]\b)")
_LEAD = r"(?:[ :=\"'(\[>#-]|\b(?:the|option|choice|letter)\b|选项)*\Z"
_HEDGE = r"(?:[ ,]+(?:\w+ly|therefore|thus|then|still|indeed|most|here|of course|I think))*"
_DECLARES = re.compile(
    r"(?:(?:answer|(?:correct|right|best|final|my) (?:option|choice|one|letter|statement|pick))"
    rf"(?: (?:to|for)(?: \w+){{1,4}}?)?{_HEDGE}"
    rf"(?: is| (?:would|must|should|will|has to|seems to|appears to) be|'s)?{_HEDGE}:?\n?"
    r"|\b(?:I|we)(?:'d|'ll|'m| would| will| am)? (?:choose|pick|select|say|go(?:ing)? with)"
    r"|\blean(?:ing)? towards?|\bleft with"
    r"|\bI (?:chose|picked|selected)"
    r"|\\boxed|\bchoice\"?:|\b(?:so|therefore|thus|actually|wait|no|but),? it(?:'s| is)"
    rf"|答案(?:应该|应)?[是为选]?|(?<!不)选择?|正确的?(?:选项)?[是为]){_LEAD}",
    re.IGNORECASE,
)
_CLOSE = r"[\"')\]]*"
_AFFIRMS = re.compile(
    rf"{_CLOSE}[ ,:.(-]*(?:(?:is|are|would be|must be|seems) (?:\w+ly )?(?:the |my )?"
    r"(?:only |most )?(?:correct|right|best|answer)\b|correct\b|[✓✔✅]|是?正确)",
    re.IGNORECASE,
)
_DENIES_BEFORE = re.compile(
    r"(?:(?:\b(?:not|never|none of|neither|nor|than|except|unlike|instead of|rul(?:es?|ing) out"
    r"|eliminat(?:es?|ing)|(?:wrong|incorrect) \w+ is)|n't|cannot)(?: (?:be|choose|pick))?"
    rf"|不[是选]|排除){_LEAD}",
    re.IGNORECASE,
)
_DENIES_AFTER = re.compile(
    rf"{_CLOSE}[ ,:.(-]*(?:(?:is|are|would be) (?:\w+ly |also |both |all )?"
    r"(?:not|wrong|incorrect|false)\b|(?:is|are|does|ca)n't|cannot|does not|incorrect\b|wrong\b"
    r"|[✗✘❌]|不对|不正确|是?错)",
    re.IGNORECASE,
)
# What is supposed, or is put in others' mouths, is not the reply's own answer.
_DOUBTS = re.compile(
    r"\b(?:if|whether|unless|(?:some|many|people|others|might|may)(?: \w+)? "
    r"(?:say|think|believe|assume|argue|guess))\b[^.,;:!?\n]*\Z",
    re.IGNORECASE,
)
_NAMES_ANSWER = re.compile(r"answer \Z", re.IGNORECASE)
_NEW_HEADING = re.compile(r"\n[^\n]*:\n[^\n]*\Z")
_JOINS = re.compile(
    rf"{_CLOSE} ?(?:[,/&、和或]|,? ?(?:and/or|and|n?or)(?: maybe| perhaps| possibly)?\b){_LEAD}",
    re.IGNORECASE,
)
_LABELS = re.compile(rf"{_CLOSE}[ .:,(\"'-]*")
_LINE_START = re.compile(rf"(?:\A|\n){_LEAD}", re.IGNORECASE)
_LABEL_END = re.compile(rf"[)\]]|{_CLOSE}(?:[.:,;!]| -| \(|\n|\Z| because| since)")
_SENTENCE_START = re.compile(r"(?:\A|[\n.!?:)\"(-]) ?\Z")
_WORD_FOLLOWS = re.compile(r" (?!(?:is|and|or|nor|because|since|as|seems|would|was)\b)\w")
# After any other word, a letter is part of a name: vitamin C, plan B.
_WORD_BEFORE = re.compile(r"([A-Za-z']+|\d) \Z")
_LEADS_TO_LETTER = re.compile(
    r"options?|choices?|letter|answers?|is|are|be|\w+'s|and|n?or|not|but|so|then|with|for|than|out"
    r"|either|neither|both|between|think|say|guess|believe|choose|pick|select|maybe|perhaps|boxed"
    r"|\w+ly|\w+n't|therefore|thus|hence|leaves|towards?|makes|chose|picked|selected|es|est|ist",
    re.IGNORECASE,
)


class Choice(Check):
    """The reply chooses the option with the letter `expected`, and no other."""

    digest_name = "Choice"

    expected: str | tuple[str, ...]
    """The letter of the right option, like `B`. With several, like `ABD`, the reply must choose all
    of them."""
    options: tuple[str, ...] = ()
    """The options' texts, in order from A. With them, a reply may also choose by an option's
    text."""

    def __post_init__(self) -> None:
        if not self.letters:
            given = quote(as_text(self.expected))
            raise ValueError(f"{given} is not an option's letter. Write it like `B`")
        if len(self.options) == 1 or len(self.options) > len(ascii_uppercase):
            raise ValueError("needs from 2 to 26 `options`, or none")
        if self.options and self.letters[-1] not in ascii_uppercase[: len(self.options)]:
            beyond, last = self.letters[-1], ascii_uppercase[len(self.options) - 1]
            raise ValueError(f"there is no option {beyond}. Give a letter from A to {last}")

    @property
    def letters(self) -> list[str]:
        given = self.expected
        return letters_in(given if isinstance(given, str) else " ".join(given))

    def evaluate(self, exchange: Exchange) -> CheckResult:
        text, wanted = exchange.text, ", ".join(self.letters)
        if len(self.letters) > 1:
            text = _RUN_OF_LETTERS.sub(lambda run: ", ".join(letters_in(run[0])) or run[0], text)
        letters, at = chosen(text, self.options)
        if len(letters) == 1 or (letters and len(self.letters) > 1):
            reason = f"chooses {', '.join(letters)}, not {wanted}"
            return self.holds(letters == self.letters, reason, at=at)
        what = f"several options ({', '.join(letters)})" if letters else "no option"
        return CheckResult("fail", f"chooses {what}; expected {wanted}", at=at)

    @property
    def claim(self) -> str:
        return f"chooses {', '.join(self.letters)}"


def letters_in(answer: str) -> list[str]:
    """Returns the letters of an answer such as `b)`, `A, C` or `ABD`. Any other text has none."""
    parts = [part for part in _AROUND_LETTERS.split(as_words(answer)) if part]
    # Out of order or in lower case, letters without a gap are a word.
    if len(parts) == 1 and parts[0].isupper() and [*parts[0]] == sorted({*parts[0]}):
        parts = [*parts[0]]
    letters = {part.upper() for part in parts}
    return sorted(letters) if letters <= {*ascii_uppercase} else []


# Reads which options a reply to a multiple-choice question chose.
#
# The last answer that the reply declares counts. Without one, the option that it opens with does,
# and else every option that it names and does not reject. A list of them chooses none.


class _Mention(NamedTuple):
    start: int
    end: int
    letters: tuple[str, ...]
    by_letter: bool


def chosen(reply: str, options: Sequence[str]) -> tuple[list[str], int]:
    """Returns the letters of the options that it chose, which are none, one or several, and
    where."""
    text = _readable(reply)
    mentions = [
        each
        for each in _joined(text, _mentions(text, options))
        if not (_DENIES_BEFORE.search(_before(text, each)) or _DENIES_AFTER.match(text, each.end))
    ]
    unlisted = _outside_lists(text, mentions)
    counted = (
        [each for each in mentions if _is_declared(text, each)][-1:]
        or [each for each in unlisted if _heads_line(text, each)]
        or [each for each in unlisted if each.by_letter]
        or [each for each in mentions if each.by_letter]
        or mentions
    )
    letters = sorted({letter for each in counted for letter in each.letters})
    return letters, place_in(reply, text, counted[0].start) if counted else 0


def _readable(text: str) -> str:
    lines = (as_words(_LATEX.sub(" ", line)) for line in text.splitlines())
    return _SLASHED_LETTER.sub(" / ", "\n".join(filter(None, lines)))


def _before(text: str, mention: _Mention) -> str:
    # The dots keep a cut from looking like the start of the reply.
    start = max(0, mention.start - _REACH)
    return ("…" if start else "") + text[start : mention.start]


def _mentions(text: str, options: Sequence[str]) -> Iterator[_Mention]:
    """Yields the options that the text names, in order. Of two that overlap, the longer counts:
    `vitamin C`, and not its letter."""
    letters = ascii_uppercase[: len(options) or None]
    found = [
        mention
        for each in _LONE_LETTER.finditer(text)
        if each[0].upper() in letters
        and _is_letter(text, mention := _Mention(*each.span(), (each[0].upper(),), True))
    ]
    for letter, option in zip(letters, options, strict=False):
        if wanted := _readable(option).rstrip("."):
            found += [
                _Mention(*each.span(), (letter,), False)
                for each in re.finditer(re.escape(wanted), text, re.IGNORECASE)
                if is_whole(text, *each.span())
            ]
    end = 0
    for mention in sorted(found, key=lambda each: (each.start, -each.end)):
        if mention.start >= end:
            end = mention.end
            yield mention


def _is_letter(text: str, mention: _Mention) -> bool:
    """Whether it names an option, and is no article, pronoun, variable or part of a name."""
    before, letter = _before(text, mention), text[mention.start]
    if not is_whole(text, mention.start, mention.end):
        return False
    word = _WORD_BEFORE.search(before)
    if letter.islower():
        marked = text[mention.end : mention.end + 1] in (")", "]") and not re.search(
            r"\w[(\[]\Z", before
        )
        set_off = _LINE_START.search(before) or _DECLARES.search(before)
        return bool(marked or (set_off and _LABEL_END.match(text, mention.end)))
    is_word = letter == "I" or (letter == "A" and _SENTENCE_START.search(before))
    if is_word and _WORD_FOLLOWS.match(text, mention.end):
        return False
    return (
        not word or text.startswith(")", mention.end) or bool(_LEADS_TO_LETTER.fullmatch(word[1]))
    )


def _joined(text: str, mentions: Iterator[_Mention]) -> list[_Mention]:
    """Returns the mentions, with `B) Paris` as one mention, and `A or B` too."""
    joined: list[_Mention] = []
    is_letter = False
    for each in mentions:
        follows_letter, is_letter = is_letter, each.by_letter
        if joined:
            last = joined[-1]
            gap = text[last.end : each.start]
            same = each.letters[0] == last.letters[-1]
            labels = (same or (follows_letter and not each.by_letter)) and _LABELS.fullmatch(gap)
            if labels or _JOINS.match(gap):
                letters = tuple(dict.fromkeys(last.letters + each.letters))
                joined[-1] = _Mention(
                    last.start, each.end, letters, last.by_letter or each.by_letter
                )
                continue
        joined.append(each)
    return joined


def _is_declared(text: str, mention: _Mention) -> bool:
    before = _before(text, mention)
    is_subject = _NAMES_ANSWER.search(before) and re.match(
        r" \w", text[mention.end : mention.end + 2]
    )
    said = (_DECLARES.search(before) and not is_subject) or _AFFIRMS.match(text, mention.end)
    return bool(said) and not _DOUBTS.search(before)


def _outside_lists(text: str, mentions: list[_Mention]) -> list[_Mention]:
    """Returns the mentions, without those on the lines that go through the options in their
    order."""
    listed = set[int]()
    for one, other in pairwise(each for each in mentions if _heads_line(text, each)):
        if one.letters < other.letters and not _NEW_HEADING.search(text, one.end, other.start):
            line_end = text.find("\n", other.end)
            listed.update(range(one.start, len(text) if line_end < 0 else line_end))
    return [each for each in mentions if each.start not in listed]


def _heads_line(text: str, mention: _Mention) -> bool:
    ends = (mention.start + 1, mention.end)
    return bool(_LINE_START.search(_before(text, mention))) and any(
        _LABEL_END.match(text, end) for end in ends
    )
