"""Simulated studies for the verdict benchmark, on distributions that no method was chosen on.

Every score is a function of a standard normal variable, so that true values come from a fine grid of its
quantiles, with none of the product's code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import optimize, special, stats

from studyvault.evaluation import Entrant
from studyvault.records.base import Measured
from studyvault.records.manifest import Column, Manifest
from studyvault.records.model import Model, Predictions

CORRELATION, SPECIFICITY = 0.6, 0.98
GRID = special.ndtri((np.arange(200_000) + 0.5) / 200_000)
LIMITS = np.array([-1.0, -0.3, 0.4])


def _compute_skewed(latent, case, effect):
    """Exponential controls, and cases with a heavy Weibull tail."""
    exponential = -special.log_ndtr(-latent)
    return np.where(case, 0.3 + 4 * effect * exponential**1.4, exponential)


def _compute_mixed(latent, case, effect):
    """Only some cancers shed the marker, and 1% of controls have a benign rise."""
    is_raised = latent > np.where(case, 1.2 - 1.3 * effect, 2.33)
    return latent + np.where(is_raised, np.where(case, 3, 4), 0.5 * case)


def _compute_shifted(latent, case, effect):
    return latent + 1.5 * effect * case


SHAPES: dict[str, Callable] = {
    "normal": _compute_shifted,
    "narrow": lambda latent, case, effect: np.where(case, 0.4 * latent + 1.8 * effect, latent),
    "skewed": _compute_skewed,
    "mixed": _compute_mixed,
    "graded": lambda *arguments: np.digitize(_compute_shifted(*arguments), [-0.5, 0.5, 1.3, 2.2]).astype(
        float
    ),
    "zero-inflated": lambda *arguments: np.maximum(_compute_mixed(*arguments) - 0.8, 0),
}


@dataclass(frozen=True)
class Truth:
    auc: float
    sensitivity: float


def compute_truth(cases, controls):
    controls = np.sort(controls)
    wins = controls.searchsorted(cases, "left") + controls.searchsorted(cases, "right")
    cut = controls[round(SPECIFICITY * len(controls)) - 1]
    return Truth(float(wins.mean() / (2 * len(controls))), float(np.mean(cases > cut)))


@cache
def get_truth(shape, effect=1.0):
    return compute_truth(*(SHAPES[shape](GRID, case, effect) for case in (True, False)))


@cache
def get_censored_truth():
    """Every value under its own limit ties at the bottom."""
    values = (SHAPES["normal"](GRID[:, None], case, 1) for case in (True, False))
    return compute_truth(
        *(np.where(class_values < LIMITS, -99, class_values).ravel() for class_values in values)
    )


@cache
def match_effect(shape, measure, target):
    """The effect at which `shape` has the `target` value of a measure."""
    return optimize.brentq(
        lambda effect: getattr(get_truth(shape, effect), measure) - target, 0.1, 3, xtol=1e-4
    )


def draw_latents(rng, count, size):
    shared, *own = rng.standard_normal((count + 1, size))
    return np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * np.array(own)


def censor_values(values, rng):
    """Each specimen has one of three lower limits, as on different plates."""
    limits = rng.choice(LIMITS, len(values))
    return Measured(
        values=np.maximum(values, limits).tolist(), below=np.flatnonzero(values < limits).tolist()
    )


def to_measured(values):
    if isinstance(values, Measured):
        return values
    return Measured.model_construct(
        values=np.where(np.isnan(values), None, values).tolist(), below=[], above=[]
    )


def build_manifest(case, comparator, matched_sets=None, time=None):
    specimens = [f"{row:06}" for row in range(len(case))]
    outcomes = np.where(case, "case", "control").tolist()
    columns = [Column(name="old", role="comparator", release="never", numbers=to_measured(comparator))]
    if matched_sets is not None:
        columns.append(
            Column(name="set", role="matched_set", release="never", levels=list(map(str, matched_sets)))
        )
    return Manifest(
        specimens=specimens,
        subjects=specimens,
        outcomes=outcomes,
        labels=outcomes,
        columns=columns,
        time=time,
    )


def build_entrant(team, manifest, values, step=1):
    """Boolean `values` are calls, and any others scores."""
    is_calls = isinstance(values, np.ndarray) and values.dtype == bool
    predictions = Predictions.model_construct(
        model=Model(name=team, description="Simulated."),
        codes=manifest.specimens,
        scores=None if is_calls else to_measured(values),
        calls=values.tolist() if is_calls else None,
        failed=[None] * len(manifest.specimens),
        markers={},
    )
    return Entrant(f"{team}{step}", team, step, True, True, predictions, manifest.specimens)


def get_shift_for_power(cases, controls, power):
    """The shift at which a normal model beats a comparator of shift 1 with about this power, by Hanley's variance."""

    def compute_excess(shift):
        areas = special.ndtr(np.array([shift, 1]) / np.sqrt(2))
        q1, q2 = areas / (2 - areas), 2 * areas**2 / (1 + areas)
        sd = np.sqrt((q1 - areas**2) / controls + (q2 - areas**2) / cases)
        return areas[0] - areas[1] - (1.96 + stats.norm.ppf(power)) * np.sqrt(sd @ sd - 2 * 0.56 * sd.prod())

    return optimize.brentq(compute_excess, 1, 4)
