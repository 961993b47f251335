"""The parametric empirical Bayes rule on a marker of a user's own table."""

import numpy as np

from analysis import NotEstimable, fit_peb
from studyvault.errors import BadInput, Problem, Refusal
from studyvault.records.base import Measured
from studyvault.records.histories import Histories
from studyvault.records.manifest import Manifest
from studyvault.records.model import Model, Predictions
from studyvault.tables import Table
from studyvault.tables.detection_limits import fill_limits


def build_peb_predictions(table: Table, name: str, manifest: Manifest, *, is_lower: bool) -> Predictions:
    """Fit the rule to the logarithm of column `name` in all controls of `manifest`, and score every row."""
    times = manifest.find_column_by_role("draw_time")
    if times is None or times.numbers is None:
        raise Refusal("--peb needs --subject and --draw-time.", code="draw_time_required")
    problems: list[Problem] = []
    values = fill_limits(table.numbers(name, problems))
    problems += [
        Problem(
            "The PEB rule takes logarithms, so the value must be above 0.", table.row_numbers[index], name
        )
        for index in np.flatnonzero(values <= 0).tolist()
    ]
    if problems:
        raise BadInput(problems)
    logs, series = np.log(values), np.unique_inverse(manifest.subjects).inverse_indices
    is_fitted = (np.array(manifest.outcomes) == "control") & ~np.isnan(logs)
    try:
        rule = fit_peb(logs[is_fitted], series[is_fitted])
    except NotEstimable as cause:
        raise Refusal(
            f"The PEB rule cannot be fitted to “{name}”: among the controls, {cause}.",
            code="model_not_estimable",
            cause=str(cause),
        ) from None
    histories = Histories(series=series.tolist(), draws=[time or 0.0 for time in times.numbers.values])
    scores = rule.score_draws(logs, series, histories.draws).tolist()
    formula = f"score = peb(ln(`{name}`), {rule.mean!r}, {rule.between_variance!r}, {rule.within_variance!r})"
    return Predictions(
        model=Model.model_construct(
            name=f"PEB of {name}", description=formula, direction="lower" if is_lower else "higher"
        ),
        codes=[],
        scores=Measured(values=[None if np.isnan(score) else score for score in scores]),
        calls=None,
        failed=[None] * len(scores),
        markers={},
        reproduced=True,
        histories=histories,
    )
