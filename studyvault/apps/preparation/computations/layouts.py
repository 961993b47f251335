"""Assign a team's tubes to codes, plates and wells."""

import numpy as np

from analysis.design.layout import run_order
from studyvault import entropy
from studyvault.apps.preparation.documents.layouts import (
    DEFAULT_POOLS_PER_PLATE,
    SPECIMENS_PER_DUPLICATE,
    ImportedLabels,
    LayoutRequest,
    LayoutSettings,
    PlateMap,
    Randomisation,
)
from studyvault.errors import Refusal
from studyvault.protocol import codes
from studyvault.records.manifest import Column, Manifest, Outline
from studyvault.records.release import CodeKey, Split
from studyvault.tables.detection_limits import fill_limits

MAX_DISCRETE_LEVELS = 6


def list_balance_columns(outline: Outline) -> list[str]:
    """Return the columns that plates may be balanced on. Columns with other roles depend on the outcome."""
    return [column.name for column in outline.columns if column.role in ("covariate", "site", "cohort")]


def draw_layout(
    request: LayoutRequest, manifest: Manifest, split: Split | None, secret: bytes, prefix: str
) -> tuple[CodeKey, PlateMap, Randomisation]:
    settings, labels, specimens = request.settings, request.labels, manifest.specimens
    seed, training_specimens = entropy.random_bytes(16), set(split.specimens if split else ())
    labelled_duplicates = (
        [row for row, name in enumerate(specimens) for _ in labels.specimens[name][1:]] if labels else None
    )
    layout = run_order(
        [outcome == "case" for outcome in manifest.outcomes],
        [specimen in training_specimens for specimen in specimens],
        match=[_compute_strata(manifest.get_column(name)) for name in settings.balance_on],
        size=settings.size,
        rows=settings.rows,
        reserved=settings.reserved_wells,
        duplicates=labelled_duplicates or settings.duplicates or 0,
        pooled=settings.pooled or 0,
        rng=int.from_bytes(seed),
    )
    contents = [
        (well.kind, "" if well.specimen is None else specimens[well.specimen]) for well in layout.wells
    ]
    pool_count = contents.count(("pooled", ""))
    if labels:
        key = _build_imported_key(secret, prefix, labels, pool_count)
    else:
        duplicated_specimens = [specimen for kind, specimen in contents if kind == "duplicate"]
        key = codes.add_quality_controls(
            secret, prefix, codes.build_code_key(secret, prefix, specimens), duplicated_specimens, pool_count
        )
    tubes: dict[tuple[str, str], list[str]] = {("pooled", ""): list(key.pools)}
    for code, specimen in key.aliquots.items():
        tubes.setdefault(("duplicate" if code in key.duplicates else "primary", specimen), []).append(code)
    plates = PlateMap(
        **settings.model_dump(include={"size", "rows", "volume"}),
        reserved=list(layout.reserved),
        codes=[tubes[content].pop() for content in contents],
        plates=[well.plate for well in layout.wells],
        wells=[well.name for well in layout.wells],
    )
    randomisation = Randomisation(
        settings=settings,
        imported=labels is not None,
        seed=seed.hex(),
        plates=layout.plates,
        validation_balanced=layout.validation_balanced,
        training_balanced=layout.training_balanced,
        reason=layout.reason,
    )
    return key, plates, randomisation


def _build_imported_key(secret: bytes, prefix: str, labels: ImportedLabels, pool_count: int) -> CodeKey:
    """Choose each specimen's primary tube at random, so that no label reveals it."""
    shuffled_tubes = {
        name: codes.shuffle_by_hash(secret, "primary", tubes) for name, tubes in labels.specimens.items()
    }
    primary = dict(sorted((tubes[0], name) for name, tubes in shuffled_tubes.items()))
    return CodeKey(
        codes=list(primary),
        specimens=list(primary.values()),
        duplicates={tube: name for name, tubes in shuffled_tubes.items() for tube in tubes[1:]},
        pools=codes.assign_pool_covers(secret, prefix, shuffled_tubes, labels.pools[:pool_count]),
    )


def _compute_strata(column: Column) -> np.ndarray:
    """Return the stratum of each specimen: its level, its value if there are few, or else its tertile."""
    if column.numbers is None:
        return np.array([level or "" for level in column.levels or []])
    values = fill_limits(column.numbers)
    present_values = values[~np.isnan(values)]
    if len(np.unique(present_values)) <= MAX_DISCRETE_LEVELS:
        return values
    return np.where(
        np.isnan(values), np.nan, np.quantile(present_values, [1 / 3, 2 / 3]).searchsorted(values)
    )


def fill_default_counts(
    settings: LayoutSettings, specimen_count: int, labels: ImportedLabels | None
) -> LayoutSettings:
    """Return `settings` with the numbers of duplicates and pooled controls set, and check that they are feasible."""
    duplicates, pooled = settings.duplicates, settings.pooled
    if labels is None:
        duplicates = specimen_count // SPECIMENS_PER_DUPLICATE if duplicates is None else duplicates
        if duplicates > specimen_count:
            raise Refusal(
                f"There are only {specimen_count:,} specimens to duplicate.",
                code="too_many_duplicates",
                specimen_count=specimen_count,
            )
    elif duplicates is not None:
        raise Refusal(
            "With imported labels, a duplicate is a specimen that the file lists twice. Give no number.",
            code="duplicates_with_imported_labels",
        )
    else:
        duplicates = sum(map(len, labels.specimens.values())) - specimen_count
    try:
        if pooled is None:
            pooled = DEFAULT_POOLS_PER_PLATE if labels is None or labels.pools else 0
        pool_count = pooled * settings.count_plates(specimen_count + duplicates, pooled)
    except ValueError as error:
        raise Refusal(
            f"{str(error).capitalize()}.", code="invalid_plate_settings", cause=str(error)
        ) from None
    if labels and pool_count > len(labels.pools):
        raise Refusal(
            f"The plates need {pool_count:,} pooled controls, and the file has labels for {len(labels.pools):,}.",
            code="too_few_pool_labels",
            required=pool_count,
            available=len(labels.pools),
        )
    return settings.model_copy(update={"duplicates": duplicates, "pooled": pooled})
