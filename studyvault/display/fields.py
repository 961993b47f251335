"""Labels and values of a record's fields, as forms, pages and reports show them."""

from itertools import groupby

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from studyvault.records.plan import Plan
from studyvault.records.plan_fields import applies_to_outcome

# Literal values whose label is not just the value with spaces for underscores.
_CHOICE_LABELS = {
    "auc": "AUC",
    "partial_auc": "partial AUC",
    "holm": "Holm",
    "wald": "Wald",
    "harrell_c": "Harrell's C",
    "uno_c": "Uno's C",
    "horizon_auc": "time-dependent AUC",
}


def tabulate_settings(record: BaseModel, outcome: str = "binary") -> list[tuple[str, list[tuple[str, str]]]]:
    """Return `(heading, rows)` for each section of the record's form, where a row is `(label, value)`.

    `outcome` selects the fields and their labels. A `Plan` supplies its own.
    """
    outcome = record.outcome if isinstance(record, Plan) else outcome
    fields = type(record).model_fields
    names = [name for name in fields if _is_displayed(record, name, outcome)]
    return [
        (heading, [_format_row(record, name, outcome) for name in section_names])
        for heading, section_names in groupby(names, lambda name: get_schema_extra(fields[name], "section"))
    ]


def format_choice(value: object) -> str:
    return _CHOICE_LABELS.get(str(value), str(value).replace("_", " "))


def format_record_line(record: BaseModel) -> str:
    return " | ".join(str(value) for value in record.model_dump().values() if value is not None)


def get_field_text(field: FieldInfo, attribute: str, outcome: str) -> str:
    """Return the field's "title" or "description", preferring its variant for `outcome`."""
    return get_schema_extra(field, f"{outcome}_{attribute}") or getattr(field, attribute) or ""


def get_schema_extra(field: FieldInfo, key: str) -> str:
    extra = field.json_schema_extra
    return str(extra.get(key, "")) if isinstance(extra, dict) else ""


def _is_displayed(record: BaseModel, name: str, outcome: str) -> bool:
    field = type(record).model_fields[name]
    if name == "format" or get_schema_extra(field, "deprecated"):
        return False
    # A value that differs from its default is shown even if it does not apply, because it is signed.
    return applies_to_outcome(field, outcome) or (
        not isinstance(record, Plan) and getattr(record, name) != field.default
    )


def _format_row(record: BaseModel, name: str, outcome: str) -> tuple[str, str]:
    field, value = type(record).model_fields[name], getattr(record, name)
    label = get_field_text(field, "title", outcome) or name
    if value is None:
        return label, get_schema_extra(field, "null_label") or "none"
    return label, _format_value(value, is_choice="Literal" in str(field.annotation))


def _format_value(value: object, *, is_choice: bool) -> str:
    if isinstance(value, list):
        return ", ".join(_format_value(item, is_choice=is_choice) for item in value) or "none"
    if isinstance(value, BaseModel):
        return format_record_line(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return format_choice(value) if is_choice else str(value)
