"""A nested case-control sample: each case's proximate specimen, and matched controls for each group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Bools, Floats, Ints, NotEstimable, Rng, as_seed, freeze_array
from analysis.design.cohort import Cohort, FlowStep
from analysis.design.matcher import ControlGroup, Matcher, ShortStratum
from analysis.design.matching import Balance, Match, as_column, build_balance_table, is_missing
from analysis.design.random_stream import RandomStream


@dataclass(frozen=True)
class GroupCount:
    """`eligible` counts the group's subjects that no earlier group took, matching a case or not."""

    #: Name of the control group.
    group: str
    #: Number of subjects available to the group.
    eligible: int
    #: Number of controls required.
    wanted: int
    #: Number of controls drawn.
    drawn: int


@dataclass(frozen=True, eq=False)
class Sample:
    """A nested case-control sample of k specimens, in the cohort's order. No subject appears twice.

    Attributes
    ----------
    rows : ndarray of int, shape (k,)
        Row indices into the cohort.
    case : ndarray of bool, shape (k,)
        True for a case.
    group : tuple of str or None
        Name of each control's group. None for a case.
    lead_time : tuple of float or None
        Time from draw to diagnosis. None for a control.
    stratum : ndarray of int, shape (k,)
        Label of each specimen's matching stratum.
    matched_set : ndarray of int, shape (k,) or None
        Under individual matching, a label that a case shares with its controls. The labels are in random
        order.
    flow : tuple of FlowStep
        The counts that remain after each eligibility step.
    groups : tuple of GroupCount
        The counts of each control group.
    short : tuple of ShortStratum
        The strata that had too few controls.
    unmatched_case_count : int
        Number of cases with no control in any group: in their matched set or, by frequency, in their stratum.
    balance : tuple of Balance
        The standardised differences of the matching variables and covariates.
    seed : int
        Seed that reproduces the result when passed as `rng`.
    weight : ndarray of shape (k,) or None
        If requested, the inverse of each subject's inclusion probability within its group. Eligible subjects
        who match no case cannot be drawn, so a group's weights then sum to less than its eligible count.
    """

    rows: Ints
    case: Bools
    group: tuple[str | None, ...]
    lead_time: tuple[float | None, ...]
    stratum: Ints
    matched_set: Ints | None
    flow: tuple[FlowStep, ...]
    groups: tuple[GroupCount, ...]
    short: tuple[ShortStratum, ...]
    unmatched_case_count: int
    balance: tuple[Balance, ...]
    seed: int
    weight: Floats | None


