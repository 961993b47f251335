"""Five simulated labs. Each assays its specimens, and knows only the outcomes in its release."""

from dataclasses import dataclass

import numpy as np

from studyvault.demo.simulation import MARKERS, simulate_collection
from studyvault.records.model import Model
from studyvault.tables import Table, write_csv

# The SD of an assay's error, on the log scale.
ASSAY_ERROR_SD = 0.12


@dataclass(frozen=True)
class Lab:
    """`weights` and `cutoff` define its established model, on log marker levels."""

    name: str
    markers: list[str]
    weights: list[float]
    cutoff: float
    calls_only_step: int | None = None
    failure_rate: float = 0

    def build_established_model(self) -> Model:
        return self._build_model(1, np.array(self.weights), self.cutoff)

    def simulate_submission(
        self, step: int, release: Table, source_ids: dict[str, str]
    ) -> tuple[Model, bytes]:
        codes = release.text("code")
        values, failed = self._simulate_assay(codes, source_ids)
        weights, cutoff = np.array(self.weights), self.cutoff
        if step == 2:
            weights, cutoff = _fit_discriminant(np.log(values), release, failed)
        scores = (np.log(values) @ weights).round(6)
        rows = [
            [code, None, None, "too little serum", *[None] * len(self.markers)]
            if has_failed
            else [
                code,
                None if step == self.calls_only_step else score,
                "positive" if score >= cutoff else "negative",
                None,
                *levels,
            ]
            for code, score, levels, has_failed in zip(
                codes, scores.tolist(), values.tolist(), failed, strict=True
            )
        ]
        return self._build_model(step, weights, cutoff), write_csv(
            ["code", "score", "call", "failed", *self.markers], rows
        )

    def list_failed_codes(self, source_ids: dict[str, str]) -> list[str]:
        """Return the codes whose assay fails for lack of serum."""
        codes = list(source_ids)
        return [
            code
            for code, has_failed in zip(codes, self._simulate_assay(codes, source_ids)[1], strict=True)
            if has_failed
        ]

    def _simulate_assay(self, codes: list[str], source_ids: dict[str, str]) -> tuple[np.ndarray, np.ndarray]:
        """Return marker values and failure flags. A specimen's measurement error is the same in both steps."""
        rng = np.random.default_rng(list(self.name.encode()))
        rows_by_code = {code: row for row, code in enumerate(sorted(source_ids))}
        true_levels = simulate_collection().get_log_levels(
            [source_ids[code] for code in rows_by_code], self.markers
        )
        measured = np.exp(true_levels + rng.normal(0, ASSAY_ERROR_SD, true_levels.shape)).round(2)
        rows = [rows_by_code[code] for code in codes]
        return measured[rows], (rng.random(len(true_levels)) < self.failure_rate)[rows]

    def _build_model(self, step: int, weights: np.ndarray, cutoff: float) -> Model:
        terms = " + ".join(
            f"{weight:g} * ln({marker})" for weight, marker in zip(weights, self.markers, strict=True)
        )
        calls_only = step == self.calls_only_step
        return Model(
            name=f"{self.name[-1]}{step}",
            description="A simulated linear score on log markers, "
            + ("fixed in advance." if step == 1 else "fitted to the training part."),
            markers=self.markers,
            cutoff=None if calls_only else cutoff,
            formula=f"call = {terms} >= {cutoff:g}" if calls_only else f"score = {terms}",
        )


def _fit_discriminant(logs: np.ndarray, release: Table, failed: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the weights of a linear discriminant, and its cut-off at 97% specificity in the training controls."""
    cases = logs[(np.array(release.text("outcome")) == "case") & ~failed]
    controls = logs[(np.array(release.text("group")) == "general population") & ~failed]
    weights = np.linalg.solve(np.cov(controls.T), cases.mean(axis=0) - controls.mean(axis=0))
    weights = (weights / np.abs(weights).max()).round(3)
    return weights, round(float(np.quantile(controls @ weights, 0.97)), 3)


LABS = [
    Lab("Team A", ["CA125", *MARKERS[13:18]], [0.4, 0.5, 0.6, -0.6, 0.5, -0.4], 3.6),
    Lab("Team B", ["CA125", *MARKERS[1:7]], [1, 0.5, 0.2, 0.05, -0.05, 0.05, -0.05], 5.2, calls_only_step=2),
    Lab("Team C", ["CA125", *MARKERS[18:23], "M02"], [0.3, 0.4, 0.7, -0.7, 0.5, -0.5, 0.2], 3.5),
    Lab(
        "Team D",
        ["CA125", "M02", *MARKERS[7:13]],
        [0.8, 0.3, 0.4, 0.2, 0.3, -0.3, 0.3, -0.3],
        3.8,
        failure_rate=0.005,
    ),
    Lab("Team E", ["CA125", *MARKERS[23:28]], [0.5, 0.5, 0.5, -0.5, 0.5, -0.5], 3.6, calls_only_step=1),
]
LABS_BY_NAME = {lab.name: lab for lab in LABS}
