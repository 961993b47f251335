"""Draw a sample from a cohort's table, and write it as a manifest file."""

from datetime import date
from functools import cached_property
from math import isfinite, isnan

import numpy as np

from analysis.design.cohort import InvalidRowsError
from analysis.design.matcher import ControlGroup
from analysis.design.matching import Match
from analysis.design.sampling import Sample, matched_sample
from studyvault.apps.preparation.computations.earlier_draws import add_earlier_draws
from studyvault.apps.preparation.documents.samples import YEAR, Condition, Matching, SampleDesign
from studyvault.errors import BadInput, Problem, Refusal
from studyvault.loading.sheets import is_date_column
from studyvault.protocol.calls import apply_cutoff
from studyvault.records.base import Measured
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.records.limit_marks import BELOW
from studyvault.tables import Table, write_csv
from studyvault.tables.formatting import format_list, quote_text
from studyvault.tables.labels import normalize_label
from studyvault.tables.normalization import normalize_text
from studyvault.tables.numbers import is_missing
from studyvault.tables.subjects import read_subjects
from studyvault.tables.writers import Cell

# The columns that sampling adds to the manifest.
STATUS, GROUP, DAYS, MATCHED_SET = "case_or_control", "group", "days_to_diagnosis", "matched_set"
WEIGHT, DRAW_DATE = "sampling_weight", "serial_draw_date"
MAX_LEVELS = 30
MAX_PROBLEMS = 1_000
_EPOCH = date(1970, 1, 1).toordinal()