def matched_sample(
    subject: ArrayLike,
    drawn: ArrayLike,
    case: ArrayLike,
    diagnosed: ArrayLike,
    *,
    groups: Sequence[ControlGroup],
    match: Sequence[Match] = (),
    eligibility: Mapping[str, ArrayLike] | None = None,
    individual: bool = False,
    covariates: Mapping[str, ArrayLike] | None = None,
    specimen: ArrayLike | None = None,
    rng: Rng = None,
    weights: bool = False,
) -> Sample:
    """Draw a nested case-control sample from a cohort of specimens.

    Each case contributes its last specimen drawn strictly before diagnosis. Each control contributes one
    random matching specimen. The sample does not depend on the order of the rows.

    Parameters
    ----------
    subject : array_like of shape (n,)
        Subject label of each specimen.
    drawn : array_like of shape (n,)
        Time of the draw as a number, such as days. NaN is a missing time.
    case : array_like of bool, shape (n,)
        True for the specimens of a case.
    diagnosed : array_like of shape (n,)
        Time of diagnosis, on the scale of `drawn`. It must be NaN for a control.
    groups : sequence of ControlGroup
        Control groups. They are drawn in this order, so put the general population first.
    match : sequence of Match, optional
        Matching variables.
    eligibility : mapping of str to array_like of bool, shape (n,), optional
        Each rule's name, and the specimens that pass it.
    individual : bool, default False
        Whether to form matched sets. Otherwise matching is by frequency.
    covariates : mapping of str to array_like of shape (n,), optional
        Further variables for the balance table.
    specimen : array_like of shape (n,), optional
        Unique specimen IDs, which order a subject's draws that tie in time.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.
    weights : bool, default False
        Whether to compute sampling weights. They do not change the draw.

    Returns
    -------
    Sample
        The sampled `rows`, with the flow of counts and the balance table.

    Raises
    ------
    NotEstimable
        If no case is eligible.
    ValueError
        If a subject's rows disagree on the diagnosis, or a specimen is listed twice.

    References
    ----------
    .. [1] Pepe, Feng, Janes, Bossuyt and Potter (2008). Pivotal evaluation of the accuracy of a biomarker
       used for classification or prediction: standards for study design. Journal of the National Cancer
       Institute.
    .. [2] Zhu et al. (2011). A framework for evaluating biomarkers for early detection: validation of
       biomarker panels for ovarian cancer. Cancer Prevention Research.

    Examples
    --------
    >>> from math import nan
    >>> from analysis import ControlGroup, Match, matched_sample
    >>> sample = matched_sample(
    ...     subject=["a", "a", "b", "c"],
    ...     drawn=[0, 300, 0, 0],
    ...     case=[True, True, False, False],
    ...     diagnosed=[400, 400, nan, nan],
    ...     groups=[ControlGroup("general", 1)],
    ...     match=[Match("age", [60, 61, 72, 63], width=5)],
    ...     rng=1,
    ... )
    >>> sample.rows, sample.lead_time
    (array([1, 3]), (100.0, None))
    """
    cohort, seed = Cohort(subject, drawn, case, diagnosed, specimen), as_seed(rng)
    _check_names(groups, match)
    columns = {item.name: item.get_column(cohort.size) for item in match}
    filled_columns = {item.name: item.fill_marks(columns[item.name]) for item in match}
    matchable = ~np.any([np.zeros(cohort.size, bool), *map(is_missing, filled_columns.values())], axis=0)
    cohort.apply_eligibility(eligibility or {}, matchable)
    if not cohort.flow[-1].cases:
        step = next(item.step for item in cohort.flow if not item.cases)
        raise NotEstimable(f"there is no case at the step “{step}”")
    matcher = Matcher(cohort, match, filled_columns, RandomStream(seed), weights)
    cases = matcher.cases
    controls, owners, counts = {}, [np.arange(len(cases))], []
    for group in groups:
        controls[group.name], owner, eligible = matcher.draw_controls(group)
        owners.append(owner)
        counts.append(GroupCount(group.name, eligible, group.ratio * len(cases), len(owner)))
    rows = np.concatenate([cases, *controls.values()])
    names = [None] * len(cases) + [name for name, control_rows in controls.items() for _ in control_rows]
    order = rows.argsort()
    rows, is_case = rows[order], cohort.case[rows[order]]
    lead_times = (cohort.diagnosed[rows] - cohort.drawn[rows]).tolist()
    for name, values in (covariates or {}).items():
        columns.setdefault(name, as_column(values, name, cohort.size))
    return Sample(
        rows=freeze_array(rows),
        case=freeze_array(is_case),
        group=tuple(names[i] for i in order),
        lead_time=tuple(days if flag else None for days, flag in zip(lead_times, is_case, strict=True)),
        stratum=freeze_array(matcher.stratum[rows]),
        matched_set=freeze_array(np.concatenate(owners)[order]) if individual else None,
        flow=(*cohort.flow, FlowStep("Sampled", len(rows), len(cases), len(rows) - len(cases))),
        groups=tuple(counts),
        short=tuple(matcher.short),
        unmatched_case_count=matcher.count_unmatched_cases(np.concatenate(owners[1:]), individual),
        balance=build_balance_table(columns, cases, controls),
        seed=seed,
        weight=None if matcher.probability is None else freeze_array(1 / matcher.probability[rows]),
    )


def _check_names(groups: Sequence[ControlGroup], match: Sequence[Match]) -> None:
    if not groups or len({group.name for group in groups}) < len(groups):
        raise ValueError("there must be at least one control group, and each needs a name of its own")
    if len({variable.name for variable in match}) < len(match):
        raise ValueError("a matching variable is listed twice")
    for group in groups:
        if not isinstance(group.ratio, int | np.integer) or group.ratio < 1:
            raise ValueError(f"the controls a case in “{group.name}” must be a whole number, 1 or more")
