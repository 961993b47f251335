"""Assigns a role to each column of a table with one row a specimen."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from studyvault.errors import Problem
from studyvault.loading.axes import list_axis_names
from studyvault.loading.base import LoadRequest
from studyvault.loading.row_indexes import detect_row_indexes
from studyvault.records.reading import ColumnGroup, ColumnRole, Reading
from studyvault.tables import Table
from studyvault.tables.formatting import format_list, format_option, quote_text

DesignRole = Literal["batch", "run_order"]


class Assignment(NamedTuple):
    role: ColumnRole
    reason: str = ""


MAX_LISTED_NAMES = 200
_AS_REQUESTED = "as requested"
_DESIGN_LABELS = {"batch": "a plate or batch", "run_order": "the run order"}
_NUMBER_SUFFIX = r"( ?(id|no|nr|num|number|code|bar ?code|name))?"
# These match a name in lower case, with a space between its words.
_DESIGN_NAMES: dict[DesignRole, re.Pattern[str]] = {
    "run_order": re.compile(
        r"(run|inj|injection|acquisition|analysis|measurement|assay|sample) ?(order|sequence|seq|index|date|time|day)"
        rf"|(order|injection|sequence|acquired|run){_NUMBER_SUFFIX}"
    ),
    "batch": re.compile(
        rf"(\w+ )*(plate|batch){_NUMBER_SUFFIX}"
        rf"|((kit|reagent|assay) ?)?(lot|chip|slide|rack|box|lane|flow ?cell|instrument"
        rf"|operator|site|cent(er|re)){_NUMBER_SUFFIX}"
    ),
}
_BOOKKEEPING_NAME = re.compile(
    r"(\w+ )*(id|bar ?code)|pid|patid|u?subjid|seqn|sample volume|dilution( factor)?"
    r"|(sample|specimen|patient|subject|participant|record|tube|vial) ?(id|no|nr|num|number|code)?"
    rf"|(well|replicate|rep|(well|plate) (position|row|col|column)){_NUMBER_SUFFIX}"
)
# Up to this share of the numeric columns, those beside m/z columns are taken for clinical ones.
_MAX_CLINICAL_SHARE = 0.25
_MIN_AXIS_COLUMNS = 3


def assign_roles(
    table: Table, request: LoadRequest, key_column: str, problems: list[Problem]
) -> dict[str, Assignment]:
    """Return each column's role, in the table's order. A question that must be answered goes to `problems`.

    The user's choice comes first, then the format's declaration, and then the column's name and values.
    """
    assigned = resolve_roles(table, request.roles) | {key_column: Assignment("id")}
    for name in request.features:
        column = table.find_column(name) if request.is_scoring else table.require_column(name)
        if column in assigned and not request.is_scoring:
            problems.append(Problem("it cannot be a feature, since it has another role", column=column))
        elif column:
            assigned.setdefault(column, Assignment("feature", _AS_REQUESTED))
    declared = table.declarations.roles
    declares_features = "feature" in declared.values()
    by_format = f"declared by the {table.declarations.file_format} format"
    candidates = []
    for column in table.columns:
        if column in assigned:
            continue
        if declared.get(column) == "feature":
            assigned[column] = Assignment("feature", by_format)
        elif column in declared or declares_features:
            assigned[column] = Assignment(
                "unused" if declared.get(column) == "annotation" else "bookkeeping", by_format
            )
        elif table.is_numeric(column):
            candidates.append(column)
        else:
            assigned[column] = Assignment("unused", "text or categories")
    questions: list[Problem] = []
    assigned |= _find_non_features(table, candidates, questions)
    assigned |= _find_clinical_columns([column for column in candidates if column not in assigned], questions)
    if not request.is_scoring:
        problems += questions
    return {column: assigned.get(column) or Assignment("feature") for column in table.columns}


def resolve_roles(table: Table, roles: Mapping[str, ColumnRole]) -> dict[str, Assignment]:
    """The `roles` of the columns that `table` has, under its spelling of their names."""
    return {
        column: Assignment(role, _AS_REQUESTED if role == "unused" else "")
        for name, role in roles.items()
        if (column := table.find_column(name))
    }


def group_columns(assignments: Mapping[str, Assignment]) -> list[ColumnGroup]:
    names = defaultdict(list)
    for column, assignment in assignments.items():
        names[assignment].append(column)
    return [
        ColumnGroup(role=role, reason=reason, count=len(columns), names=columns[:MAX_LISTED_NAMES])
        for (role, reason), columns in names.items()
    ]


def build_sheet_reading(
    table: Table, file_name: str, roles: Mapping[str, ColumnRole], *, uses_design: bool = True
) -> Reading:
    """The reading of a table of which only the columns in `roles` are used.

    `uses_design` says whether the caller could use a batch or a run order.
    """
    assigned = resolve_roles(table, roles)
    assignments = {column: assigned.get(column, Assignment("unused")) for column in table.columns}
    return Reading(
        file_name=file_name,
        orientation="specimen_rows",
        columns=group_columns(assignments),
        notes=table.notes,
        questions=list(list_design_questions(table, assignments, roles.values())) if uses_design else [],
    )


def list_design_questions(
    table: Table, assignments: Mapping[str, Assignment], named_roles: Iterable[ColumnRole]
) -> Iterator[str]:
    """Ask about the unused columns that look like a batch or a run order, unless one has been named."""
    named = set(named_roles)
    for column, (role, reason) in assignments.items():
        if role in ("unused", "bookkeeping") and reason != _AS_REQUESTED:
            design_role = _infer_design_role(table, column)
            if design_role and design_role not in named and len(set(table.text(column))) > 1:
                yield (
                    f"Is {quote_text(column)} {_DESIGN_LABELS[design_role]}? Nothing checks it for bias "
                    f"unless you name it with {format_option(design_role)}."
                )


def _split_words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _infer_design_role(table: Table, column: str) -> DesignRole | None:
    words, declared_role = _split_words(column), table.declarations.roles.get(column)
    return next(
        (
            role
            for role, pattern in _DESIGN_NAMES.items()
            if role == declared_role or pattern.fullmatch(words)
        ),
        None,
    )


def _find_non_features(table: Table, columns: list[str], questions: list[Problem]) -> dict[str, Assignment]:
    """Those of the numeric `columns` that describe the file or the run, and not the specimen."""
    assigned = {}
    indexes = detect_row_indexes(table, columns)
    for column in columns:
        is_word = column[0].isalpha() or not column[-1].isdigit()
        design_role = _infer_design_role(table, column) if is_word else None
        if design_role and len(set(table.text(column))) == 1:
            assigned[column] = Assignment("bookkeeping", "the same in every row")
        elif design_role:
            assigned[column] = Assignment("bookkeeping", _DESIGN_LABELS[design_role])
            message = (
                f"is this {_DESIGN_LABELS[design_role]}? If so, name it with {format_option(design_role)}"
            )
            questions.append(Problem(f"{message}. Otherwise, {_format_alternatives()}", column=column))
        elif column in indexes:
            assigned[column] = Assignment("bookkeeping", "a row index")
            if indexes[column] == "possible":
                message = f"is this a row index or a run order, and not a measurement? Please {_format_alternatives()}"
                questions.append(Problem(message, column=column))
        elif is_word and _BOOKKEEPING_NAME.fullmatch(_split_words(column)):
            assigned[column] = Assignment("bookkeeping", "named as an ID or a detail of the run")
    return assigned


def _find_clinical_columns(columns: list[str], questions: list[Problem]) -> dict[str, Assignment]:
    """Those of the numeric `columns` that have no m/z, if most have one. They would cost the table its m/z axis."""
    axis_names = set(list_axis_names(columns))
    others = [column for column in columns if column not in axis_names]
    if len(axis_names) < max(_MIN_AXIS_COLUMNS, len(others) + 1):
        return {}
    if len(others) > _MAX_CLINICAL_SHARE * len(columns):
        message = (
            f"Most columns are named by m/z, but not {format_list(others)}. Are these features too, so that the "
            f"table has no m/z axis? For each, {_format_alternatives()}."
        )
        questions.append(Problem(message))
    return dict.fromkeys(others, Assignment("unused", "no m/z, beside m/z columns"))


def _format_alternatives() -> str:
    return f"leave it out with {format_option('exclude')}, or keep it with {format_option('include')}"
