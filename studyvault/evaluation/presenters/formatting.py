"""The labels and cell formats that all tables of results share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from studyvault.display import Table, numbers
from studyvault.display.charts import PALETTE
from studyvault.evaluation.results import Accuracy, Binary, Estimate, ModelResult, Results
from studyvault.records.plan import Plan
from studyvault.records.plan_fields import Measure

MEASURE_NAMES = {
    "auc": "AUC",
    "adjusted_auc": "Adjusted AUC",
    "partial_auc": "Partial AUC",
    "harrell_c": "Harrell's C",
    "uno_c": "Uno's C",
    "horizon_auc": "Time-dependent AUC",
    "brier": "Brier score",
    "net_benefit": "Net benefit",
}
IMPUTATION_LABELS = {"median": "failures at the median", "worst_case": "worst case"}
DECIMAL_PLACES = {
    "auc": 3,
    "adjusted_auc": 3,
    "harrell_c": 3,
    "uno_c": 3,
    "horizon_auc": 3,
    "brier": 4,
    "net_benefit": 4,
    "partial_auc": 4,
    "plain": 2,
    "days": 0,
}


@dataclass(frozen=True)
class ResultsFormatter:
    results: Results
    in_study: bool

    @property
    def plan(self) -> Plan:
        return self.results.plan

    @property
    def model_heading(self) -> str:
        return "Model" if self.in_study else "Marker"

    @property
    def is_survival(self) -> bool:
        return self.plan.outcome == "survival"

    @property
    def count_heading(self) -> str:
        if self.has_competing_events:
            return "Events / others"
        return "Events / censored" if self.is_survival else "Cases / controls"

    @property
    def has_competing_events(self) -> bool:
        return bool(self.results.follow_up and self.results.follow_up.competing_events)

    @property
    def class_description(self) -> str:
        return "the events or of the censored" if self.is_survival else "primary cases or controls"

    def format_time(self, length: float | None) -> str:
        unit = self.results.follow_up.unit if self.results.follow_up else None
        return numbers.format_number(length, 6) + (f" {unit}" if unit else "")

    def format_standing(self, model: ModelResult) -> str:
        """Confirmatory or exploratory, with each cause that lies in the lock itself."""
        if model.confirmatory or model.role != "model" or self.results.step == 3:
            return format_status(model.confirmatory)
        causes = {
            "not locked blind": not model.blind,
            "secondary model": not model.primary,
            "scored again": model.step != self.results.step,
            model.exploratory_reason or "": bool(model.exploratory_reason),
        }
        return "\n".join(["Exploratory", *(cause for cause, applies in causes.items() if applies)])

    @property
    def caveat(self) -> str:
        text = (
            " Figures are weighted to the cohort that was sampled, and counts are not." * self.plan.weighted
        )
        if not self.in_study:
            return text + " Nothing here was locked blind, so every figure is exploratory."
        if not self.results.planned:
            return (
                text
                + " This analysis is not the one planned before outcomes were seen, so it is exploratory."
            )
        return text

    @property
    def binary_models(self) -> list[tuple[str, Binary]]:
        return [(self.format_name(model), model.binary) for model in self.results.models if model.binary]

    def format_name(self, model: ModelResult) -> str:
        if model.role in ("comparator", "further_comparator"):
            return f"{model.name} ({model.role.replace('_', ' ')})"
        if model.role == "pooled" or not self.in_study:
            return model.name
        step = f", Step {model.step}" if self.results.step > 1 else ""
        return f"{model.team}{step}: {model.name}"

    @property
    def styles(self) -> dict[str, int]:
        """A team's models share a colour and differ in dash. The comparator takes the last colour, black."""
        models, colours = self.results.models, len(PALETTE)
        teams = list(dict.fromkeys(model.team for model in models if model.role != "comparator"))
        styles: dict[str, int] = {}
        for model in models:
            style = colours - 1 if model.role == "comparator" else teams.index(model.team) % (colours - 1)
            while style in styles.values():
                style += colours
            styles[self.format_name(model)] = style
        return styles

    def format_measure(self, name: str) -> str:
        if name == "uno_c":
            return f"Uno's C to {self.format_time(self.plan.horizon)}"
        if name == "horizon_auc":
            return f"AUC at {self.format_time(self.plan.horizon)}"
        if name == "partial_auc":
            ends = numbers.format_interval(
                self.plan.partial_auc_from, self.plan.partial_auc_to, numbers.format_share
            )
            return f"Partial AUC, specificity {ends}"
        return get_measure_name(name, self.plan.target_specificity)

    @property
    def adjustment(self) -> str:
        return (
            f"adjusted for {', '.join(self.plan.adjust_for)}"
            if self.plan.adjust_for
            else "within matched sets"
        )

    def format_rule(self, name: str) -> str:
        return (
            "Calls"
            if name == "calls"
            else f"Cut at {numbers.format_share(self.plan.target_specificity)} specificity"
        )

    def build_accuracy_table(
        self, caption: str, heads: list[str], rows: Iterable[tuple[list[str], Accuracy]], note: str = ""
    ) -> Iterator[Table]:
        """The planned measures, less any that no model here can have. Reasons for gaps go in the note."""
        models, rows = self.results.models, list(rows)
        calls, scores = any(m.has_calls for m in models), any(m.has_scores for m in models)
        measures = [
            m for m in self.plan.measures if (calls if m in ("sensitivity", "specificity") else scores)
        ]
        reason_text = format_reasons(
            (", ".join(head[:1]), a.measure(m)) for head, a in rows for m in measures
        )
        yield from build_table(
            caption,
            [*heads, "Cases / controls", *map(self.format_measure, measures)],
            [
                [*head, format_counts(a.cases, a.controls), *(_format_accuracy_cell(a, m) for m in measures)]
                for head, a in rows
            ],
            f"{note} {reason_text}".strip(),
        )


