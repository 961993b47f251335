"""Encode clinical covariates as numeric model inputs."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from analysis.checks import Bools, Floats
from analysis.discovery.missing import MissingValues
from studyvault.discovery.detection_limits import CensoredValue, describe_unfilled, get_fill
from studyvault.discovery.frozen_model import Covariate, LimitFills
from studyvault.errors import Refusal
from studyvault.tables.detection_limits import get_limit_fills
from studyvault.tables.formatting import quote_text
from studyvault.tables.normalization import normalize_text

Cell = float | str | CensoredValue | None
Covariates = Mapping[str, Mapping[str, Cell]]
"""Cells by column name, then by specimen key."""

MAX_LEVELS = 20


def get_covariate_cells(covariates: Covariates | None, name: str, keys: Sequence[str]) -> list[Cell]:
    """Return the cell of covariate `name` for each of `keys`, with None where it is missing."""
    if not covariates or name not in covariates:
        raise Refusal(
            f"The covariate {quote_text(name)} is needed, and was not given.",
            code="missing_covariate",
            covariate=name,
        )
    cells = [covariates[name].get(key) for key in keys]
    return [None if _is_missing(cell) else cell for cell in cells]


def _is_missing(cell: Cell) -> bool:
    if isinstance(cell, CensoredValue):
        return False
    return cell is None or (not cell.strip() if isinstance(cell, str) else math.isnan(cell))


def _format_level(cell: Cell) -> str:
    if isinstance(cell, CensoredValue):
        return ("<" if cell.is_below else ">") + ("" if cell.limit is None else f"{cell.limit:.15g}")
    return normalize_text(cell if isinstance(cell, str) else f"{cell:.15g}")


def fit_covariate(name: str, cells: Sequence[Cell]) -> Covariate:
    """Fit the encoding of one covariate on its training `cells`.

    A column with any text is categorical, with its most frequent level as the reference.
    """
    present_cells = [cell for cell in cells if cell is not None]
    counts = Counter(map(_format_level, present_cells))
    if len(counts) < 2:
        raise Refusal(
            f"The covariate {quote_text(name)} does not vary among the training specimens.",
            code="constant_covariate",
            covariate=name,
        )
    levels, fills = None, None
    if any(isinstance(cell, str) for cell in present_cells):
        if len(counts) > MAX_LEVELS:
            raise Refusal(
                f"The covariate {quote_text(name)} holds text, with more than {MAX_LEVELS} levels.",
                code="too_many_covariate_levels",
                covariate=name,
                max_levels=MAX_LEVELS,
            )
        levels = sorted(counts, key=lambda level: (-counts[level], level))
    else:
        below, above = get_limit_fills(
            [
                cell
                for cell in present_cells
                if not isinstance(cell, CensoredValue | str) and math.isfinite(cell)
            ],
            [
                cell.limit
                for cell in present_cells
                if isinstance(cell, CensoredValue) and cell.limit is not None
            ],
        )
        fills = LimitFills(below=below, above=above)
    values, reasons = encode_covariate(
        Covariate(name=name, levels=levels, medians=[], fills=fills), present_cells
    )
    if any(reasons):
        raise Refusal(
            f"The covariate {quote_text(name)} has an infinite value.",
            code="infinite_covariate",
            covariate=name,
        )
    return Covariate(name=name, levels=levels, medians=np.median(values, axis=0).tolist(), fills=fills)


def build_missing_values(mask: Bools, covariates: Sequence[Covariate], max_share: float) -> MissingValues:
    """Build the missing-value rule from `mask`, whose columns are the features and then the covariates' inputs."""
    widths = [len(covariate.inputs) for covariate in covariates]
    feature_count = mask.shape[1] - sum(widths)
    variables = np.repeat(np.arange(feature_count + len(widths)), [1] * feature_count + widths)
    return MissingValues(mask, variables, feature_count, max_share)


def encode_covariate(covariate: Covariate, cells: Sequence[Cell]) -> tuple[Floats, list[str | None]]:
    """Return one column an input, with NaN for a missing value, and a failure reason or None for each cell."""
    values = np.full((len(cells), len(covariate.inputs)), np.nan)
    reasons: list[str | None] = [None] * len(cells)
    index_by_level = {level: index for index, level in enumerate(covariate.levels or [])}
    for row, cell in enumerate(cells):
        if cell is None:
            continue
        if index_by_level and _format_level(cell) in index_by_level:
            values[row] = np.arange(1, values.shape[1] + 1) == index_by_level[_format_level(cell)]
        elif index_by_level:
            reasons[row] = f"its {quote_text(covariate.name)} is a level that no training specimen had"
        elif isinstance(cell, CensoredValue):
            values[row] = fill = get_fill(covariate.fills, cell.is_below, cell.limit)
            reasons[row] = describe_unfilled(covariate.name) if math.isnan(fill) else None
        elif isinstance(cell, str) or math.isinf(cell):
            reasons[row] = f"its {quote_text(covariate.name)} is not a number"
        else:
            values[row] = cell
    return values, reasons
