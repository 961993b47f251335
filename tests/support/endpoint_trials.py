"""Simulated cohorts with known truth, sampled by weighted designs and scored as a study is.

The model and the comparator are exchangeable and perfectly calibrated, so every paired difference is truly 0.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from analysis import ControlGroup, Match, auc, compute_risk_set_weights, concordance, matched_sample
from studyvault.evaluation.results import Estimate, Results
from studyvault.records.manifest import Column, Manifest
from tests.support.scoring import build_entrant, build_manifest, build_measured, score_study

HORIZON, THRESHOLD, CUTOFF, SPECIFICITY = 1.0, 0.2, 0.08, 0.95
TRUTH_SIZE = 1_000_000
# An estimate, and the true value.
type Checks = dict[str, tuple[Estimate, float]]


def simulate_risks(rng: np.random.Generator, linear: np.ndarray, link: Callable) -> list[np.ndarray]:
    """Return the true risks, and two that are calibrated given a noisy measurement of `linear`, which is N(0, 1)."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    noisy = [(linear + rng.normal(0, 0.5, len(linear))) / 1.25 for _ in range(2)]
    return [
        link(linear),
        *(link(mean[:, None] + 0.2**0.5 * nodes) @ weights / weights.sum() for mean in noisy),
    ]


def simulate_binary(rng: np.random.Generator, size: int) -> dict[str, np.ndarray]:
    linear = rng.normal(size=size)
    true_risk, risk, comparator = simulate_risks(rng, linear, lambda x: expit(-4.2 + 1.5 * x))
    age = np.digitize(0.6 * linear + rng.normal(0, 0.8, size), [-0.3, 0.5, 1.2])
    return {"case": rng.random(size) < true_risk, "risk": risk, "comparator": comparator, "age": age}


def simulate_survival(rng: np.random.Generator, size: int, competing: bool) -> dict[str, np.ndarray]:
    """The event follows a Fine-Gray model. `time` and `cause` are not yet censored."""
    limit, linear = 0.4 if competing else 1 - 1e-9, rng.normal(size=size)
    rate, power = 0.5 if competing else 0.17, np.exp(0.8 * linear)
    baseline = limit * -np.expm1(-rate * HORIZON)
    _, risk, comparator = simulate_risks(rng, linear, lambda x: 1 - (1 - baseline) ** np.exp(0.8 * x))
    share = (1 - rng.random(size) ** (1 / power)) / limit
    time = np.where(share < 1, -np.log1p(-np.minimum(share, 1 - 1e-12)) / rate, rng.exponential(2, size))
    return {"time": time, "cause": np.where(share < 1, 1, 2), "risk": risk, "comparator": comparator}


@cache
def compute_binary_truth() -> dict[str, float]:
    cohort = simulate_binary(np.random.default_rng(0), TRUTH_SIZE)
    case, risk = cohort["case"], cohort["risk"]
    positive = risk >= CUTOFF
    return {
        "AUC": auc(case, risk),
        "Sensitivity at a specificity": (risk[case] > np.quantile(risk[~case], SPECIFICITY)).mean(),
        "Sensitivity": positive[case].mean(),
        "Specificity": 1 - positive[~case].mean(),
        "PPV": case[positive].mean(),
        "NPV": 1 - case[~positive].mean(),
    }


@cache
def compute_survival_truth(competing: bool) -> dict[str, float]:
    cohort = simulate_survival(np.random.default_rng(0), TRUTH_SIZE, competing)
    time, is_event, risk = cohort["time"], cohort["cause"] == 1, cohort["risk"]
    case = is_event & (time <= HORIZON)
    return {
        "AUC": auc(case, risk),
        "Uno's C": concordance(time, is_event, risk, horizon=HORIZON).c,
        "Brier score": ((case - risk) ** 2).mean(),
        "Observed risk": case.mean(),
        "Net benefit": ((risk >= THRESHOLD) * (case - THRESHOLD) / (1 - THRESHOLD)).mean(),
    }


def add_columns(manifest: Manifest, **values: np.ndarray | None) -> Manifest:
    """Add numeric columns that are named after their roles."""
    columns = [
        Column(name=role, role=role, release="never", numbers=build_measured(cells.tolist()))
        for role, cells in values.items()
        if cells is not None
    ]
    return manifest.model_copy(update={"columns": [*manifest.columns, *columns]})


def list_differences(results: Results) -> Iterator[tuple[str, tuple[Estimate, float]]]:
    for contrast in results.comparisons[0].contrasts:
        if contrast.measure != "harrell_c":
            yield f"Difference in {contrast.measure}", (contrast.difference, 0.0)