def get_measure_name(name: str, target_specificity: float) -> str:
    if name == "sensitivity_at_specificity":
        return f"Sensitivity at {numbers.format_share(target_specificity)} specificity"
    return MEASURE_NAMES.get(name, name.capitalize())


def format_status(confirmatory: bool) -> str:
    return "Confirmatory" if confirmatory else "Exploratory"


def format_counts(cases: int, controls: int) -> str:
    return f"{cases:,} / {controls:,}"


def format_value(figure: float | None, measure: str) -> str:
    """Areas and "plain" numbers are decimals, and all else a percentage, with more places if "fine"."""
    if measure == "ratio":
        return numbers.format_number(figure)
    if measure in DECIMAL_PLACES:
        return numbers.format_decimal(figure, DECIMAL_PLACES[measure])
    return numbers.format_percent(figure, 3 if measure == "fine" else 1)


def format_estimate(estimate: Estimate, measure: str = "rate") -> str:
    """The figure, with its interval on a second line. Neither line may wrap."""
    text = format_value(estimate.value, measure)
    if estimate.value is not None and estimate.k is not None:
        text += f" ({estimate.k:,}/{estimate.n:,})"
    if estimate.low is not None:
        text += "\n" + numbers.format_interval(
            estimate.low, estimate.high, lambda end: format_value(end, measure)
        )
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def format_reasons(estimates: Iterable[tuple[str, Estimate]]) -> str:
    """Why figures or intervals are absent, each reason once, with the rows that it concerns."""
    names: dict[str, dict[str, None]] = {}
    for name, estimate in estimates:
        if estimate.reason:
            names.setdefault(estimate.reason.rstrip("."), {})[name] = None
    return " ".join(f"{reason[0].upper()}{reason[1:]} ({'; '.join(rows)})." for reason, rows in names.items())


def describe_extreme_risks(counts: Iterable[tuple[str, int]]) -> str:
    """A sentence and a space if any model has risks of 0 or 1, and otherwise nothing."""
    text = "; ".join(f"{count:,} for {name}" for name, count in counts if count)
    return (
        text
        and f"Risks of exactly 0 or 1 count in the Brier score and the curve, but not in a fitted line ({text}). "
    )


def build_table(caption: str, columns: list[str], rows: list[list[str]], note: str = "") -> Iterator[Table]:
    """A table, unless it would be empty."""
    if rows:
        yield Table(caption=caption, columns=columns, rows=rows, note=note)


def _format_accuracy_cell(accuracy: Accuracy, measure: Measure) -> str:
    text = format_estimate(accuracy.measure(measure), measure)
    if measure == "partial_auc" and accuracy.partial_auc_standardised is not None:
        text += f"\nstandardised {numbers.format_decimal(accuracy.partial_auc_standardised)}"
    return text
