"""Codes and pseudonyms.

A code is a team's two-letter prefix, seven characters from a keyed hash, and a check character.
The prefix lets a draft's check recognise another team's code without opening that team's files.
"""

import hmac
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import count, cycle, islice, product
from operator import mul

from studyvault.records.release import CodeKey

# No 0/O, 1/I/L, 5/S, B, Z, U/V or Q, which handwriting confuses, and no E, which Excel reads as an exponent.
ALPHABET = "2346789ACDFGHJKMNPRTWXY"
PREFIXES = ["".join(pair) for pair in product(ALPHABET[7:], repeat=2)]
# Specimen pseudonyms are the codes of Step 3.
PSEUDONYM_PREFIX = PREFIXES.pop()
_VALUES = {character: value for value, character in enumerate(ALPHABET)}


def build_code_key(secret: bytes, prefix: str, specimens: Iterable[str]) -> CodeKey:
    """Assign one of a team's codes to each specimen. The result is independent of the order of `specimens`."""
    assigned = _assign_codes(secret, prefix, "code", sorted(specimens), ())
    return CodeKey(codes=list(assigned), specimens=list(assigned.values()))


def extend_code_key(secret: bytes, prefix: str, key: CodeKey, specimens: Iterable[str]) -> CodeKey:
    """Return `key` with a code for each of `specimens`, which it must not have yet."""
    added = _assign_codes(secret, prefix, "code", sorted(specimens), set(key.displayed_specimens))
    assigned = dict(sorted([*zip(key.codes, key.specimens, strict=True), *added.items()]))
    return key.model_copy(update={"codes": list(assigned), "specimens": list(assigned.values())})


def add_quality_controls(
    secret: bytes, prefix: str, key: CodeKey, duplicated: Iterable[str], pool_count: int
) -> CodeKey:
    """Return `key` with a second aliquot of each `duplicated` specimen, and `pool_count` pooled controls."""
    duplicates = _assign_codes(secret, prefix, "duplicate", sorted(duplicated), set(key.codes))
    pooled = _assign_codes(secret, prefix, "pool", map(str, range(pool_count)), {*key.codes, *duplicates})
    covers = assign_pool_covers(secret, prefix, key.specimens, list(pooled))
    return key.model_copy(update={"duplicates": duplicates, "pools": covers})


def assign_pool_covers(
    secret: bytes, prefix: str, specimens: Iterable[str], pools: Sequence[str]
) -> dict[str, str]:
    """Map each pooled control to a specimen whose columns it copies, since an empty row would identify it."""
    ranked = shuffle_by_hash(secret, f"cover {prefix}", specimens)
    return dict(zip(shuffle_by_hash(secret, "pool", pools), islice(cycle(ranked), len(pools)), strict=True))


def shuffle_by_hash(secret: bytes, purpose: str, names: Iterable[str]) -> list[str]:
    """Sort `names` by a keyed hash, which gives a different reproducible order for each `purpose`."""
    return sorted(names, key=lambda name: hmac.digest(secret, f"{purpose} {name}".encode(), "sha256"))


class CodeMatcher:
    """Matches the codes that a team enters against those issued to it, which may be imported labels."""

    # A search for a close match scans every label, so only this many mismatches get one.
    MAX_HINTS = 20

    def __init__(self, codes: Collection[str]) -> None:
        self._codes, self._remaining_hints = set(codes), self.MAX_HINTS
        self._example_code = min(codes, default="")

    def find_code(self, entered_code: str) -> str | None:
        """Return the issued code that matches, ignoring letter case, spaces, dashes and leading zeros."""
        return (
            entered_code
            if entered_code in self._codes
            else self._codes_by_simplified_label.get(simplify_label(entered_code))
        )

    def describe_mismatch(self, entered_code: str) -> str:
        """Return the message that explains why `find_code` returned None."""
        code, prefix = normalise_code(entered_code), self._example_code[:2]
        if not entered_code:
            return "The code is blank."
        if self._has_imported_labels and is_well_formed(code):
            return f"{code} is another team's code, or one from another step. Yours look like {self._example_code}."
        if self._has_imported_labels:
            self._remaining_hints -= 1
            close_matches = (
                get_close_matches(simplify_label(entered_code), self._codes_by_simplified_label, 1, 0.75)
                if self._remaining_hints >= 0
                else []
            )
            hint = (
                f" The nearest of yours is {self._codes_by_simplified_label[close_matches[0]]}: check the tube."
                if close_matches
                else ""
            )
            return f"“{entered_code}” is not one of your labels. It is mistyped, or another team's.{hint}"
        if not is_well_formed(code):
            return f"“{entered_code}” is mistyped: it is not a code, or its check character does not match."
        if not code.startswith(prefix):
            return f"{code} is another team's code, or one from another step. Yours start with {prefix}."
        return f"{code} is unknown: it is not in your release for this step."

    @cached_property
    def _codes_by_simplified_label(self) -> dict[str, str]:
        return {simplify_label(code): code for code in self._codes}

    @cached_property
    def _has_imported_labels(self) -> bool:
        return not all(code[:3] == self._example_code[:3] and is_well_formed(code) for code in self._codes)


def simplify_label(label: str) -> str:
    """Remove what handwriting and spreadsheets alter. The result is unique among a team's labels."""
    characters = "".join(character for character in label.upper() if character.isalnum())
    return characters.lstrip("0") or characters[:1]


def derive_specimen_pseudonym(secret: bytes, source_id: str) -> str:
    return _derive_code(secret, PSEUDONYM_PREFIX, f"specimen {source_id}", 13)


def derive_group_pseudonym(secret: bytes, kind: str, name: str) -> str:
    """Return the pseudonym of a subject or matched set, whose `name` may be a source ID."""
    return f"{kind}-{_derive_characters(secret, f'{kind} {name}', 13)}"


def normalise_code(entered_code: str) -> str:
    """Return the code in its issued form: upper case, with one dash after the prefix."""
    characters = "".join(character for character in entered_code.upper() if character.isalnum())
    return f"{characters[:2]}-{characters[2:]}"


def is_well_formed(code: str) -> bool:
    characters = code.replace("-", "")
    return (
        len(characters) in (10, 16)
        and set(characters) <= _VALUES.keys()
        and characters[-1] == _compute_check_character(characters[:-1])
    )


def _assign_codes(
    secret: bytes, prefix: str, kind: str, names: Iterable[str], used_codes: Collection[str]
) -> dict[str, str]:
    """Map a new code, not in `used_codes`, to each name. The result is sorted by code."""
    assigned: dict[str, str] = {}
    for name in names:
        for attempt in count():
            code = _derive_code(secret, prefix, f"{kind} {prefix} {attempt} {name}", 7)
            if code not in assigned and code not in used_codes:
                assigned[code] = name
                break
    return {code: assigned[code] for code in sorted(assigned)}


def _derive_code(secret: bytes, prefix: str, message: str, length: int) -> str:
    body = _derive_characters(secret, message, length)
    return f"{prefix}-{body}{_compute_check_character(prefix + body)}"


def _derive_characters(secret: bytes, message: str, length: int) -> str:
    number, characters = int.from_bytes(hmac.digest(secret, message.encode(), "sha256")[:12]), []
    for _ in range(length):
        number, value = divmod(number, len(ALPHABET))
        characters.append(ALPHABET[value])
    return "".join(characters)


def _compute_check_character(characters: str) -> str:
    # With a prime number of symbols, distinct weights catch every single error and every swap of two.
    total = sum(map(mul, count(1), map(_VALUES.__getitem__, characters)))
    return ALPHABET[total % len(ALPHABET)]
