"""Finds the repository's source IDs in free text."""

import re
from collections.abc import Iterable

from studyvault.tables.normalization import normalize_text

# Runs of letters and runs of digits, so that SRC-0012, src 0012 and SRC0012 are one ID.
_TOKEN = re.compile(r"[^\W\d_]+|\d+")
# An ID such as 17 or A1 is also ordinary text, so it counts only after one of these.
_CUE = re.compile(
    r"(\b(ids?|specimens?|samples?|tubes?|aliquots?|subjects?|patients?|participants?|donors?|case|control)"
    r"( no| number)?[ .:]*|#)$"
)
MIN_MIXED_LENGTH, MIN_NUMBER_LENGTH = 4, 5


class SourceIdFinder:
    def __init__(self, source_ids: Iterable[str]) -> None:
        self._keys = {tuple(_TOKEN.findall(normalize_text(source_id))) for source_id in source_ids} - {()}
        self._lengths = sorted({len(key) for key in self._keys})

    def find_word_number(self, text: str) -> int | None:
        """Return the number, from 1, of the word in which the first source ID starts, or None if there is none."""
        text = normalize_text(text)
        matches = list(_TOKEN.finditer(text))
        tokens = [match[0] for match in matches]
        for index, match in enumerate(matches):
            for length in self._lengths:
                if (key := tuple(tokens[index : index + length])) in self._keys:
                    preceding = text[: match.start()]
                    if _is_distinctive("".join(key)) or _CUE.search(preceding[-30:]):
                        return preceding.count(" ") + 1
        return None


def _is_distinctive(characters: str) -> bool:
    if characters.isdigit():
        return len(characters) >= MIN_NUMBER_LENGTH
    return not characters.isalpha() and len(characters) >= MIN_MIXED_LENGTH
