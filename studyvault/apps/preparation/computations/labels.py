"""Read the labels that tubes already carry, and test that they do not reveal outcomes."""

import re
from collections.abc import Collection, Iterator, Mapping

import numpy as np
lazy from scipy.stats import hypergeom, mannwhitneyu, spearmanr

from studyvault.apps.preparation.documents.layouts import ImportedLabels
from studyvault.display.numbers import format_p_value
from studyvault.errors import BadInput, Problem
from studyvault.protocol.codes import simplify_label
from studyvault.records.manifest import Manifest
from studyvault.records.release import POOL, SOURCE_ID, CodeKey, Leak, LeakCheck
from studyvault.tables import Table
from studyvault.tables.formatting import quote_text
from studyvault.tables.labels import group_indices
from studyvault.tables.normalization import normalize_text
lazy from analysis import holm

LABEL = "label"
ALPHA = 0.01
MAX_LAG = 12
_LABEL_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9 ._/#:-]{0,23}")
# A finding's message and p-value.
LabelTest = tuple[str, float]


def read_labels(table: Table, source_ids: Mapping[str, str], other_codes: Collection[str]) -> ImportedLabels:
    """`source_ids` is keyed by specimen pseudonym, and `other_codes` are the other teams' codes."""
    problems: list[Problem] = []
    specimen_by_source_id = {source_id: specimen for specimen, source_id in source_ids.items()}
    bare_source_ids, bare_other_codes = (
        set(map(simplify_label, specimen_by_source_id)),
        set(map(simplify_label, other_codes)),
    )
    labels_by_specimen, pools, first_rows = dict[str, list[str]](), list[str](), dict[str, int]()
    labels = table.ids(LABEL, problems)
    rows_with_problems = {problem.row for problem in problems}
    for row, source_id, label in zip(table.row_numbers, table.text(SOURCE_ID), labels, strict=True):
        if source_id in specimen_by_source_id:
            labels_by_specimen.setdefault(specimen_by_source_id[source_id], []).append(label)
        elif normalize_text(source_id) == POOL:
            pools.append(label)
        else:
            problems.append(
                Problem(f"{quote_text(source_id)} is neither in the manifest nor “{POOL}”.", row, SOURCE_ID)
            )
        bare_label, first_row = simplify_label(label), first_rows.setdefault(simplify_label(label), row)
        violations = {
            "A label has up to 24 letters, digits, spaces and . _ / # : -, and starts with a letter or digit.": (
                not _LABEL_PATTERN.fullmatch(label)
            ),
            f"It differs from the label in row {first_row} only by case, punctuation or leading zeros.": first_row
            != row,
            "It gives a source ID, and those are never released.": bare_label in bare_source_ids
            or (
                len(simplify_label(source_id)) > 3
                and source_id in specimen_by_source_id
                and simplify_label(source_id) in bare_label
            ),
            "Another team has this label.": bare_label in bare_other_codes,
        }
        if row not in rows_with_problems:
            problems += [
                Problem(message, row, LABEL) for message, is_violated in violations.items() if is_violated
            ][:1]
    problems += [
        Problem(f"Specimen {quote_text(name)} has no label.")
        for name in sorted(specimen_by_source_id)
        if specimen_by_source_id[name] not in labels_by_specimen
    ]
    if problems:
        raise BadInput(problems)
    return ImportedLabels(
        specimens={name: sorted(labels_by_specimen[name]) for name in sorted(labels_by_specimen)},
        pools=sorted(pools),
    )


def check_labels(key: CodeKey, manifest: Manifest) -> LeakCheck:
    """Test the labels for association with the outcome. Any significant one is a leak, however weak."""
    label_by_specimen, duplicated_specimens = (
        dict(zip(key.specimens, key.codes, strict=True)),
        set(key.duplicates.values()),
    )
    labels = [label_by_specimen[specimen] for specimen in manifest.specimens]
    duplicated_rows = [
        row for row, specimen in enumerate(manifest.specimens) if specimen in duplicated_specimens
    ]
    case = np.array(manifest.outcomes) == "case"
    tests = [
        *_test_order(labels, case, manifest.time),
        *_test_patterns(_group_by_pattern(labels) | {"with a duplicate": duplicated_rows}, case),
    ]
    adjusted_p = holm([p for _, p in tests]) if tests else []
    findings = sorted(
        (p, message) for (message, _), p in zip(tests, adjusted_p, strict=True) if p is not None and p < ALPHA
    )
    leaks = [
        Leak(column="labels", message=f"{message} (Holm p {format_p_value(p)}).")
        for p, message in findings[:5]
    ]
    return LeakCheck(columns=["labels"], leaks=leaks)


def _test_order(labels: list[str], case: np.ndarray, time: list[float] | None) -> Iterator[LabelTest]:
    def pad_numbers(label: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(24), label.upper())

    orders = {
        "order": list(map(pad_numbers, labels)),
        "numbers": [re.sub(r"\D", "", text).zfill(24) for text in labels],
    }
    for name, keys in orders.items():
        rank = np.unique(keys, return_inverse=True)[1]
        if not rank.any():
            continue
        if case.any() and not case.all():
            test = mannwhitneyu(rank[case], rank[~case])
            auc = test.statistic / case.sum() / (~case).sum()
            yield f"By their {name}, labels tell the outcome, with an AUC of {auc:.2f}", test.pvalue
        if time and len(time) > 2 and np.ptp(time):
            yield f"By their {name}, labels follow the follow-up time", spearmanr(rank, time).pvalue
    # Runs of cases, or a case in every fifth tube, leave the AUC at 0.5, so test the autocorrelation too.
    ordered, cases = case[np.argsort(orders["order"])], int(case.sum())
    for lag in range(1, min(MAX_LAG, (len(case) - 1) // 2) + 1) if cases else ():
        p = _compute_hypergeometric_p(
            int((ordered & np.roll(ordered, lag)).sum()), len(case) - 1, cases - 1, cases
        )
        yield f"In label order, one outcome tells of the outcome {lag} further on", p


def _group_by_pattern(labels: list[str]) -> dict[str, list[int]]:
    """Return the rows that share each length, prefix, or character at one position, by description."""
    patterns = [[f"of {len(label)} characters" for label in labels]]
    for index in range(max(map(len, labels))):
        patterns.append([f"with “{label[index : index + 1]}” as character {index + 1}" for label in labels])
        patterns.append(
            [
                f"with “{label[::-1][index : index + 1]}” as character {index + 1} from the end"
                for label in labels
            ]
        )
        patterns.append([f"that start with “{label[: index + 1]}”" for label in labels])
    return {
        description: rows
        for pattern in patterns
        for description, rows in group_indices(pattern).items()
        if "“”" not in description
    }


def _test_patterns(rows_by_pattern: dict[str, list[int]], case: np.ndarray) -> Iterator[LabelTest]:
    distinct = {
        tuple(rows): description
        for description, rows in reversed(rows_by_pattern.items())
        if 5 <= len(rows) < len(case)
    }
    for rows, description in distinct.items():
        cases = int(case[list(rows)].sum())
        p = _compute_hypergeometric_p(cases, len(case), int(case.sum()), len(rows))
        yield (
            f"Of {len(rows):,} labels {description}, {cases:,} are of cases, against {case.mean():.0%} of all",
            p,
        )


def _compute_hypergeometric_p(observed: int, total: int, success_count: int, draw_count: int) -> float:
    probabilities = hypergeom.pmf(
        np.arange(min(success_count, draw_count) + 1), total, success_count, draw_count
    )
    return min(1.0, 2 * float(min(probabilities[: observed + 1].sum(), probabilities[observed:].sum())))
