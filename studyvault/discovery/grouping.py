"""The groups of training specimens that every split keeps together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.checks import Bools, Ints
from analysis.discovery.replicates import find_replicates
from analysis.discovery.resampling import merge_groups
from studyvault.discovery.inputs import Inputs
from studyvault.discovery.recipe import Recipe
from studyvault.display.numbers import format_count
from studyvault.errors import Refusal
from studyvault.records.option_names import format_option
from studyvault.tables.formatting import format_list

MatchedSets = Mapping[str, str | None]
MIN_GROUPS = 5


@dataclass(frozen=True)
class Grouping:
    """`subjects` and `groups` give each row an index from 0. A group is a subject or a matched set of subjects."""

    subjects: Ints
    groups: Ints
    matched_set_count: int
    warnings: list[str]


def get_subject_indices(keys: Sequence[str], subjects: Mapping[str, str] | None) -> Ints:
    """Number the subjects by first appearance, so that the folds do not depend on their names."""
    if subjects is not None and (unknown := [key for key in keys if not subjects.get(key)]):
        raise Refusal(
            f"No subject is given for {format_list(unknown)}.", code="missing_subject", keys=unknown
        )
    return merge_groups([subjects[key] for key in keys] if subjects else keys)


def group_specimens(
    recipe: Recipe,
    keys: Sequence[str],
    outcome: Bools,
    inputs: Inputs,
    subjects: Mapping[str, str] | None,
    matched_sets: MatchedSets | None,
) -> Grouping:
    """Group the rows by subject and matched set, and search them for undeclared replicates.

    Widespread replicates are refused, unless `subjects` or `recipe.replicates` says how to treat them.
    """
    subject_indices = get_subject_indices(keys, subjects)
    set_names = [(matched_sets or {}).get(key) or None for key in keys]
    groups, warnings = merge_groups(subject_indices, set_names), []
    search = find_replicates(outcome, inputs.x, groups)
    if search.replicates:
        finding = f"{_describe_groups(search.replicates, keys)} and share an outcome, as replicates do."
        if recipe.replicates == "group":
            group_by_row = {row: index for index, rows in enumerate(search.replicates) for row in rows}
            groups = merge_groups(groups, [group_by_row.get(row) for row in range(len(keys))])
            warnings.append(
                f"{finding} Each group is held out together, but the search may have missed some."
            )
        elif search.is_widespread and recipe.replicates == "refuse" and subjects is None:
            raise Refusal(
                f"{finding} Replicates on both sides of a fold make every estimate too good. Name the column "
                f"of subjects with {format_option('subject')}. Without such a column, use {format_option('replicates')} "
                "to hold out each group together or, if every specimen is from a different subject, "
                "to treat them as distinct.",
                code="undeclared_replicates",
                group_count=len(search.replicates),
            )
        else:
            warnings.append(
                f"{finding} They count as distinct subjects. If they are not, estimates are too good."
            )
    if search.matched_sets:
        warnings.append(
            f"{_describe_groups(search.matched_sets, keys)} but differ in outcome, as matched sets do. The "
            f"estimates are too low unless the sets are declared with {format_option('matched_set')}."
        )
    return Grouping(subject_indices, groups, len(set(set_names) - {None}), warnings)


def check_group_counts(groups: Ints, classes: Mapping[str, Bools]) -> None:
    """Refuse unless each of `classes`, a row mask by name, occurs in at least `MIN_GROUPS` groups."""
    for name, rows in classes.items():
        if (group_count := len(np.unique(groups[rows]))) < MIN_GROUPS:
            raise Refusal(
                f"Cross-validation holds out whole matched sets and groups of replicates, and needs "
                f"{MIN_GROUPS} that have {name}, but there are {group_count}.",
                code="too_few_groups",
                min_count=MIN_GROUPS,
                group_count=group_count,
            )


def _describe_groups(groups: list[list[int]], keys: Sequence[str]) -> str:
    return (
        f"{sum(map(len, groups)):,} of {len(keys):,} specimens lie in {format_count(len(groups), 'group')}, "
        f"such as {format_list([keys[row] for row in groups[0]])}, "
        "whose members are far more alike than other specimens"
    )
