"""Turns the bytes of a user's file into text."""

import chardet

# Below this, the detector has found no language in which the bytes make sense.
_LEAST_CONFIDENCE = 0.01


def encoding_of(content: bytes, errors: str = "replace") -> str:
    """Returns the encoding that the content is most likely in. UTF-8 stands for ASCII too."""
    # Of the older eras, a short file is too often taken for one that nobody saves any more.
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(content, encoding_era=era, max_bytes=len(content) + 1)
    if errors == "strict" and found["confidence"] < _LEAST_CONFIDENCE:
        raise UnicodeError("no encoding fits")
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


def decoded(content: bytes, errors: str = "strict") -> str:
    """Returns the content's text, with plain line ends."""
    text = content.decode(encoding_of(content, errors), errors)
    return text.replace("\r\n", "\n").replace("\r", "\n")