class CohortTable:
    """A cohort's table under one design. Its readers append to `problems`, so that one pass reports all of them."""

    def __init__(self, table: Table, design: SampleDesign) -> None:
        self.table, self.design, self.problems = table, design, list[Problem]()
        self.draw_days = self._read_days(design.drawn)
        self.date_columns: list[str] = []
        self._marks_by_column: dict[str, np.ndarray] = {}

    def draw_sample(self, seed: int) -> Sample:
        table, design = self.table, self.design
        diagnosed = self._read_days(design.diagnosed)
        case, eligibility = ~np.isnan(diagnosed), {}
        if design.status:
            statuses = np.array(
                table.outcomes(design.status, self.problems, case=design.case, other=design.left_out)
            )
            case, diagnosed[statuses == "other"] = statuses == "case", np.nan
            if design.left_out:
                eligibility[f"{design.status} is not {'; '.join(design.left_out)}"] = statuses != "other"
        else:
            self._check_unknown_dates()
        eligibility |= {rule.description: self._evaluate_condition(rule) for rule in design.rules}
        groups = [
            ControlGroup(group.name, group.ratio, self._evaluate_condition(group) if group.column else None)
            for group in design.groups
        ]
        match = list(map(self._read_match, design.match))
        covariates = {name: self._read_covariate(name) for name in design.covariates}
        covariates |= {
            f"{name}, beyond a limit": np.where(marks == "", "no", marks)
            for name, marks in self._marks_by_column.items()
        }
        specimens = np.array(table.ids(design.specimen, self.problems))
        subjects = self._subjects
        if self.problems:
            raise BadInput(list(dict.fromkeys(self.problems[:MAX_PROBLEMS])))
        try:
            sample = matched_sample(
                subjects,
                self.draw_days,
                case,
                diagnosed,
                groups=groups,
                match=match,
                eligibility=eligibility,
                individual=design.individual,
                covariates=covariates,
                specimen=specimens,
                rng=seed,
                weights=design.weights,
            )
            if not design.earlier_draws:
                return sample
            is_eligible = np.all([~np.isnan(self.draw_days), *eligibility.values()], axis=0)
            return add_earlier_draws(sample, subjects, self.draw_days, is_eligible, design.earlier_draws)
        except InvalidRowsError as error:
            self._add_problems(error.rows, f"{error.problem.capitalize()}.", design.diagnosed)
            raise BadInput(self.problems) from None
        except ValueError as error:
            raise Refusal(
                f"No sample can be drawn: {error}.", code="sample_not_drawable", cause=str(error)
            ) from None

    def write_manifest(self, sample: Sample) -> bytes:
        """Return the sampled rows as CSV, sorted by specimen ID, with all of the cohort's columns."""
        rows = sample.rows.tolist()
        added_columns: dict[str, list[Cell]] = {
            STATUS: ["case" if case else "control" for case in sample.case],
            GROUP: list(sample.group),
            DAYS: [None if days is None else int(days) for days in sample.lead_time],
        }
        if sample.matched_set is not None:
            added_columns[MATCHED_SET] = [f"set {number + 1}" for number in sample.matched_set]
        if sample.weight is not None:
            added_columns[WEIGHT] = [round(weight, 6) for weight in sample.weight.tolist()]
        if self.design.earlier_draws:
            added_columns[DRAW_DATE] = [
                date.fromordinal(int(day)).isoformat() for day in self.draw_days[rows]
            ]
        if not self.table.find_column(YEAR):
            added_columns[YEAR] = [int(year) for year in self._years[rows]]
        columns = {
            _get_manifest_column_name(name): self._normalise_cells(name, cells, rows)
            for name, *cells in zip(self.table.columns, *map(self.table.get_row, rows), strict=True)
        }
        subject_column = _get_manifest_column_name(self.table.require_column(self.design.subject))
        columns[subject_column] = self._subjects[rows].tolist()
        ids = columns[_get_manifest_column_name(self.table.require_column(self.design.specimen))]
        lines = sorted(
            zip(ids, *columns.values(), *added_columns.values(), strict=True), key=lambda line: str(line[0])
        )
        return write_csv([*columns, *added_columns], [line[1:] for line in lines])

    def _check_unknown_dates(self) -> None:
        """Report a date of diagnosis that is marked unknown, which would otherwise make its subject a control."""
        cells = self.table.text(self.design.diagnosed)
        if unknown := {
            cell for cell in set(cells) if normalize_text(cell) in ("?", "missing", "not available")
        }:
            message = "This may be a case with no known date. Name a status column, or leave the cell blank for a control."
            self._add_problems(
                np.flatnonzero([cell in unknown for cell in cells]), message, self.design.diagnosed
            )

    def _normalise_cells(self, name: str, cells: list[str], rows: list[int]) -> list[Cell]:
        """Rewrite numbers that contain a comma, whose meaning depends on the source file's format."""
        problems: list[Problem] = []
        if not self._is_id(name) and any("," in cell for cell in cells) and self.table.is_numeric(name):
            numbers = self.table.numbers(name, problems)
            if not problems:
                return list(numbers.take(rows).to_cells())
        return list(cells)

    def _evaluate_condition(self, condition: Condition) -> np.ndarray:
        name, test = condition.column or "", condition.test
        # An ID must not enter the design, which is shown to the statistician and in the report.
        if not self._is_year(name) and self._is_id(name):
            raise Refusal(
                f"{quote_text(name)} is an ID, so no rule can test it. Mark those rows in another column.",
                code="rule_on_id_column",
                column=name,
            )
        if test in ("<", "<=", ">", ">="):
            values, limit = self._parse_comparison(name, condition.value.strip())
            return np.array(apply_cutoff(values, test, limit), bool)
        cells = [f"{year:.0f}" for year in self._years] if self._is_year(name) else self.table.text(name)
        keys = {cell: normalize_label(cell) for cell in set(cells)}
        if test in ("is recorded", "is blank"):
            matching_cells = {cell for cell in keys if is_missing(cell)}
        else:
            expected_values = {normalize_label(value): value.strip() for value in condition.value.split(";")}
            matching_cells = {cell for cell, key in keys.items() if key in expected_values}
            # A misspelt value would otherwise exclude nobody, silently.
            for key in sorted(expected_values.keys() - keys.values()):
                message = f"No row has {quote_text(expected_values[key])}. The column has {format_list(sorted(keys))}."
                self.problems.append(Problem(message, column=name))
        return np.fromiter(map(matching_cells.__contains__, cells), bool, len(cells)) == (
            test in ("is", "is blank")
        )

    def _parse_comparison(self, name: str, value: str) -> tuple[Measured, float]:
        try:
            if value.count("-") == 2:
                return _to_measured(self._read_days(name)), date.fromisoformat(value).toordinal()
            if not isfinite(limit := float(value)):
                raise ValueError
        except ValueError:
            raise Refusal(
                f"{quote_text(value)} is neither a number, such as 1.5, nor a date, such as 2020-05-13.",
                code="invalid_rule_value",
                value=value,
            ) from None
        return _to_measured(self._years) if self._is_year(name) else self.table.numbers(
            name, self.problems
        ), limit

    def _read_match(self, matching: Matching) -> Match:
        name, width, within = matching.column, matching.width, matching.within
        values = self._read_variable(name, numeric=(width, within) != (None, None))
        return Match(name, values, width, within, self._marks_by_column.get(name), name in self.date_columns)

    def _read_covariate(self, name: str) -> np.ndarray:
        values = self._read_variable(name, numeric=False)
        if values.dtype.kind == "U" and len(set(values.tolist())) > MAX_LEVELS:
            raise Refusal(
                f"{quote_text(name)} has more than {MAX_LEVELS} values, too many for the balance table.",
                code="too_many_balance_levels",
                column=name,
                max_levels=MAX_LEVELS,
            )
        return values

    def _read_variable(self, name: str, numeric: bool) -> np.ndarray:
        if self._is_year(name):
            return self._years
        if self._is_id(name):
            raise Refusal(
                f"{quote_text(name)} is an ID, so it cannot be matched or balanced.",
                code="matching_on_id_column",
                column=name,
            )
        is_draw_date = self.table.require_column(name) == self.table.require_column(self.design.drawn)
        if is_draw_date or is_date_column(self.table, name):
            self.date_columns.append(name)
            return self.draw_days if is_draw_date else self._read_days(name)
        if numeric or self.table.is_numeric(name):
            return self._read_numbers(name)
        return np.array([level or "" for level in self.table.levels(name)])

    def _read_numbers(self, name: str) -> np.ndarray:
        """Return NaN for a value such as >89, which no number can stand for, and record its mark."""
        matrix, limits = self.table.read_marked_matrix([name], self.problems)
        if limits:
            texts = np.array(
                list(map(_format_mark, limits.sides.tolist(), limits.values.tolist(), strict=True))
            )
            self._marks_by_column[name] = marks = np.zeros(len(matrix), texts.dtype)
            marks[limits.rows], matrix[limits.rows] = texts, np.nan
        return matrix[:, 0]

    @cached_property
    def _subjects(self) -> np.ndarray:
        specimens = self.table.text(self.design.specimen)
        return np.array(read_subjects(self.table, self.design.subject, specimens, self.problems))

    def _read_days(self, name: str) -> np.ndarray:
        return np.array(
            [day.toordinal() if day else np.nan for day in self.table.dates(name, self.problems)], float
        )

    @cached_property
    def _years(self) -> np.ndarray:
        days = (np.nan_to_num(self.draw_days) - _EPOCH).astype(np.int64).astype("datetime64[D]")
        return np.where(
            np.isnan(self.draw_days), np.nan, days.astype("datetime64[Y]").astype(np.int64) + 1970
        )

    def _is_year(self, name: str) -> bool:
        return name == YEAR and not self.table.find_column(YEAR)

    def _is_id(self, name: str) -> bool:
        return self.table.require_column(name) in map(
            self.table.require_column, (self.design.specimen, self.design.subject)
        )

    def _add_problems(self, rows: np.ndarray, message: str, column: str) -> None:
        self.problems += [
            Problem(message, self.table.row_numbers[row], column) for row in rows[:MAX_PROBLEMS]
        ]


