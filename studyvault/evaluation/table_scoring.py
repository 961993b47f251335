"""A user's own table, scored as if each of its markers were a team's model in an unplanned analysis."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.evaluation.binary.origin_columns import ORIGIN, read_origins
from studyvault.evaluation.cutoffs import compute_calls
from studyvault.evaluation.design_columns import read_design_column
from studyvault.evaluation.draw_times import read_draw_times
from studyvault.evaluation.entrant import Entrant
from studyvault.evaluation.results import Results
from studyvault.evaluation.scoring import score_step
from studyvault.evaluation.survival.follow_up import read_follow_up, split_competing
from studyvault.evaluation.table_peb import build_peb_predictions
from studyvault.records.base import Measured
from studyvault.records.manifest import Column, ColumnOutline, Manifest, Outline, Role, TimeUnit
from studyvault.records.model import MAX_RISK_BOUNDS, Model, Operator, Predictions
from studyvault.records.plan import Plan, build_default_plan, check_plan
from studyvault.records.plan_fields import Subgroup
from studyvault.records.validation import describe_validation_error
from studyvault.tables import Table
from studyvault.tables.subjects import read_subjects

Threshold = tuple[str, Operator, float]
NO_CUTOFF: tuple[Operator, None] = ">=", None


@dataclass(frozen=True)
class ColumnMapping:
    """What the columns mean. `cutoff` adds calls to a score, and `call` makes a model of calls alone.

    With `time`, `outcome` is the event's column, and each `bound` parts two of a score's risk groups.
    """

    outcome: str
    case: Sequence[str]
    control: Sequence[str] = ()
    other: Sequence[str] = ()
    score: Sequence[str] = ()
    lower: Sequence[str] = ()
    risk: Sequence[str] = ()
    cutoff: Sequence[Threshold] = ()
    call: Sequence[Threshold] = ()
    comparator: str | None = None
    id: str | None = None
    subject: str | None = None
    matched_set: str | None = None
    days: str | None = None
    group: str | None = None
    subgroup: Sequence[tuple[str, float | None]] = ()
    adjust_for: Sequence[str] = ()
    time: str | None = None
    time_unit: TimeUnit | None = None
    bound: Sequence[Threshold] = ()
    competing: Sequence[str] = ()
    entry: str | None = None
    weight: str | None = None
    subtype: Sequence[str] = ()
    primary_subtype: Sequence[str] = ()
    true_origin: str | None = None
    origin: str = ORIGIN
    draw_time: str | None = None
    peb: Sequence[str] = ()


def score_table(table: Table, mapping: ColumnMapping, settings: dict[str, Any], seed: int) -> Results:
    """`settings` are fields of the plan. Raises a Refusal that names every fault in the table."""
    problems: list[Problem] = []
    models = _build_models(table, mapping)
    manifest = _read_manifest(table, mapping, settings, problems)
    comparator = models.pop(table.require_column(mapping.comparator)) if mapping.comparator else None
    predictions = [_read_predictions(table, column, model, problems) for column, model in models.items()]
    for threshold in dict.fromkeys(mapping.call):
        predictions.append(_read_calls(table, threshold, problems))
    origin_column = mapping.true_origin and manifest.get_column(mapping.true_origin)
    classes = sorted(set(filter(None, origin_column.levels or []))) if origin_column else []
    if classes:
        if (origins := read_origins(table, classes, problems, mapping.origin)) is None:
            problems.append(
                Problem(
                    f"No predicted origin is in “{mapping.origin}” or in “{mapping.origin}:CLASS” columns."
                )
            )
        predictions = [item.model_copy(update={"origins": origins}) for item in predictions]
    if problems:
        raise BadInput(dict.fromkeys(problems))
    lower = list(map(table.require_column, mapping.lower))
    predictions += [
        build_peb_predictions(table, name, manifest, is_lower=table.require_column(name) in lower)
        for name in dict.fromkeys(mapping.peb)
    ]
    # Results are in the order of teams, which here is the order in which the markers were named.
    entrants = [
        Entrant(
            f"marker {lock_predictions.model.name}",
            f"{index:06}",
            1,
            True,
            False,
            lock_predictions,
            manifest.specimens,
        )
        for index, lock_predictions in enumerate(predictions)
    ]
    fields = {
        "step2": False,
        "comparisons": ["comparator", "teams"],
        "subgroups": [Subgroup(column=name, split_at=at) for name, at in mapping.subgroup],
        "adjust_for": list(mapping.adjust_for),
        "subtypes": [Subgroup(column=name) for name in mapping.subtype],
        "primary_subtype_column": mapping.subtype[0] if mapping.subtype and mapping.primary_subtype else None,
        "primary_subtype_levels": list(mapping.primary_subtype),
        "origin_column": mapping.true_origin,
        "origin_classes": classes,
        "absolute_risk": bool(mapping.time and (mapping.risk or settings.get("primary_c") == "horizon_auc")),
    }
    if comparator and mapping.comparator:
        fields |= {
            f"comparator_{name}": getattr(comparator, name) for name in ("direction", "cutoff", "operator")
        }
        fields |= {
            "comparator": mapping.comparator,
            "comparator_bounds": comparator.risk_bounds,
            "comparator_is_risk": comparator.scores_are_risks,
        }
    plan = _build_plan(manifest, fields | settings)
    return score_step(
        step=1, plan=plan, manifest=manifest, training=None, entrants=entrants, seed=seed, planned=False
    )


def _build_models(table: Table, mapping: ColumnMapping) -> dict[str, Model]:
    """By column. A model keeps the user's spelling of its name, since that is the key they will look for."""
    scores = {table.require_column(name): name for name in (*mapping.score, mapping.comparator) if name}
    lower, risks = ([table.require_column(name) for name in names] for names in (mapping.lower, mapping.risk))
    cutoffs = {table.require_column(name): (operator, cutoff) for name, operator, cutoff in mapping.cutoff}
    if len(cutoffs) < len(mapping.cutoff):
        raise Refusal("A score can have only one --cutoff. Give any other as --call.", code="repeated_cutoff")
    bounds: dict[str, set[float]] = {}
    for name, operator, bound in mapping.bound:
        bounds.setdefault(table.require_column(name), set()).add(bound)
        if operator != ">=" or len(bounds[table.require_column(name)]) > MAX_RISK_BOUNDS:
            raise Refusal(
                f"A score takes up to {MAX_RISK_BOUNDS} bounds, each written with >=, such as 'nodes>=4'.",
                code="invalid_bound",
                column=name,
            )
    if unknown_names := [name for name in (*lower, *risks, *cutoffs, *bounds) if name not in scores]:
        raise Refusal(
            f"“{unknown_names[0]}” is given a direction, a cut-off or as a risk, but not as a --score.",
            code="not_a_score",
            column=unknown_names[0],
        )
    models = {}
    for name, spelling in scores.items():
        operator, cutoff = cutoffs.get(name, NO_CUTOFF)
        if cutoff is not None and operator.startswith("<") != (name in lower):
            advice = "Add" if operator.startswith("<") else "Leave out"
            raise Refusal(
                f"The cut-off of “{name}” contradicts its direction. {advice} --lower, or turn it round.",
                code="cutoff_contradicts_direction",
                column=name,
            )
        models[name] = Model.model_construct(
            name=spelling,
            description=name,
            direction="lower" if name in lower else "higher",
            cutoff=cutoff,
            operator=operator,
            scores_are_risks=name in risks,
            risk_bounds=sorted(bounds.get(name, ())),
        )
    return models


