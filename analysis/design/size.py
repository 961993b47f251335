"""The numbers of cases and controls that a study needs."""

from functools import cache
from math import ceil, sqrt

import numpy as np

from analysis.checks import Rng, as_proportion, as_seed
from analysis.design.power import (
    CutoffPower,
    GainPower,
    SensitivityPower,
    compute_min_controls,
    compute_rate_power,
)
from analysis.design.size_search import (
    MAX_CLASS_SIZE,
    StudySize,
    as_power,
    as_rate_pair,
    as_rates,
    as_sd_ratio,
    build_study_size,
    compute_normal_size,
    get_error_rate,
    search_sizes,
)


def study_size(
    tpr: tuple[float, float],
    fpr: tuple[float, float],
    alpha: float = 0.05,
    power: float = 0.8,
    *,
    training_fraction: float = 0.0,
) -> StudySize:
    """Compute the study size for a fixed cut-off by the normal formula of PRoBE.

    The result's `power` is exact, and can be below the target. `size_for_cutoff` gives sizes that reach it.

    Parameters
    ----------
    tpr : (float, float)
        The minimally acceptable and the expected true positive rate.
    fpr : (float, float)
        The maximally acceptable and the expected false positive rate.
    alpha : float, default 0.05
        One-sided type I error rate, for the two rates jointly.
    power : float, default 0.8
        Target power for the two rates jointly, in [0.5, 1).
    training_fraction : float, default 0.0
        Fraction of the study, in [0, 1), that is used for training and is not scored.

    Returns
    -------
    StudySize
        The numbers of `cases` and `controls`, and the power curve.

    References
    ----------
    .. [1] Pepe, Feng, Janes, Bossuyt and Potter (2008). Pivotal evaluation of the accuracy of a biomarker
       used for classification or prediction: standards for study design. Journal of the National Cancer
       Institute.
    .. [2] Pepe (2003). The Statistical Evaluation of Medical Tests for Classification and Prediction. Oxford
       University Press.

    Examples
    --------
    >>> from analysis import study_size
    >>> size = study_size(tpr=(0.75, 0.9), fpr=(0.2, 0.05), alpha=0.1, power=0.9)
    >>> size.cases, size.controls
    (64, 46)
    """
    level, power_per_rate = sqrt(1 - as_proportion(alpha, "alpha")), sqrt(as_power(power))
    rates = as_rates(tpr, fpr)
    cases, controls = (compute_normal_size(*pair, level, power_per_rate) for pair in rates)
    exact_power = CutoffPower(rates[0], rates[1], get_error_rate(level))
    return build_study_size(
        cases, controls, exact_power, power, level, training_fraction, "normal formula; exact power"
    )


def size_for_cutoff(
    tpr: tuple[float, float],
    fpr: tuple[float, float],
    *,
    level: float = 0.975,
    power: float = 0.8,
    training_fraction: float = 0.0,
) -> StudySize:
    """Compute the study size at which Clopper-Pearson bounds meet both criteria for a fixed cut-off.

    Exact binomial power is not monotonic in the size. These are the smallest sizes from which it never falls
    below `power`.

    Parameters
    ----------
    tpr : (float, float)
        The minimally acceptable and the expected true positive rate.
    fpr : (float, float)
        The maximally acceptable and the expected false positive rate.
    level : float, default 0.975
        One-sided confidence level of each bound.
    power : float, default 0.8
        Target power for the two rates jointly, in [0.5, 1).
    training_fraction : float, default 0.0
        Fraction of the study, in [0, 1), that is used for training and is not scored.

    Returns
    -------
    StudySize
        The numbers of `cases` and `controls`, and the power curve.

    References
    ----------
    .. [1] Pepe, Feng, Janes, Bossuyt and Potter (2008). Pivotal evaluation of the accuracy of a biomarker
       used for classification or prediction: standards for study design. Journal of the National Cancer
       Institute.
    .. [2] Clopper and Pearson (1934). The use of confidence or fiducial limits illustrated in the case of the
       binomial. Biometrika.
    """
    rates, power_per_rate, tail = as_rates(tpr, fpr), sqrt(as_power(power)), get_error_rate(level)
    sizes = []
    for minimum, expected in rates:
        normal_size = compute_normal_size(minimum, expected, level, power_per_rate)
        # Exact power oscillates with a period of about 1 / (expected - minimum) specimens.
        search_radius = ceil(20 / (expected - minimum))
        candidates = np.arange(max(0, normal_size - search_radius), normal_size + search_radius)
        sizes.append(
            max(
                2,
                int(
                    candidates[compute_rate_power(candidates, minimum, expected, tail) < power_per_rate].max(
                        initial=0
                    )
                )
                + 1,
            )
        )
    exact_power = CutoffPower(rates[0], rates[1], tail)
    return build_study_size(
        sizes[0], sizes[1], exact_power, power, level, training_fraction, "exact binomial"
    )


