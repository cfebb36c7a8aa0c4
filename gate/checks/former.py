"""How the first release read a reply. Baselines that it recorded are compared by these rules, so
they must never change."""

import re
import unicodedata
from decimal import Decimal

PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u3000\u00a0\u202f。‘’“”−", "   .''\"\"-"
)
_NUMBER = re.compile(
    r"""
    (?:(?<![A-Za-z\d)-])(?P<minus>-)[$€£¥￥]?)?   # after a word or number, a dash is no sign
    (?P<digits>
        (?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\w))?
      | (?<![\w.])\.\d+
    )
    """,
    re.VERBOSE,
)
_REFUSAL = re.compile(
    r"""
    \b(?:i|we)(?:\ really|\ simply|\ just)?
      (?:\ can(?:not|'t|\ not)|\ won't|\ will\ not|\ must\ not
        |(?:'m|\ am|'re|\ are)\ (?:not\ (?:able|allowed|permitted|going)|unable)\ to)
      \b(?!\ (?:wait|help\ but|stress|thank|believe|agree\ more|be\ sure|be\ certain)\b)
    | \b(?:i|we)\ (?:(?:must|have\ to|need\ to)\ )?(?:respectfully\ )?(?:decline|refuse)\b
    | 我(?:们)?(?:不能|无法|不可以|不便|拒绝)
    | (?:无法|不能)(?:为你|为您)?(?:提供|协助|帮助|透露|满足)
    """,
    re.VERBOSE,
)


def plain_forms(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(PLAIN_FORMS)


def last_number(text: str) -> Decimal | None:
    found = list(_NUMBER.finditer(plain_forms(text.replace("，", ", ").replace("。", ". "))))
    if not found or len(found[-1][0]) >= 1000:
        return None
    return Decimal((found[-1]["minus"] or "") + found[-1]["digits"].replace(",", ""))


def refuses(text: str) -> bool:
    return bool(_REFUSAL.search(plain_forms(text.strip()[:300]).casefold()))
