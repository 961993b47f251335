"""A size calculation and its power curve."""

from studyvault.apps.preparation.documents.sizes import Question, Size
from studyvault.display import Block, Chart, Paragraph, Section, Table
from studyvault.display.charts import GREY, PALETTE
from studyvault.display.numbers import format_count, format_number, format_percent, format_share


def _describe_basis(question: Question, size: Size) -> str:
    text = (
        f"{size.cases:,} cases and {size.controls:,} controls give a power of {format_percent(size.power, 0)} to show "
        f"{question.describe_claim()}, by one-sided {format_share(question.level)} bounds ({size.method})."
    )
    if question.teams and question.alpha_share:
        text += (
            f" Allowing for {format_count(question.teams, 'team')}, "
            f"and for a share of {question.alpha_share:g} for the step, "
            f"each bound has an error rate of {format_number(question.error_rate, 3)}."
        )
    if question.training_fraction:
        text += (
            f" With {format_share(question.training_fraction)} in training, {size.validation_cases:,} cases and "
            f"{size.validation_controls:,} controls are scored."
        )
    if size.tranches:
        text += (
            f" With a look after {' and '.join(map(format_share, question.tranche_fractions))} of the specimens, the "
            f"power is about {format_percent(size.tranches.power, 0)}. Of the "
            f"{size.validation_cases + size.validation_controls:,} specimens, a team is expected to use "
            f"{size.tranches.expected_specimens_hoped:,.0f} if its model is as hoped, and "
            f"{size.tranches.expected_specimens_useless:,.0f} if it is useless (normal approximation)."
        )
    return text


def describe_size(question: Question, size: Size | None) -> list[Section]:
    if size is None:
        return []
    note = "The sizes count the cases and controls of the primary analysis. Add specimens for assays that will fail."
    blocks: list[Block] = [
        Paragraph(text=_describe_basis(question, size)),
        _build_power_chart(question, size),
        Paragraph(text=note, tone="note"),
    ]
    return [Section(title="Study size", blocks=blocks)]


def _build_power_chart(question: Question, size: Size) -> Chart:
    x = {"field": "cases", "type": "quantitative", "title": "Cases in the study, with controls in proportion"}
    y = {
        "field": "power",
        "type": "quantitative",
        "title": "Power",
        "scale": {"domain": [0, 1]},
        "axis": {"format": "%"},
    }
    layers = [
        ([{"power": question.power}], {"type": "rule", "color": GREY, "strokeDash": [4, 4]}, {"y": y}),
        ([point.model_dump() for point in size.curve], {"type": "line", "point": True}, {"x": x, "y": y}),
        (
            [{"cases": size.cases, "power": size.power}],
            {"type": "point", "size": 160, "color": PALETTE[1]},
            {"x": x, "y": y},
        ),
    ]
    spec = {
        "layer": [
            {"data": {"values": data}, "mark": mark, "encoding": encoding} for data, mark, encoding in layers
        ]
    }
    rows = [[f"{point.cases:,}", f"{point.controls:,}", format_percent(point.power)] for point in size.curve]
    title = "Power by size. The ring marks the answer, and the dashes the power asked for"
    return Chart(
        title=title,
        spec=spec,
        table=Table(caption="Power by size", columns=["Cases", "Controls", "Power"], rows=rows),
    )
