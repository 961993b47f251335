"""Normalisation of the text in cells and column names."""

import unicodedata

_INVISIBLE_CHARACTERS = "\u200b\u200e\u200f\u2060\ufeff"
_REMOVE_INVISIBLE = str.maketrans("", "", _INVISIBLE_CHARACTERS)
_FULL_WIDTH_TO_ASCII = {code_point + 0xFEE0: code_point for code_point in range(0x21, 0x7F)}

BLANK_CHARACTERS = "".join(filter(str.isspace, map(chr, range(0x3001)))) + _INVISIBLE_CHARACTERS
"""The characters that `clean_text` removes from the ends of a text. U+3000 is the last whitespace character."""


def clean_text(text: str) -> str:
    """`text` in NFC, without surrounding whitespace, invisible characters or non-breaking spaces."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.translate(_REMOVE_INVISIBLE)).replace("\xa0", " ").strip()


def normalize_text(text: str) -> str:
    """A comparison key that ignores letter case, spacing and full-width forms."""
    if not text.isascii():
        text = clean_text(text).translate(_FULL_WIDTH_TO_ASCII)
    return " ".join(text.split()).casefold()
