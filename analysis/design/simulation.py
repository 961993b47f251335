"""A simulated screening cohort, for the demo, the tests and the benchmarks."""

from dataclasses import dataclass

import numpy as np

from analysis.checks import Bools, Floats, Ints, Rng

DAYS_PER_YEAR = 365


@dataclass(frozen=True, eq=False)
class SimulatedCohort:
    """A simulated cohort of n specimens. Days count from the start of 1994.

    Attributes
    ----------
    subject : ndarray of int, shape (n,)
        Subject number.
    drawn : ndarray of shape (n,)
        Day of the draw.
    case : ndarray of bool, shape (n,)
        True for the specimens of a subject who is diagnosed.
    diagnosed : ndarray of shape (n,)
        Day of diagnosis, or NaN.
    age : ndarray of shape (n,)
        Age at the draw, in whole years.
    year : ndarray of int, shape (n,)
        Calendar year of the draw.
    consent : ndarray of bool, shape (n,)
        True for the subjects who consented, about 97%.
    family_history : ndarray of bool, shape (n,)
        True for the subjects with a family history, about 17%.
    raised_marker : ndarray of bool, shape (n,)
        True for the specimens with a raised marker, about 3%.
    """

    subject: Ints
    drawn: Floats
    case: Bools
    diagnosed: Floats
    age: Floats
    year: Ints
    consent: Bools
    family_history: Bools
    raised_marker: Bools


def simulate_cohort(subjects: int = 24_650, *, incidence: float = 0.005, rng: Rng = None) -> SimulatedCohort:
    """Simulate a screening cohort with up to six yearly draws per subject.

    Risk increases with age, so an unmatched sample is unbalanced.

    Parameters
    ----------
    subjects : int, default 24650
        Number of subjects.
    incidence : float, default 0.005
        Probability of becoming a case for a subject who enters at age 65.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.

    Returns
    -------
    SimulatedCohort
        One value per specimen in each array.
    """
    generator = np.random.default_rng(rng)
    age, entry = generator.uniform(55, 75, subjects), generator.integers(0, 5 * DAYS_PER_YEAR, subjects)
    case = generator.random(subjects) < incidence * (age - 50) / 15
    diagnosed = np.where(case, entry + generator.integers(1, 5 * DAYS_PER_YEAR, subjects), np.nan)
    draws = generator.integers(1, 7, subjects)
    subject = np.arange(subjects).repeat(draws)
    visit = np.arange(len(subject)) - (draws.cumsum() - draws)[subject]
    drawn = entry[subject] + visit * DAYS_PER_YEAR
    return SimulatedCohort(
        subject=subject,
        drawn=drawn.astype(np.float64),
        case=case[subject],
        diagnosed=diagnosed[subject],
        age=np.floor(age[subject] + visit),
        year=1994 + drawn // DAYS_PER_YEAR,
        consent=(generator.random(subjects) < 0.97)[subject],
        family_history=(generator.random(subjects) < 0.17)[subject],
        raised_marker=generator.random(len(subject)) < 0.03,
    )