def size_for_sensitivity(
    sensitivity: tuple[float, float],
    specificity: float = 0.98,
    *,
    controls_per_case: float = 4,
    sd_ratio: float = 1.0,
    min_controls: int = 0,
    level: float = 0.975,
    power: float = 0.8,
    training_fraction: float = 0.0,
    rng: Rng = 0,
) -> StudySize:
    """Compute the study size for sensitivity at a fixed specificity, by simulating binormal scores.

    The power is that of `sensitivity_interval`, which allows for estimating the cut from the controls.

    Parameters
    ----------
    sensitivity : (float, float)
        The minimally acceptable and the expected sensitivity.
    specificity : float, default 0.98
        Target specificity, in (0, 1).
    controls_per_case : float, default 4
        Number of controls per case, in (0, 1000].
    sd_ratio : float, default 1.0
        The cases' standard deviation over the controls'. A larger ratio needs fewer controls.
    min_controls : int, default 0
        Minimum number of validation controls. It is raised to the number that gives a lower bound at `level`.
    level : float, default 0.975
        One-sided confidence level of the bound.
    power : float, default 0.8
        Target power, in [0.5, 1).
    training_fraction : float, default 0.0
        Fraction of the study, in [0, 1), that is used for training and is not scored.
    rng : int or numpy.random.Generator, default 0
        Seed or generator of the random draws.

    Returns
    -------
    StudySize
        The numbers of `cases` and `controls`, and the power curve.

    References
    ----------
    .. [1] Pepe, Feng, Janes, Bossuyt and Potter (2008). Pivotal evaluation of the accuracy of a biomarker
       used for classification or prediction: standards for study design. Journal of the National Cancer
       Institute.
    """
    minimum, expected = as_rate_pair(sensitivity, "sensitivity", rising=True)
    specificity, seed, tail = as_proportion(specificity, "specificity"), as_seed(rng), get_error_rate(level)
    if specificity > 1 - 1 / MAX_CLASS_SIZE:
        raise ValueError(f"specificity must be at most {1 - 1 / MAX_CLASS_SIZE}, got {specificity}")
    power_function = cache(
        SensitivityPower(minimum, expected, specificity, as_sd_ratio(sd_ratio), tail, seed)
    )
    min_controls = max(min_controls, compute_min_controls(specificity, tail))
    cases, controls = search_sizes(power_function, controls_per_case, as_power(power), min_controls)
    return build_study_size(
        cases, controls, power_function, power, level, training_fraction, "simulated, binormal", seed
    )


def size_for_auc_gain(
    auc: tuple[float, float],
    *,
    correlation: float = 0.0,
    least_gain: float = 0.0,
    controls_per_case: float = 4,
    sd_ratio: float = 1.0,
    matched: bool = False,
    level: float = 0.975,
    power: float = 0.8,
    training_fraction: float = 0.0,
    rng: Rng = 0,
) -> StudySize:
    """Compute the study size to show that one AUC exceeds another, by simulating the paired DeLong test.

    Parameters
    ----------
    auc : (float, float)
        The comparator's AUC and the model's expected AUC.
    correlation : float, default 0.0
        Correlation of the two binormal scores within a class, in (-1, 1). 0 is conservative for positively
        correlated scores.
    least_gain : float, default 0.0
        The difference in AUC that the lower bound must exceed.
    controls_per_case : float, default 4
        Number of controls per case, in (0, 1000].
    sd_ratio : float, default 1.0
        The cases' standard deviation over the controls', for both scores.
    matched : bool, default False
        Whether the AUCs are adjusted ones, with each case ranked among its own `controls_per_case` controls.
    level : float, default 0.975
        One-sided confidence level. 0.975 corresponds to a two-sided test at 0.05.
    power : float, default 0.8
        Target power, in [0.5, 1).
    training_fraction : float, default 0.0
        Fraction of the study, in [0, 1), that is used for training and is not scored.
    rng : int or numpy.random.Generator, default 0
        Seed or generator of the random draws.

    Returns
    -------
    StudySize
        The numbers of `cases` and `controls`, and the power curve.

    References
    ----------
    .. [1] DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated receiver
       operating characteristic curves: a nonparametric approach. Biometrics.
    """
    comparator, expected = (as_proportion(value, "an AUC") for value in auc)
    if not -1 < least_gain < expected - comparator - 1e-12:
        raise ValueError("the hoped-for AUC must exceed the comparator's by more than the least gain")
    if not -1 < correlation < 1:
        raise ValueError("the correlation must be between -1 and 1")
    if matched and not float(controls_per_case).is_integer():
        raise ValueError(f"controls_per_case must be a whole number in matched sets, got {controls_per_case}")
    seed, sd_ratio = as_seed(rng), as_sd_ratio(sd_ratio)
    set_size = int(controls_per_case) if matched else None
    power_function = cache(
        GainPower(
            comparator, expected, correlation, least_gain, get_error_rate(level), seed, sd_ratio, set_size
        )
    )
    cases, controls = search_sizes(power_function, controls_per_case, as_power(power))
    return build_study_size(
        cases, controls, power_function, power, level, training_fraction, "simulated DeLong, binormal", seed
    )