@dataclass(frozen=True)
class BinaryTrial:
    """With `matched`, the product draws four controls a case within age groups. Otherwise a random subcohort."""

    size: int
    matched: bool

    def run(self, rng: np.random.Generator) -> tuple[Results, Checks]:
        cohort = simulate_binary(rng, self.size)
        case = cohort["case"]
        if self.matched:
            sample = matched_sample(
                np.arange(self.size),
                np.zeros(self.size),
                case,
                np.where(case, 1, np.nan),
                groups=[ControlGroup("general", 4)],
                match=[Match("age", cohort["age"])],
                rng=rng,
                weights=True,
            )
            rows, weight = sample.rows, sample.weight
        else:
            probability = np.where(case, 1, np.array([0.05, 0.1, 0.2, 0.4])[cohort["age"]])
            rows = np.flatnonzero(rng.random(self.size) < probability)
            weight = 1 / probability[rows]
        manifest = build_manifest(np.where(case[rows], "C", "K"), CA125=cohort["comparator"][rows].tolist())
        risk = cohort["risk"][rows]
        entrant = build_entrant(
            "A", risk.tolist(), (risk >= CUTOFF).tolist(), model={"scores_are_risks": True}
        )
        plan = {
            "comparator": "CA125",
            "comparator_cutoff": CUTOFF,
            "target_specificity": SPECIFICITY,
            "resamples": 1000,
        }
        results = score_study(
            add_columns(manifest, weight=weight),
            entrant,
            weighted=True,
            calibration=True,
            step2=False,
            **plan,
        )
        binary = results.models[0].binary
        primary, (predictive,) = binary.primary, binary.predictive
        estimates = (
            primary.auc,
            primary.sensitivity_at_specificity,
            primary.sensitivity,
            primary.specificity,
            predictive.ppv,
            predictive.npv,
        )
        truth = compute_binary_truth()
        checks = dict(zip(truth, zip(estimates, truth.values(), strict=True), strict=True))
        checks |= {
            "Calibration intercept": (binary.calibration.intercept, 0.0),
            "Calibration slope": (binary.calibration.slope, 1.0),
        }
        return results, checks | dict(list_differences(results))


@dataclass(frozen=True)
class SurvivalTrial:
    """`sampling` is "cohort", "case-cohort" or "risk sets"."""

    size: int
    sampling: str = "cohort"
    competing: bool = False
    delayed: bool = False

    def run(self, rng: np.random.Generator) -> tuple[Results, Checks]:
        cohort = simulate_survival(rng, self.size, self.competing)
        entry = rng.uniform(-0.5, 0.6, self.size).clip(0) if self.delayed else np.zeros(self.size)
        censoring = np.minimum(entry + rng.exponential(2.5, self.size), 1.5)
        time, cause = np.minimum(cohort["time"], censoring), cohort["cause"] * (cohort["time"] <= censoring)
        is_sampled, weight = time > entry, None
        if self.sampling == "case-cohort":
            weight = np.where(cause == 1, 1, 1 / 0.25)
            is_sampled &= rng.random(self.size) < 1 / weight
        elif self.sampling == "risk sets":
            weight, is_sampled = compute_risk_set_weights(time, cause == 1, 2), cause == 1
            for case in np.flatnonzero(cause == 1):
                is_sampled[rng.choice(np.flatnonzero(time > time[case]), 2, replace=False)] = True
        rows = np.flatnonzero(is_sampled)
        manifest = build_manifest(
            np.where(cause[rows] == 1, "C", "K"), CA125=cohort["comparator"][rows].tolist()
        )
        manifest = add_columns(
            manifest.model_copy(
                update={"time": time[rows].tolist(), "competing": (cause[rows] == 2).tolist()}
            ),
            weight=None if weight is None else weight[rows],
            entry=entry[rows] if self.delayed else None,
        )
        plan = {
            "outcome": "survival",
            "horizon": HORIZON,
            "absolute_risk": True,
            "risk_thresholds": [THRESHOLD],
            "step2": False,
        }
        plan |= {
            "comparator": "CA125",
            "comparator_is_risk": True,
            "primary_c": "horizon_auc",
            "weighted": weight is not None,
        }
        results = score_study(
            manifest,
            build_entrant("A", cohort["risk"][rows].tolist(), model={"scores_are_risks": True}),
            **plan,
        )
        primary, risk = results.models[0].survival.primary, results.models[0].survival.absolute_risk
        estimates = primary.horizon_auc, primary.uno_c, risk.brier, risk.observed, risk.net_benefit[0]
        truth = compute_survival_truth(self.competing)
        checks = dict(zip(truth, zip(estimates, truth.values(), strict=True), strict=True))
        checks |= {"Observed / expected": (risk.ratio, 1.0), "Calibration slope": (risk.slope, 1.0)}
        return results, checks | dict(list_differences(results))


@dataclass(frozen=True)
class Performance:
    """`bias` is in units of the estimate's standard deviation, and `width` is the interval's over 3.92 of them."""

    coverage: float
    bias: float
    width: float


def run_trials(
    trial: BinaryTrial | SurvivalTrial, count: int, seed: int
) -> tuple[dict[str, Performance], float]:
    """Return each figure's performance, and the share of studies with a false finding."""
    rng = np.random.default_rng(seed)
    runs = [trial.run(rng) for _ in range(count)]
    performance = {}
    for name, (_, truth) in runs[0][1].items():
        estimates = [checks[name][0] for _, checks in runs]
        value, low, high = np.array(
            [(item.value, item.low, item.high) for item in estimates if item.low is not None]
        ).T
        performance[name] = Performance(
            ((low <= truth) & (truth <= high)).mean(),
            (value.mean() - truth) / value.std(),
            (high - low).mean() / 3.92 / value.std(),
        )
    findings = [results.get_finding(results.comparisons[0]) != "inconclusive" for results, _ in runs]
    return performance, float(np.mean(findings))