def _read_predictions(table: Table, column: str, model: Model, problems: list[Problem]) -> Predictions:
    scores = table.numbers(column, problems)
    calls = None
    if model.cutoff is not None:
        raw_calls = compute_calls(scores, model.operator, model.cutoff)
        calls = np.where(np.isnan(raw_calls), np.array(None), raw_calls == 1).tolist()
    return Predictions.model_construct(
        model=model, codes=[], scores=scores, calls=calls, failed=[None] * len(table), markers={}
    )


def _read_calls(table: Table, threshold: Threshold, problems: list[Problem]) -> Predictions:
    column, operator, cutoff = table.require_column(threshold[0]), *threshold[1:]
    name = f"{column} {operator} {cutoff:.15g}"
    model = Model.model_construct(name=name, description=name, cutoff=cutoff, operator=operator)
    return _read_predictions(table, column, model, problems).model_copy(update={"scores": None})


def _read_manifest(
    table: Table, mapping: ColumnMapping, settings: dict[str, Any], problems: list[Problem]
) -> Manifest:
    specimens = table.ids(mapping.id, problems) if mapping.id else [f"{row:09}" for row in range(len(table))]
    subjects = read_subjects(table, mapping.subject, specimens, problems) if mapping.subject else specimens
    time = competing = None
    if mapping.time:
        time, outcomes = read_follow_up(
            table, mapping.time, mapping.outcome, mapping.case, mapping.control, problems, mapping.competing
        )
        outcomes, competing = split_competing(outcomes)
    else:
        outcomes = table.outcomes(
            mapping.outcome, problems, case=mapping.case, control=mapping.control, other=mapping.other
        )
    covariates = [(name, threshold is not None) for name, threshold in mapping.subgroup]
    covariates += [(name, settings.get("adjustment") == "linear") for name in mapping.adjust_for]
    requested_columns: list[tuple[str | None, Role, bool]] = [
        (mapping.comparator, "comparator", True),
        (mapping.days, "days", True),
        (mapping.weight, "weight", True),
        (mapping.entry, "entry", True),
        (mapping.draw_time, "draw_time", True),
        *((name, "subtype", False) for name in dict.fromkeys([*mapping.subtype, mapping.true_origin])),
        *(
            (name, "covariate", numeric)
            for name, numeric in sorted(covariates, key=lambda covariate: not covariate[1])
        ),
        (mapping.group, "control_group", False),
        (mapping.matched_set, "matched_set", False),
    ]
    columns = []
    for name, role, numeric in requested_columns:
        if name:
            numbers: Measured | None = None
            if role == "draw_time":
                numbers = read_draw_times(table, name, subjects, None if problems else outcomes, problems)
            elif role in ("weight", "entry"):
                numbers = read_design_column(table, name, role, time, problems)
            elif numeric or (role == "covariate" and table.is_numeric(name)):
                numbers = table.numbers(name, problems)
            levels = None if numbers else table.levels(name)
            if role == "subtype" and levels:
                levels = [
                    level if outcome == "case" else None
                    for level, outcome in zip(levels, outcomes, strict=True)
                ]
            columns.append(Column(name=name, role=role, release="never", numbers=numbers, levels=levels))
    labels = [label or "" for label in table.levels(mapping.outcome)]
    return Manifest(
        specimens=specimens,
        subjects=subjects,
        outcomes=outcomes,
        labels=labels,
        time=time,
        time_unit=mapping.time_unit,
        competing=competing,
        columns=columns,
    )


def _build_plan(manifest: Manifest, fields: dict[str, Any]) -> Plan:
    group = manifest.find_column_by_role("control_group")
    cells = zip(group.levels or [], manifest.outcomes, strict=True) if group else ()
    outline = Outline.model_construct(
        survival=manifest.time is not None,
        subtypes=manifest.count_subtypes(),
        control_groups=Counter(level for level, outcome in cells if level and outcome == "control"),
        columns=[
            ColumnOutline(
                name=column.name, role=column.role, release=column.release, numeric=bool(column.numbers)
            )
            for column in reversed(manifest.columns)
        ],
    )  # type: ignore[call-arg]
    try:
        plan = Plan(**dict(build_default_plan(outline)) | fields)
    except ValidationError as error:
        raise Refusal("\n".join(map(_format_error, error.errors())), code="invalid_settings") from None
    check_plan(plan, outline)
    return plan


def _format_error(error: Any) -> str:
    message = describe_validation_error(error)
    return f"{Plan.model_fields[error['loc'][0]].title}: {message}" if error["loc"] else message