def build_manifest_mapping(design: SampleDesign) -> Mapping:
    """Return the coordinator's initial mapping, which releases to blind members only the order of serial draws."""
    columns = [
        MappedColumn(name=GROUP, role="control_group", release="with_outcome"),
        MappedColumn(name=DAYS, role="days", release="with_outcome"),
        *[MappedColumn(name=MATCHED_SET, role="matched_set", release="with_outcome")] * design.individual,
        *[MappedColumn(name=WEIGHT, role="weight", release="with_outcome")] * design.weights,
        *[MappedColumn(name=DRAW_DATE, role="draw_time", release="step1")] * bool(design.earlier_draws),
    ]
    names = [
        YEAR if name == design.drawn else name
        for name in (*(matching.column for matching in design.match), *design.covariates)
    ]
    columns += [MappedColumn(name=_get_manifest_column_name(name)) for name in dict.fromkeys(names)]
    specimen, subject = _get_manifest_column_name(design.specimen), _get_manifest_column_name(design.subject)
    return Mapping(source_id=specimen, subject=subject, outcome=STATUS, case=["case"], columns=columns)


def _get_manifest_column_name(name: str) -> str:
    return (
        f"{name} (cohort)"
        if normalize_text(name) in (STATUS, GROUP, DAYS, MATCHED_SET, WEIGHT, DRAW_DATE)
        else name
    )


def _format_mark(side: int, limit: float) -> str:
    return f"{'<' if side == BELOW else '>'}{' limit' if isnan(limit) else f'{limit:.10g}'}"


def _to_measured(values: np.ndarray) -> Measured:
    return Measured.model_construct(values=[None if value != value else value for value in values.tolist()])
