"""Reads a collection of spectrum files, and assigns each spectrum to a specimen."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.loading.matching import IdMatcher
from studyvault.tables import ReadOptions, limits
from studyvault.tables.formatting import format_list, quote_text
from studyvault.tables.spectra.files import Source, get_stem, is_xml_name, iter_spectrum_files
from studyvault.tables.spectra.spectrum import Spectrum, read_spectra

# MALDIquant labels a spectrum with its sample's name, a point and its spot.
_SPOT_SUFFIX = re.compile(r"\.[A-Z]\d{1,2}$")


@dataclass
class SpectrumCollection:
    """The keys of `spectra` and `keys` are the names that `read_spectra` gives."""

    spectra: dict[str, Spectrum] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def collect_spectra(
    source: Source,
    ids: Collection[str] | None,
    files: Mapping[str, str] | None,
    options: ReadOptions | None,
    progress: Callable[[float], None],
) -> SpectrumCollection:
    """Raises one Refusal that lists every invalid file. Without `ids`, a spectrum's key is its file's stem."""
    matcher, known_ids = (None, None) if ids is None else (IdMatcher(ids, files), set(ids))
    collection, file_names, replicate_files, point_count = SpectrumCollection(), set(), [], 0
    refusals, unmatched_refusals = list[Refusal](), list[Refusal]()
    for name, content in iter_spectrum_files(source, progress):
        file_key = matcher.match_file(name) if matcher else get_stem(name)
        # The spectra in an XML file may name specimens themselves.
        if file_key is None and not is_xml_name(name):
            collection.unmatched.append(name)
            continue
        if name in file_names:
            raise Refusal(
                f"The archive holds two files named {quote_text(name)}.",
                code="duplicate_file_name",
                name=name,
            )
        file_names.add(name)
        try:
            spectra = read_spectra(content, name, options)
            keys = _assign_keys(name, file_key, spectra, known_ids)
        except Refusal as refusal:
            (unmatched_refusals if file_key is None else refusals).append(refusal.with_traceback(None))
            collection.unmatched.append(name)
            continue
        if len(keys) > 1 and set(keys.values()) == {file_key}:
            replicate_files.append(name)
        collection.unmatched += [spectrum_name for spectrum_name in spectra if spectrum_name not in keys]
        collection.keys |= keys
        collection.spectra |= {spectrum_name: spectra[spectrum_name] for spectrum_name in keys}
        point_count += sum(len(spectra[spectrum_name].mz) for spectrum_name in keys)
        limits.check_count(point_count, limits.MAX_CELLS, "points in its spectra")
    if refusals := refusals or ([] if collection.spectra else unmatched_refusals):
        raise refusals[0] if len(refusals) == 1 else BadInput(Problem(str(refusal)) for refusal in refusals)
    if replicate_files:
        collection.notes.append(
            f"The MS1 spectra within a file are replicates: {format_list(replicate_files)}."
        )
    return collection


def _assign_keys(
    name: str, file_key: str | None, spectra: dict[str, Spectrum], ids: set[str] | None
) -> dict[str, str]:
    """The specimen of each of `spectra` that has one: that which its label names, or else that of the file."""
    if len(spectra) > 1 and ids is None:
        return {spectrum_name: spectrum_name for spectrum_name in spectra}
    label_keys = {
        spectrum_name: key
        for spectrum_name, spectrum in spectra.items()
        for key in (_SPOT_SUFFIX.sub("", spectrum.label), spectrum.label)
        if len(spectra) > 1 and key in (ids or ())
    }
    if file_key is None:
        return label_keys
    if other_keys := sorted(set(label_keys.values()) - {file_key}):
        raise Refusal(
            f"{quote_text(name)} is named for {quote_text(file_key)}, but its spectra are labelled "
            f"{format_list(other_keys)}. Rename the file.",
            code="conflicting_spectrum_labels",
            file_name=name,
            ids=other_keys,
        )
    return label_keys or dict.fromkeys(spectra, file_key)
