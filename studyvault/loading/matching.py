"""Matching of file names and column names to specimen IDs."""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from studyvault.errors import Refusal
from studyvault.tables.formatting import format_list, quote_text
from studyvault.tables.spectra.files import get_stem


def get_natural_sort_key(text: str) -> tuple[list[tuple[str, int]], str]:
    """Return a sort key under which S2 precedes S10."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,100})", text)], text


class IdMatcher:
    """Finds the ID that a name contains as a whole word, as “Control daf-0181.csv” contains “daf-0181”.

    `files` maps file names to IDs. If it is not empty, `match_file` uses only that mapping.
    """

    def __init__(self, ids: Collection[str], files: Mapping[str, str] | None = None) -> None:
        self._ids = set(ids)
        self._files: dict[str, dict[tuple[str, ...], str]] = {}
        for name, key in (files or {}).items():
            path = PurePosixPath(name.replace("\\", "/"))
            self._files.setdefault(path.name, {})[path.parts[::-1]] = key
        self._first_matches: dict[str, tuple[str, str]] = {}

    def match_file(self, name: str) -> str | None:
        path = PurePosixPath(name)
        if not self._files:
            if path.parent.name in self._ids and get_stem(name) not in self._ids:
                return self._register_match(path.parent.name, str(path.parent), name)
            return self.match_name(get_stem(name), f"{path.parent}/")
        # Either path may have more leading directories than the other.
        parts = path.parts[::-1]
        matches = [
            key
            for listed_parts, key in self._files.get(path.name, {}).items()
            if listed_parts[: len(parts)] == parts[: len(listed_parts)]
        ]
        if len(matches) > 1:
            raise Refusal(
                f"{quote_text(name)} could be the file of {format_list(matches)}.",
                code="ambiguous_file_name",
                name=name,
                ids=matches,
            )
        return self._register_match(matches[0], name, name) if matches else None

    def match_name(self, name: str, directory: str = "") -> str | None:
        if (match := self.find_id(name)) is None:
            return None
        key, start = match
        return self._register_match(key, directory + name[:start], directory + name)

    def find_id(self, name: str) -> tuple[str, int] | None:
        """Return the one ID in `name` and its offset, or None. Raises a Refusal if there are several."""
        offsets = self.find_ids(name)
        if len(offsets) > 1:
            raise Refusal(
                f"The name {quote_text(name)} could belong to {format_list(sorted(offsets))}. Leave only one ID in it.",
                code="several_ids_in_name",
                name=name,
                ids=sorted(offsets),
            )
        return next(iter(offsets.items()), None)

    def find_ids(self, name: str) -> dict[str, int]:
        """Return each ID in `name` with its first offset."""
        if name in self._ids:
            return {name: 0}
        tokens = [match.span() for match in re.finditer(r"[^\W_]+", name)]
        spans = {(start, end) for start, _ in tokens for _, end in tokens if name[start:end] in self._ids}
        # An ID inside a longer matching ID, such as “1” in “daf-1”, is not a match.
        return {
            name[start:end]: start
            for start, end in sorted(spans, reverse=True)
            if not any(low <= start and end <= high for low, high in spans - {(start, end)})
        }

    def _register_match(self, key: str, prefix: str, name: str) -> str:
        """Refuse a second `prefix` for `key`, so that “blank 1” is never read as a replicate of “serum 1”."""
        first_prefix, first_name = self._first_matches.setdefault(key, (prefix, name))
        if first_prefix != prefix:
            names = [first_name.removeprefix("./"), name.removeprefix("./")]
            raise Refusal(
                f"{quote_text(names[0])} and {quote_text(names[1])} both match the ID {quote_text(key)}. "
                "The names of replicates must differ only after the ID.",
                code="conflicting_replicate_names",
                names=names,
                id=key,
            )
        return key
