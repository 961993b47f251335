"""The blind-safe summary. It is described from the summary alone, never from the results."""

from functools import partial

from studyvault.display import Block, Paragraph, Section, Table, numbers
from studyvault.evaluation.presenters.formatting import format_status, get_measure_name
from studyvault.evaluation.summary import Summary, SummaryRow, SummaryStep
from studyvault.evaluation.summary_figures import SummaryFigure

FIGURE_NOTES = {
    (
        "withheld",
    ): "A figure is withheld where, with the team's own predictions, it could give away the outcomes "
    "of single specimens.",
    ("coarse", "at_least", "at_most"): "“About”, “at least” and “at most” describe the estimate, and are not "
    "confidence limits. The exact figure or its interval could give away the outcomes of single specimens. "
    "A sensitivity at a specificity is within 0.05 of the figure shown, or 0.1 in a small study.",
}
FIGURE_PREFIXES = {"coarse": "about ", "at_least": "at least ", "at_most": "at most "}
FAILURE_LABELS = {
    None: "none",
    "within_limit": "within the limit",
    "over_limit": "OVER THE LIMIT",
    "withheld": "withheld",
}
FAILURE_NOTES = {
    "over_limit": "Where failed assays are over the plan's limit, a team's figures are withheld. A comparator's "
    "are on the scored specimens alone, and may flatter it.",
    "withheld": "Whether failed assays are over the limit is withheld where that would show whether they are cases.",
}


def describe_summary(summary: Summary, *, is_superseded: bool = False) -> list[Section]:
    """With `is_superseded`, no row is called confirmatory."""
    return [
        Section(title=f"Step {step.step}: summary", blocks=_describe_step(step, is_superseded))
        for step in summary.steps
    ]


def _describe_step(step: SummaryStep, is_superseded: bool) -> list[Block]:
    if not step.rows:
        return [Paragraph(text="No model was locked in this step.")]
    states = {figure.state for row in step.rows for figure in row.figures}
    failures = {row.failures for row in step.rows if row.failures}
    notes = [note for noted_states, note in FIGURE_NOTES.items() if states.intersection(noted_states)]
    notes += [note for state, note in FAILURE_NOTES.items() if state in failures]
    part = " in the validation part" if step.step == 2 else ""
    whom = "All specimens" if "harrell_c" in step.measures else "Primary cases and controls"
    return [
        Table(
            caption=f"{whom}{part}, with {numbers.format_share(step.level)} intervals",
            columns=["Team", "Status", *(get_measure_name(m, step.target_specificity) for m in step.measures)]
            + ["Failed assays"] * bool(failures),
            rows=[
                [
                    f"{row.name} (comparator)" if row.comparator else row.name,
                    "Superseded" if is_superseded else _format_row_status(row),
                ]
                + [_format_figure(figure) for figure in row.figures]
                + [FAILURE_LABELS[row.failures]] * bool(failures)
                for row in step.rows
            ],
            note=" ".join(notes),
        )
    ]


def _format_row_status(row: SummaryRow) -> str:
    return "withheld" if row.confirmatory is None else format_status(row.confirmatory)


def _format_figure(figure: SummaryFigure) -> str:
    if figure.state == "withheld":
        return "withheld"
    write = partial(numbers.format_decimal, decimals=2)
    ends = "" if figure.low is None else "\n" + numbers.format_interval(figure.low, figure.high, write)
    return FIGURE_PREFIXES.get(figure.state, "") + write(figure.value) + ends
