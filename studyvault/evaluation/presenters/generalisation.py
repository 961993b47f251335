"""Chen's closing table: a model's apparent, internal and validated figures side by side."""

from collections.abc import Iterator

from studyvault.display import Block, numbers
from studyvault.evaluation.presenters.formatting import ResultsFormatter, build_table, format_estimate
from studyvault.evaluation.results import Accuracy, Prognosis


def describe_generalisation(formatter: ResultsFormatter) -> Iterator[Block]:
    plan, external = formatter.plan, formatter.plan.split_by != "random"
    measure = plan.primary_c if formatter.is_survival else "auc"
    models = [
        (m, figures)
        for m in formatter.results.models
        if m.step == 2 and (figures := m.binary or m.survival) and m.has_scores
    ]
    if not models or not (external or any(f.training or m.internal_estimate is not None for m, f in models)):
        return

    def format_validated(part: Accuracy | Prognosis | None) -> str:
        return format_estimate(getattr(part, measure), measure) if part else numbers.MISSING_VALUE

    def format_apparent(part: Accuracy | Prognosis | None) -> str:
        if part is None:
            return "no scores given"
        return f"{numbers.format_decimal(getattr(part, measure).value)}\n{numbers.format_count(part.subjects, 'subject')}"

    yield from build_table(
        f"{formatter.format_measure(measure)} in training and in validation",
        [
            formatter.model_heading,
            "Training (apparent, exploratory)",
            "Internal (the team's claim, exploratory)",
            "External validation" if external else "Validation",
            "Status of the validation",
            *(f"{part.label} alone (exploratory)" for part in models[0][1].cohorts),
        ],
        [
            [
                formatter.format_name(m),
                format_apparent(f.training),
                numbers.format_decimal(m.internal_estimate),
                format_validated(f.primary),
                formatter.format_standing(m),
            ]
            + [format_validated(part) for part in f.cohorts]
            for m, f in models
        ],
        f"Trained on {', '.join(plan.training_cohorts)}. "
        * external
        + "The apparent figure is from the specimens that the model was fitted to, so it flatters the model. "
        "The internal one is the team's own estimate by resampling, which was locked but is not recomputed.",
    )
