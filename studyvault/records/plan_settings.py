"""Every setting of a plan, in the order of its form. The defaults are those of Zhu et al. (2011)."""

from datetime import date
from typing import Literal

from studyvault.records.base import Document
from studyvault.records.manifest import OutcomeType
from studyvault.records.model import MAX_RISK_BOUNDS, Direction, Operator
from studyvault.records.plan_fields import (
    ASSAYS,
    COMPARATOR,
    COMPARISONS,
    FURTHER,
    GROUPS,
    MEASURES,
    POOLED,
    SCANS,
    SIZE,
    SPLIT,
    STEPS,
    SUBTYPES,
    SUCCESS,
    TRANCHES,
    AssayType,
    Concordance,
    FurtherComparator,
    Measure,
    MzRange,
    Stratum,
    Subgroup,
    define_setting,
)


class Settings(Document):
    outcome: OutcomeType = define_setting("binary", STEPS, "Outcome", "Its type, which is the manifest's.")
    step1: bool = define_setting(
        True, STEPS, "Run Step 1", "Teams lock an established model, blind to all outcomes."
    )
    step2: bool = define_setting(
        True, STEPS, "Run Step 2", "Teams train on one part of the specimens and lock a model for the rest."
    )
    require_registration: bool = define_setting(
        True, STEPS, "Require registration", "A team signs its Step 1 model before it gets its codes."
    )
    model_to_data: bool = define_setting(
        False,
        STEPS,
        "Model to data",
        "Teams never get the validation measurements. Each locks a model package, which the site applies.",
    )
    models_per_team: int = define_setting(
        1, STEPS, "Models a team may lock in a step", "Only one of them is confirmatory.", ge=1, le=20
    )
    step1_deadline: date | None = define_setting(None, STEPS, "Step 1 deadline", "When Step 1 locks are due.")
    step2_deadline: date | None = define_setting(None, STEPS, "Step 2 deadline", "When Step 2 locks are due.")

    split_by: Literal["random", "cohort", "site"] = define_setting(
        "random", SPLIT, "Split", "A random draw, or whole cohorts or sites for an external validation."
    )
    training_cohorts: list[str] = define_setting(
        [],
        SPLIT,
        "Training cohorts or sites",
        "Unless the split is random. Each of the others is a validation cohort.",
        "cohorts",
    )
    training_fraction: float = define_setting(
        0.5,
        SPLIT,
        "Training fraction",
        "The share of subjects that Step 2 unblinds, in a random split.",
        gt=0,
        lt=1,
    )
    strata: list[Stratum] = define_setting(
        ["outcome", "time_window", "control_group"],
        SPLIT,
        "Strata",
        "A random split is balanced on each of these.",
        survival={"description": "A random split is balanced on each of these. The outcome is the event."},
    )
    strata_columns: list[str] = define_setting(
        [],
        SPLIT,
        "Further strata",
        "A random split is also balanced on the values of these columns.",
        "columns",
    )

    measures: list[Measure] = define_setting(
        ["sensitivity", "specificity", "auc", "sensitivity_at_specificity"],
        MEASURES,
        "Measures",
        "Reported for every model, and shown to teams in the blind-safe summary.",
        only="binary",
    )
    primary_measure: Literal["auc", "sensitivity_at_specificity"] = define_setting(
        "auc",
        MEASURES,
        "Primary measure",
        "Each team's primary hypothesis compares this with the comparator's. "
        "A model with calls only is compared on sensitivity at its own specificity.",
        only="binary",
    )
    primary_auc: Literal["adjusted", "pooled"] | None = define_setting(
        None,
        MEASURES,
        "AUC that decides",
        "A plan on matched data must choose. The adjusted AUC ranks each case among the controls of its "
        "matched set, or by the adjustment columns. The pooled AUC ranks it among all controls, and so "
        "includes the effect of the matching. The other one is reported beside it.",
        only="binary",
        null_label="not chosen (pooled)",
    )
    target_specificity: float = define_setting(
        0.98,
        MEASURES,
        "Target specificity",
        "Sensitivity is reported at this specificity.",
        only="binary",
        gt=0,
        lt=1,
    )
    interpolate: bool = define_setting(
        False,
        MEASURES,
        "Also give interpolated sensitivity",
        "Read off the straight line between two points of the ROC curve, as pROC does.",
        only="binary",
    )
    partial_auc_from: float = define_setting(
        0.9,
        MEASURES,
        "Partial AUC from specificity",
        "The lower end of the range.",
        only="binary",
        ge=0,
        lt=1,
    )
    partial_auc_to: float = define_setting(
        1.0, MEASURES, "Partial AUC to specificity", "The upper end of the range.", only="binary", gt=0, le=1
    )
    primary_c: Concordance = define_setting(
        "harrell_c",
        MEASURES,
        "Primary measure",
        "Each team's primary hypothesis compares this with the comparator's. "
        "Every model also gets a hazard ratio, and Kaplan-Meier curves for its risk groups.",
        only="survival",
    )
    horizon: float | None = define_setting(
        None,
        MEASURES,
        "Horizon",
        "In the unit of the follow-up. Uno's C counts the events up to it, and is left out without one.",
        only="survival",
        gt=0,
    )
    absolute_risk: bool = define_setting(
        False,
        MEASURES,
        "Assess risk by the horizon",
        "Every model gets a time-dependent AUC. One whose scores are risks also gets a Brier score, "
        "calibration and a decision curve.",
        only="survival",
    )
    risk_thresholds: list[float] = define_setting(
        [],
        MEASURES,
        "Risk thresholds",
        "The risks, between 0 and 1, at which net benefit gets an interval and models are compared.",
        only="survival",
        max_length=10,
    )
    weighted: bool = define_setting(
        False,
        MEASURES,
        "Use the sampling weights",
        "Figures and verdicts then describe the cohort from which the specimens were sampled.",
    )
    level: float = define_setting(
        0.95, MEASURES, "Confidence level", "Of every two-sided interval.", ge=0.5, lt=1
    )
    auc_interval: Literal["envelope", "wald"] = define_setting(
        "envelope",
        MEASURES,
        "AUC interval",
        "The envelope of the logit DeLong and Newcombe intervals keeps its coverage near an AUC of 1. "
        "Wald does not.",
        only="binary",
    )
    resamples: int = define_setting(
        2000,
        MEASURES,
        "Resamples",
        "For each bootstrap interval and test.",
        only="binary",
        ge=200,
        le=100_000,
    )

    comparator: str | None = define_setting(
        None, COMPARATOR, "Comparator", "The established marker that models must beat.", "numeric_columns"
    )
    shared_comparator: str | None = define_setting(
        None,
        COMPARATOR,
        "Or a shared measurement",
        "The name of a feature that the coordinator will share with the teams before the step closes.",
    )
    comparator_direction: Direction = define_setting(
        "higher",
        COMPARATOR,
        "Values that mean case",
        "Never inferred from the outcomes.",
        survival={"title": "Values that mean an earlier event"},
    )
    comparator_bounds: list[float] = define_setting(
        [],
        COMPARATOR,
        "Bounds of the comparator's risk groups",
        "A value at a bound goes with the values above it.",
        only="survival",
        max_length=MAX_RISK_BOUNDS,
    )
    comparator_is_risk: bool = define_setting(
        False,
        COMPARATOR,
        "The comparator is a risk",
        "Its values are probabilities, and are assessed as a model's are.",
    )
    comparator_cutoff: float | None = define_setting(
        None, COMPARATOR, "Comparator's cut-off", "Without one, the comparator makes no calls.", only="binary"
    )
    comparator_operator: Operator = define_setting(
        ">=",
        COMPARATOR,
        "Positive when the value is",
        "How a value is compared with the cut-off.",
        only="binary",
    )
    further_comparators: list[FurtherComparator] = define_setting(
        [],
        COMPARATOR,
        "Further comparators",
        "Each is scored and compared with every model, as exploratory.",
        max_length=10,
    )

    primary_control_group: str | None = define_setting(
        None,
        GROUPS,
        "Primary control group",
        "Cases are compared with this group, or with all controls if none is named.",
        "control_groups",
        only="binary",
    )
    time_windows: list[int] = define_setting(
        [365, 730],
        GROUPS,
        "Time windows",
        "Upper bounds, in days from draw to diagnosis. The first window is primary. "
        "With none, all cases are primary.",
        only="binary",
    )
    subgroups: list[Subgroup] = define_setting(
        [],
        GROUPS,
        "Subgroups",
        "The primary cases and controls are scored again within each. A column whose values only cases "
        "have is treated as a subtype.",
        survival={"description": "Every model is scored again within each."},
    )

    subtypes: list[Subgroup] = define_setting(
        [],
        SUBTYPES,
        "Subtypes",
        "Such as stage or cancer type. Each level's cases are set against all primary controls, at one cut. "
        "The first two columns are also crossed.",
        only="binary",
    )
    primary_subtype_column: str | None = define_setting(
        None,
        SUBTYPES,
        "Column of the primary subtype",
        "Without one, cases of every subtype are primary.",
        "subtypes",
        only="binary",
    )
    primary_subtype_levels: list[str] = define_setting(
        [],
        SUBTYPES,
        "Primary subtype",
        "The verdicts rest on the cases with these levels, such as stages I and II.",
        "subtype_levels",
        only="binary",
    )
    origin_column: str | None = define_setting(
        None,
        SUBTYPES,
        "Column of the tissue of origin",
        "With one, a lock may predict each specimen's class.",
        "subtypes",
        only="binary",
    )
    origin_classes: list[str] = define_setting(
        [],
        SUBTYPES,
        "Classes of origin",
        "Every level of that column. Teams see this list.",
        "subtype_levels",
        only="binary",
    )

    comparisons: list[Literal["comparator", "steps", "teams"]] = define_setting(
        ["comparator", "steps"],
        COMPARISONS,
        "Comparisons",
        "Each model with the comparator; each team's Step 2 model with its Step 1 model; "
        "teams with each other, in pairs and all at once.",
        survival={
            "description": "Each model with the comparator; Step 2 with Step 1; teams with each other."
        },
    )
    alternative: Literal["two-sided", "greater"] = define_setting(
        "two-sided",
        COMPARISONS,
        "Alternative",
        "“greater” tests only whether a model beats the comparator, or Step 2 beats Step 1.",
    )
    multiplicity: Literal["holm", "none"] = define_setting(
        "holm",
        COMPARISONS,
        "Multiplicity",
        "How the teams' primary hypotheses in a step are adjusted, and likewise their success criteria.",
    )
    alpha: float = define_setting(
        0.05, COMPARISONS, "Significance level", "For the primary hypotheses, together.", gt=0, lt=0.5
    )
    step1_alpha_share: float = define_setting(
        0.5,
        COMPARISONS,
        "Share of the error rate for Step 1",
        "Where both steps run, Step 2 has the rest. It divides the significance level, and likewise the "
        "error rate of the success criteria.",
        gt=0,
        lt=1,
    )

    minimum_auc: float | None = define_setting(
        None, SUCCESS, "Least acceptable AUC", "The one-sided bound must clear it.", only="binary", gt=0, lt=1
    )
    minimum_sensitivity_at_specificity: float | None = define_setting(
        None,
        SUCCESS,
        "Least acceptable sensitivity at the target specificity",
        "The one-sided bound must clear it.",
        only="binary",
        gt=0,
        lt=1,
    )
    minimum_sensitivity: float | None = define_setting(
        None,
        SUCCESS,
        "Least acceptable sensitivity",
        "Of a model's calls. Needs the next too.",
        only="binary",
        gt=0,
        lt=1,
    )
    minimum_specificity: float | None = define_setting(
        None, SUCCESS, "Least acceptable specificity", "Of a model's calls.", only="binary", gt=0, lt=1
    )
    minimum_c: float | None = define_setting(
        None,
        SUCCESS,
        "Least acceptable C",
        "The one-sided bound of the primary measure must clear it.",
        only="survival",
        gt=0,
        lt=1,
    )
    success_level: float = define_setting(
        0.975, SUCCESS, "Level of the one-sided bounds", "For every success criterion.", gt=0.5, lt=1
    )

    tranche_fractions: list[float] = define_setting(
        [],
        TRANCHES,
        "Interim looks",
        "The share of the specimens at each look, such as: 0.5. A team gets the next tranche only if it continues. "
        "It needs one blind step, and a hoped-for value under “Study size”.",
        only="binary",
        max_length=4,
    )
    tranche_source: Literal["drawn", "arriving"] = define_setting(
        "drawn",
        TRANCHES,
        "Source of the tranches",
        "The system draws them from the manifest, or each later one arrives as a signed addition to it.",
        only="binary",
    )
    futility_level: float = define_setting(
        0.975,
        TRANCHES,
        "Level of the futility bound",
        "A team stops if this one-sided upper bound is below a hoped-for value.",
        only="binary",
        gt=0.5,
        le=0.999,
    )
    efficacy_spending: Literal["obrien_fleming", "pocock"] | None = define_setting(
        None,
        TRANCHES,
        "Spending function for efficacy",
        "With one, a team also stops once it meets the success criteria at that look's level.",
        only="binary",
        null_label="none (futility only)",
    )
    aliquot_volume: float = define_setting(
        100.0,
        TRANCHES,
        "Volume of an aliquot, in µl",
        "The report uses it for the volume saved.",
        only="binary",
        gt=0,
        le=100_000,
    )

    cases_needed: int | None = define_setting(
        None,
        SIZE,
        "Cases needed",
        "In the primary time window, before the split. The Preparation tab works it out.",
        only="binary",
        ge=1,
    )
    controls_needed: int | None = define_setting(
        None, SIZE, "Controls needed", "In the primary control group.", only="binary", ge=1
    )
    planned_teams: int | None = define_setting(
        None,
        SIZE,
        "Teams planned",
        "Power allows for this many, or for those that have joined if they are more.",
        only="binary",
        null_label="those that have joined",
        ge=1,
    )
    target_power: float = define_setting(
        0.8, SIZE, "Target power", "Signing warns of a test with less.", only="binary", ge=0.5, lt=1
    )
    hoped_auc: float | None = define_setting(
        None,
        SIZE,
        "Hoped-for AUC",
        "Gives the power of the comparison, and of a criterion on the AUC.",
        only="binary",
        gt=0,
        lt=1,
    )
    comparator_auc: float | None = define_setting(
        None,
        SIZE,
        "Comparator's expected AUC",
        "Gives the power of the comparison.",
        only="binary",
        gt=0,
        lt=1,
    )
    score_correlation: float = define_setting(
        0.0,
        SIZE,
        "Correlation with the comparator",
        "Within cases and within controls. 0 is the cautious choice.",
        only="binary",
        gt=-1,
        lt=1,
    )
    hoped_sensitivity_at_specificity: float | None = define_setting(
        None,
        SIZE,
        "Hoped-for sensitivity at the target specificity",
        "Gives the power of that criterion.",
        only="binary",
        gt=0,
        lt=1,
    )
    sd_ratio: float = define_setting(
        1.0,
        SIZE,
        "SD ratio",
        "The spread of the cases' scores over the controls'. Above 1, an AUC usually has less power.",
        only="binary",
        ge=0.1,
        le=10,
    )
    hoped_sensitivity: float | None = define_setting(
        None,
        SIZE,
        "Hoped-for sensitivity",
        "Of a model's calls. Needs the next too.",
        only="binary",
        gt=0,
        lt=1,
    )
    hoped_specificity: float | None = define_setting(
        None, SIZE, "Hoped-for specificity", "Of a model's calls.", only="binary", gt=0, lt=1
    )
    size_basis: str = define_setting(
        "",
        SIZE,
        "Note on the size",
        "Such as where the assumptions come from. Power is calculated from the settings above.",
        max_length=2_000,
    )

    failure_limit: float = define_setting(
        0.05,
        ASSAYS,
        "Failure limit",
        "A favourable verdict must also hold with each failed assay at the model's median score, or as a "
        "negative call. If a greater share than this of the primary cases or of the primary controls failed, "
        "or failure depends on the outcome, it must hold in the worst case: failed cases lowest, and failed "
        "controls highest.",
        survival={
            "description": "A favourable verdict must also hold with each failed assay at the model's median "
            "score. If a greater share than this of the events or of the censored failed, or failure depends "
            "on the outcome, it must hold in the worst case."
        },
        ge=0,
        le=1,
    )
    detection_limits: Literal["tie_to_widest", "keep_measured"] = define_setting(
        "keep_measured",
        ASSAYS,
        "Several detection limits in a column",
        "A measured value always keeps its rank. Only plans stored by release 0.1.0 have “tie_to_widest”.",
        deprecated=True,
    )

    adjust_for: list[str] = define_setting(
        [],
        FURTHER,
        "Adjust the ROC curve for",
        "The columns on which controls were matched.",
        "columns",
        only="binary",
    )
    adjustment: Literal["strata", "linear"] = define_setting(
        "strata",
        FURTHER,
        "Adjustment",
        "Rank each case among the controls of its stratum, or among the residuals of a linear model "
        "fitted in controls.",
        only="binary",
    )
    prevalence: float | None = define_setting(
        None,
        FURTHER,
        "Population prevalence",
        "Gives predictive values, and decision curves for calls and for scores that are risks.",
        only="binary",
        gt=0,
        lt=1,
    )
    calibration: bool = define_setting(
        False,
        FURTHER,
        "Assess calibration",
        "For models whose scores are risks. Needs the prevalence, or sampling weights.",
        only="binary",
    )
    sensitivity_by_time: bool = define_setting(
        False,
        FURTHER,
        "Sensitivity by time to diagnosis",
        "A curve over all cases, beside the time windows.",
        only="binary",
    )

    pooled_model: bool = define_setting(
        True,
        POOLED,
        "Fit the pooled model",
        "A logistic model on the log markers of all teams. Exploratory.",
        only="binary",
    )
    pooled_markers: int = define_setting(
        5,
        POOLED,
        "Most markers in the model",
        "Markers are added while they lower the AIC.",
        only="binary",
        ge=1,
        le=30,
    )
    pooled_folds: int = define_setting(
        5,
        POOLED,
        "Cross-validation folds",
        "Markers are chosen afresh in each fold.",
        only="binary",
        ge=2,
        le=20,
    )

    assay_type: AssayType | None = define_setting(
        None,
        SCANS,
        "Assay type",
        "It decides the default implausible range: m/z below 500 in protein MALDI or SELDI spectra.",
        null_label="not declared",
    )
    implausible_mz: list[MzRange] = define_setting(
        [], SCANS, "Implausible m/z ranges", "Where no biology is expected, such as: 0 | 500"
    )
    implausible_features: list[str] = define_setting(
        [], SCANS, "Implausible features", "Blanks and control probes. A name may hold * and ?."
    )
    default_implausible: bool = define_setting(
        True,
        SCANS,
        "Default implausible range",
        "With no range named, m/z below 500 is implausible if the assay type is protein spectra.",
    )
