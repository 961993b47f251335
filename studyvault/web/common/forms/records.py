"""Forms generated from pydantic records, so that a field is described once for pages, API and CLI."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from django import forms
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from studyvault.display.fields import format_choice, format_record_line, get_field_text, get_schema_extra
from studyvault.records.plan import Plan
from studyvault.records.plan_fields import Stratum, applies_to_outcome
from studyvault.records.validation import describe_validation_error
from studyvault.web.common.forms.base import Form

type ChoiceLists = Mapping[str, Sequence[str]]

# A string field with a greater `max_length` gets a text area.
MAX_TEXT_INPUT_LENGTH = 1_000
_BINARY_STRATA = ("time_window", "control_group")


class RecordForm[R: BaseModel](Form):
    """A form with a field for each field of `record_type`. Once it is valid, `record` holds the result.

    `choices` has the options of the fields whose schema names one of its keys. Fields that do not apply to
    `outcome` are left out, and keep their value from `initial_record`. A `Plan` supplies its own `outcome`.
    """

    record: R

    def __init__(
        self,
        record_type: type[R],
        data: Any,
        initial_record: R | None = None,
        choices: ChoiceLists | None = None,
        prefix: str | None = None,
        outcome: str = "binary",
    ) -> None:
        super().__init__(data, prefix=prefix)
        self._record_type = record_type
        self._fixed_values = {}
        outcome = initial_record.outcome if isinstance(initial_record, Plan) else outcome
        for name, info in record_type.model_fields.items():
            if name == "format":
                continue
            default = None if info.is_required() else info.default
            initial = getattr(initial_record, name) if initial_record else default
            if (
                not applies_to_outcome(info, outcome)
                or get_schema_extra(info, "deprecated")
                or (name == "outcome" and record_type is Plan)
            ):
                self._fixed_values[name] = initial
                continue
            self.fields[name] = field = _build_field(info, initial, choices or {})
            field.label = get_field_text(info, "title", outcome) or name
            field.help_text = get_field_text(info, "description", outcome)
            if name == "strata" and outcome == "survival" and isinstance(field, forms.ChoiceField):
                field.choices = [
                    (key, format_choice(key)) for key in get_args(Stratum) if key not in _BINARY_STRATA
                ]

    def clean(self) -> None:
        if self.errors:
            return
        values = {
            name: self._get_blank_value(name) if value in ("", None) else value
            for name, value in self.cleaned_data.items()
        }
        try:
            self.record = self._record_type.model_validate(self._fixed_values | values)
        except ValidationError as validation_error:
            for error in validation_error.errors():
                name = str(error["loc"][0]) if error["loc"] else None
                message = describe_validation_error(error)
                if name in self.fields and isinstance(field := self.fields[name], ListField):
                    message = field.format_location(error["loc"][1:]) + message
                self.add_error(name if name in self.fields else None, message)

    @property
    def sections(self) -> Iterator[tuple[str, list[forms.BoundField]]]:
        """Each section's heading and its fields."""
        infos = self._record_type.model_fields
        for heading, names in groupby(self.fields, lambda name: get_schema_extra(infos[name], "section")):
            yield heading, [self[name] for name in names]

    def _get_blank_value(self, name: str) -> Any:
        info = self._record_type.model_fields[name]
        _, is_optional = _unwrap_optional(info.annotation)
        return None if is_optional else info.default


class ListField(forms.CharField):
    """A list typed as text: numbers separated by commas, and other items by line breaks."""

    def __init__(self, item_type: Any, initial: list[Any] | None) -> None:
        self._item_type = item_type
        lines = [
            format_record_line(item) if isinstance(item, BaseModel) else str(item) for item in initial or []
        ]
        if item_type in (int, float):
            super().__init__(required=False, initial=", ".join(lines))
        else:
            titles = " | ".join(str(info.title) for info in getattr(item_type, "model_fields", {}).values())
            placeholder = f"One a line: {titles}" if titles else "One a line"
            widget = forms.Textarea({"rows": 3, "placeholder": placeholder})
            super().__init__(required=False, initial="\n".join(lines), widget=widget)

    def format_location(self, location: Sequence[int | str]) -> str:
        """Return a prefix that names the item, and its part, at `location` within the list."""
        infos = getattr(self._item_type, "model_fields", {})
        parts = [f"Item {key + 1}" for key in location[:1] if isinstance(key, int)]
        parts += [f"“{infos[key].title}”" for key in location[1:2] if key in infos]
        return f"{', '.join(parts)}: " if parts else ""

    def clean(self, value: Any) -> list[Any]:
        text = super().clean(value)
        if self._item_type in (int, float):
            text = text.replace(",", "\n")
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if not issubclass(self._item_type, BaseModel):
            return lines
        return [
            dict(zip(self._item_type.model_fields, map(str.strip, line.split("|")), strict=False))
            for line in lines
        ]


def _build_field(info: FieldInfo, initial: Any, choices: ChoiceLists) -> forms.Field:
    value_type, is_optional = _unwrap_optional(info.annotation)
    is_list = get_origin(value_type) is list
    item_type = get_args(value_type)[0] if is_list else value_type
    options = [(name, name) for name in choices.get(get_schema_extra(info, "choices"), [])]
    if get_origin(item_type) is Literal:
        options = [(option, format_choice(option)) for option in get_args(item_type)]
    if options or (item_type is str and get_schema_extra(info, "choices")):
        if is_list:
            return forms.MultipleChoiceField(
                choices=options, initial=initial, required=False, widget=forms.CheckboxSelectMultiple
            )
        if is_optional:
            options = [("", get_schema_extra(info, "null_label") or "—"), *options]
        return forms.ChoiceField(choices=options, initial=initial, required=False)
    if is_list:
        return ListField(item_type, initial)
    if value_type is str:
        max_length = max((getattr(constraint, "max_length", 0) for constraint in info.metadata), default=0)
        widget = forms.Textarea({"rows": 4}) if max_length > MAX_TEXT_INPUT_LENGTH else forms.TextInput()
        return forms.CharField(initial=initial, required=info.is_required(), widget=widget)
    if value_type is date:
        return forms.DateField(
            initial=initial, required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")
        )
    field_class = {bool: forms.BooleanField, int: forms.IntegerField, float: forms.FloatField}[value_type]
    return field_class(initial=initial, required=value_type is not bool and not is_optional)


def _unwrap_optional(annotation: Any) -> tuple[Any, bool]:
    """Return the type without its `| None`, and whether it had one."""
    if get_origin(annotation) in (Union, UnionType):
        return next(member for member in get_args(annotation) if member is not NoneType), True
    return annotation, False
