"""Splits headers such as “LFQ intensity S1” or “datafile:S1.mzML:area” into a specimen's ID and a quantity."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from studyvault.errors import Refusal
from studyvault.loading.matching import IdMatcher
from studyvault.tables.formatting import format_list, format_option, quote_text

_EXTENSION = r"\.(?:mzml|mzxml|mzdata|cdf|raw|wiff2?|d|dia|cel)(?![^\W_])"
_RUN_EXTENSION = re.compile(_EXTENSION, re.IGNORECASE)
_DIRECTORY = re.compile(rf".*[\\/](?=[^\\/]*{_EXTENSION})", re.IGNORECASE)
_RUN_NAME = re.compile(
    rf"(?:datafile:|\[\d+\] )?(.+?){_EXTENSION}.*|(?:lfq intensity|normali[sz]ed abundance) (.+)",
    re.IGNORECASE,
)
_RUN_WORD = re.compile(
    rf"{_EXTENSION}|(?<![a-z])(area|height|intensity|abundance|quantity|ibaq|sample|specimen|patient|subject)(?![a-z])",
    re.IGNORECASE,
)
_REPLICATE_WORD = re.compile(r"[a-z]?\d+|[a-z]|(rep|replicate|inj|injection|run|tech)\d*")
_CONTROL_WORD = re.compile(r"(qc|blank|blk|pool|pooled|std|standard|wash)\d*")
# The quantity that MZmine, MaxQuant, FragPipe and Progenesis intend for statistics.
_DEFAULT_QUANTITY = re.compile(r"(.* )?(area|(max)?lfq intensity|normali[sz]ed abundance)")
_UNNAMED_QUANTITY = "value"


@dataclass(frozen=True)
class RunColumns:
    """`keys` has the ID of each column to read, and `other_quantities` the columns of the quantities not chosen."""

    keys: dict[str, str]
    other_quantities: list[str]
    quantity: str | None
    quantities: list[str]


def is_run_header(header: str) -> bool:
    """Whether `header` names a run's file, a quantity or a sample, as a marker's name would not."""
    return bool(_RUN_WORD.search(header))


def list_run_names(headers: Iterable[str]) -> list[str]:
    """The runs that `headers` name by their own form, for use where no IDs are known."""
    matches = (_RUN_NAME.fullmatch(_DIRECTORY.sub("", header)) for header in headers)
    return list(dict.fromkeys(match[1] or match[2] for match in matches if match))


def get_run_stem(file_name: str) -> str:
    return _RUN_EXTENSION.sub("", _DIRECTORY.sub("", file_name))


def count_named_ids(headers: Iterable[str], ids: Collection[str]) -> int:
    """How many of `ids` are named by a header that names no other."""
    matcher = IdMatcher(ids)
    matches = (matcher.find_ids(_split_directory(header, ids)[1]) for header in headers)
    return len({key for match in matches if len(match) == 1 for key in match})


def select_run_columns(headers: Iterable[str], ids: Collection[str], quantity: str | None) -> RunColumns:
    """Match `headers` to `ids`. If a specimen has columns of several quantities, choose one, or raise a Refusal."""
    matcher, id_set = IdMatcher(ids), set(ids)
    keys, words = {}, {}
    for header in headers:
        name = _split_directory(header, id_set)[1]
        if match := matcher.find_id(name):
            keys[header], start = match
            suffix_words = _split_words(name[start + len(keys[header]) :])
            words[header] = _split_words(name[:start]) + [
                word for word in suffix_words if not _REPLICATE_WORD.fullmatch(word)
            ]
    # “QC 3” is not specimen 3, unless every run has such a name.
    keys = {
        header: key for header, key in keys.items() if not any(map(_CONTROL_WORD.fullmatch, words[header]))
    } or keys
    labels = _label_quantities(keys, words)
    quantities = list(dict.fromkeys(labels.values()))
    has_choice = len({(key, labels[header]) for header, key in keys.items()}) > len(set(keys.values()))
    chosen = _choose_quantity(quantities, quantity) if keys and (has_choice or quantity) else None
    selected = {header: key for header, key in keys.items() if chosen in (None, labels[header])}
    for header in selected:
        directory, name = _split_directory(header, id_set)
        matcher.match_name(name, directory)  # Refuses replicates whose names differ before the ID.
    return RunColumns(
        selected, [header for header in keys if header not in selected], chosen, quantities if chosen else []
    )


def _split_directory(header: str, ids: Collection[str]) -> tuple[str, str]:
    """DIA-NN names a column by the path of its run, in which a directory may look like an ID."""
    match = None if header in ids else _DIRECTORY.match(header)
    return (match[0], header[match.end() :]) if match else ("", header)


def _split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _RUN_EXTENSION.sub(" ", text).casefold().removeprefix("datafile:"))


def _label_quantities(keys: Mapping[str, str], words: Mapping[str, list[str]]) -> dict[str, str]:
    """Name each column's quantity by its `words`, without those that belong to the run's name, such as a date."""
    word_sets = defaultdict(list)
    for header, key in keys.items():
        word_sets[key].append(set(words[header]))
    used_words = [set.union(*sets) for sets in word_sets.values()]
    shared_words = set.intersection(*used_words) if used_words else set()
    run_words = {key: set.intersection(*sets) - shared_words for key, sets in word_sets.items()}
    return {
        header: " ".join(word for word in words[header] if word not in run_words[key]) or _UNNAMED_QUANTITY
        for header, key in keys.items()
    }


def _choose_quantity(quantities: list[str], requested: str | None) -> str:
    if requested:
        words = _split_words(requested)
        matches = [name for name in quantities if name.split() == words] or [
            name for name in quantities if set(words) <= set(name.split())
        ]
    else:
        matches = list(filter(_DEFAULT_QUANTITY.fullmatch, quantities))
    if len(matches) == 1:
        return matches[0]
    cause = (
        f"{quote_text(requested)} does not name one quantity"
        if requested
        else "A specimen has columns of several quantities"
    )
    raise Refusal(
        f"{cause}. Choose among {format_list(quantities, 30)} with {format_option('quantity')}.",
        code="ambiguous_quantity",
        quantities=quantities,
    )
