"""Turns the bytes of a user's file into text."""

import chardet


def encoding_of(content: bytes) -> str:
    """Returns the encoding that the content is most likely in. UTF-8 stands for ASCII too."""
    # Of the older eras, a short file is too often taken for one that nobody saves any more.
    era = chardet.EncodingEra.MODERN_WEB
    name = chardet.detect(content, encoding_era=era, max_bytes=len(content) + 1)["encoding"]
    return "utf-8" if name in (None, "ascii") else str(name)


def decoded(content: bytes, errors: str = "strict") -> str:
    """Returns the content's text, with plain line ends."""
    return content.decode(encoding_of(content), errors).replace("\r\n", "\n").replace("\r", "\n")
