"""The forms that start a run and select a spectrum."""

from collections.abc import Iterable, Sequence
from typing import cast

from django import forms
from django.http import QueryDict

from studyvault.apps.workbench.documents import Setup, Source, Wanted
from studyvault.apps.workbench.sheets import SheetSummary
from studyvault.discovery.recipe import Recipe
from studyvault.web.common.forms.records import RecordForm


def build_setup_form(
    data: QueryDict | None, initial: Setup | None, sheet_summary: SheetSummary, sources: Sequence[Source]
) -> RecordForm[Setup]:
    form = RecordForm(Setup, data, initial, {"columns": sheet_summary.columns}, outcome=sheet_summary.outcome)
    _set_source_choices(form, sources)
    form.fields["source"].required = True
    if not sheet_summary.columns:
        form.fields.pop("batch", None)
    return form


def build_recipe_form(
    data: QueryDict | None, initial: Recipe, sheet_summary: SheetSummary
) -> RecordForm[Recipe]:
    form = RecordForm(
        Recipe, data, initial, {"columns": sheet_summary.columns}, outcome=sheet_summary.outcome
    )
    for name in form.fields:
        if labels := Recipe.get_option_labels(name):
            _set_choices(form, name, labels.items())
    if not sheet_summary.columns:
        del form.fields["covariates"]
    return form


def build_spectrum_form(data: dict[str, object], sources: Sequence[Source]) -> RecordForm[Wanted]:
    form = RecordForm(Wanted, data)
    _set_source_choices(form, [source for source in sources if source.spectra])
    form.fields["code"].widget.attrs["list"] = "codes"
    return form


def _set_source_choices(form: forms.Form, sources: Sequence[Source]) -> None:
    _set_choices(form, "source", [(source.id, source.title) for source in sources])


def _set_choices(form: forms.Form, name: str, choices: Iterable[tuple[str, str]]) -> None:
    cast(forms.ChoiceField, form.fields[name]).choices = list(choices)
