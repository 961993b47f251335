"""A simulated screening cohort, whose sample has the shape that Zhu et al. (2011) studied. No value here is real."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from studyvault.apps.preparation.computations.cohort import DAYS, GROUP, STATUS, CohortTable
from studyvault.apps.preparation.documents.samples import (
    YEAR,
    ControlSource,
    Eligibility,
    Matching,
    SampleDesign,
)
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.tables import read_table, write_csv

CASES_BY_DAYS = {(12, 365): 67, (366, 730): 26, (731, 2900): 25}
# The flagged (raised CA125) control group is smaller than the design requires. Some cases gave no consent.
OTHER_SUBJECT_COUNT, FLAGGED_SUBJECT_COUNT, UNCONSENTED_CASE_COUNT = 8_000, 243, 4
MARKERS = ["CA125", *(f"M{number:02}" for number in range(2, 29))]
DESIGN = SampleDesign(
    specimen="specimen",
    subject="subject",
    drawn="drawn",
    diagnosed="diagnosed",
    rules=[Eligibility(column="consent", value="yes"), Eligibility(column="serum_ml", test=">=", value="1")],
    groups=[
        ControlSource(name="general population", ratio=4, column="screening", value="normal"),
        ControlSource(name="family history", ratio=2, column="family_history", value="yes"),
        ControlSource(name="elevated CA125", ratio=3, column="screening", value="raised CA125"),
    ],
    match=[Matching(column="age", width=5), Matching(column=YEAR, width=2)],
    covariates=["smoker"],
)
MAPPING = Mapping(
    source_id="specimen",
    subject="subject",
    outcome=STATUS,
    case=["case"],
    columns=[
        MappedColumn(name=GROUP, role="control_group", release="with_outcome"),
        MappedColumn(name=DAYS, role="days", release="with_outcome"),
        MappedColumn(name="CA125", role="comparator"),
        MappedColumn(name="age", release="step1"),
        MappedColumn(name="smoker", release="step2"),
        MappedColumn(name="centre", role="site"),
        MappedColumn(name=YEAR),
        MappedColumn(name="histology", role="subtype", release="with_outcome"),
        MappedColumn(name="stage", role="subtype", release="with_outcome"),
    ],
)


@dataclass(frozen=True)
class Collection:
    """`logs` has each specimen's true log marker levels. `rows` maps a source ID to its row index in `logs`."""

    cohort: bytes
    rows: dict[str, int]
    logs: np.ndarray

    @cached_property
    def manifest(self) -> bytes:
        """The manifest of one sample, as an example file."""
        cohort = CohortTable(read_table(self.cohort), DESIGN)
        return cohort.write_manifest(cohort.draw_sample(2011))

    def get_log_levels(self, source_ids: list[str], markers: list[str]) -> np.ndarray:
        """Return the true levels. An unknown source ID is a pooled control, which has the cohort's mean."""
        levels = self.logs[:, [MARKERS.index(marker) for marker in markers]]
        return np.vstack([levels, levels.mean(axis=0)])[[self.rows.get(name, -1) for name in source_ids]]


@cache
def simulate_collection() -> Collection:
    rng = np.random.default_rng(2011)
    windows = [rng.integers(low, high + 1, n) for (low, high), n in CASES_BY_DAYS.items()]
    lead_days = np.concatenate([*windows, rng.integers(12, 2900, UNCONSENTED_CASE_COUNT)])
    cases, eligible = len(lead_days), len(lead_days) - UNCONSENTED_CASE_COUNT
    people = np.arange(cases + FLAGGED_SUBJECT_COUNT + OTHER_SUBJECT_COUNT)
    case, flagged = people < cases, (people >= cases) & (people < cases + FLAGGED_SUBJECT_COUNT)
    # Each subject's last draw. The flagged are like the cases, so that every one of them can be matched.
    last_draw_day, age = rng.integers(0, 6 * 365, len(people)), rng.integers(58, 78, len(people))
    last_draw_day[flagged], age[flagged] = (
        values[np.arange(FLAGGED_SUBJECT_COUNT) % eligible] for values in (last_draw_day, age)
    )
    draws = np.where(flagged, 1, rng.integers(1, 4, len(people)))
    subject = people.repeat(draws)
    years_earlier = draws.cumsum()[subject] - 1 - np.arange(size := len(subject))

    # A tumour sheds more as diagnosis nears, and some shed almost nothing.
    days = np.r_[lead_days, np.full(len(people) - cases, np.inf)][subject] + 365 * years_earlier
    shedding = rng.gamma(2.2, 1, len(people))
    burden = np.exp(-days / 330) * shedding[subject]
    strength = np.zeros(len(MARKERS))
    strength[[0, 1, 2, 7, 8, 13, 18, 23]] = [3.2, 1.1, 0.5, 0.9, 0.4, 0.5, 0.3, 0.6]
    logs = 2.4 + 0.5 * (rng.normal(size=(size, len(MARKERS))) + np.outer(burden, strength))
    logs[flagged[subject], 0] = np.log(35) + rng.exponential(0.35, FLAGGED_SUBJECT_COUNT)

    drawn = np.datetime64("1996-01-01") + last_draw_day[subject] - 365 * years_earlier
    diagnosed = drawn + np.nan_to_num(days, posinf=0).astype(int)
    consent = np.where(case, people < eligible, flagged | (rng.random(len(people)) < 0.97))
    family = ~flagged & (rng.random(len(people)) < 0.17)
    source_ids = [f"SIM-{number:05}" for number in rng.permutation(size)]
    columns = {
        "subject": np.char.mod("PERSON-%04d", rng.permutation(len(people)))[subject],
        "drawn": drawn.astype(str),
        "diagnosed": np.where(case[subject], diagnosed.astype(str), ""),
        "consent": np.where(consent, "yes", "no")[subject],
        "serum_ml": rng.uniform(np.where(case | flagged, 1, 0.8)[subject], 4).round(1),
        "screening": np.where(flagged, "raised CA125", "normal")[subject],
        "family_history": np.where(family, "yes", "no")[subject],
        "CA125": np.exp(logs[:, 0]).round(1),
        "age": age[subject] - years_earlier,
        "smoker": rng.choice(["never", "former", "current"], len(people), p=[0.55, 0.35, 0.1])[subject],
        "centre": rng.choice(["North", "South", "East", "West"], len(people))[subject],
    }
    histology = np.where(shedding * rng.lognormal(0, 0.6, len(people)) > 1.5, "serous", "other")
    stage = np.where(shedding * rng.lognormal(0, 0.6, len(people)) > 1.7, "III or IV", "I or II")
    columns |= {
        "histology": np.where(case, histology, "")[subject],
        "stage": np.where(case, stage, "")[subject],
    }
    records = sorted(zip(source_ids, *(column.tolist() for column in columns.values()), strict=True))
    return Collection(
        write_csv(["specimen", *columns], records), {name: row for row, name in enumerate(source_ids)}, logs
    )
