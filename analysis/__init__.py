"""StudyVault's statistics: functions that take arrays and return frozen results.

Imports are lazy, so importing this package loads neither numba nor scikit-learn.

Conventions
-----------
- `outcome` is true for a case. A higher score indicates a case, or an earlier event. Direction is never
  inferred from the outcomes.
- Arrays have one row per specimen. `subject` labels the rows that come from one person.
- Malformed input raises `ValueError`. A statistic that valid input cannot give is None, with a `reason`, or
  raises `NotEstimable`.
- Stored results contain the `reason` and `method` strings and the `NotEstimable` messages, and the verifier
  recomputes them exactly. Changing one of these strings, or the order of random draws, changes a method.

Subpackages
-----------
accuracy
    ROC curves, sensitivity, specificity and their comparisons.
bias
    Feature scans, and tests for confounding and batch effects.
design
    Study size, matched sampling, run order and assay precision.
discovery
    Feature selection, classifiers and resampling.
pooled
    The logistic model on the markers of all teams.
sequential
    Bounds, conditional estimates and power for studies with interim looks.
serial
    Rules and accuracy for serial draws.
spectra
    Preprocessing of time-of-flight spectra.
survival
    Concordance, Cox models, Kaplan-Meier curves and absolute risk.
weighted
    Accuracy under sampling weights.
"""

lazy from analysis.accuracy.adjusted import adjusted_roc
lazy from analysis.accuracy.adjusted_comparison import compare_adjusted_aucs
lazy from analysis.accuracy.auc import auc, auc_interval, unpaired_delong
lazy from analysis.accuracy.bootstrap import bootstrap_accuracy
lazy from analysis.accuracy.calibration import calibration
lazy from analysis.accuracy.curve import partial_auc, roc_curve
lazy from analysis.accuracy.delong import delong
lazy from analysis.accuracy.failures import assess_failures
lazy from analysis.accuracy.inference import two_sided_level
lazy from analysis.accuracy.mcnemar import mcnemar
lazy from analysis.accuracy.net_benefit import decision_curve
lazy from analysis.accuracy.origin import evaluate_origin
lazy from analysis.accuracy.paired import compare_sensitivities, sensitivity_at_matched_specificity
lazy from analysis.accuracy.population import predictive_values
lazy from analysis.accuracy.rates import apply_cutoff, call_accuracy, compare_rates, rate
lazy from analysis.accuracy.scores import orient, rank_detection_limits, worst_case, worst_case_calls
lazy from analysis.accuracy.sensitivity import sensitivity_at_specificity, sensitivity_interval
lazy from analysis.accuracy.success import call_success, score_success
lazy from analysis.accuracy.windows import sensitivity_by_time
lazy from analysis.bias.discriminant import stepwise_discriminant
lazy from analysis.bias.permutation import permutation_scan
lazy from analysis.bias.wilcoxon import wilcoxon_scan
lazy from analysis.checks import NotEstimable
lazy from analysis.design.agreement import lab_agreement
lazy from analysis.design.layout import run_order
lazy from analysis.design.matcher import ControlGroup
lazy from analysis.design.matching import Match
lazy from analysis.design.plates import well_names
lazy from analysis.design.precision import assay_precision, pooled_cv
lazy from analysis.design.sampling import matched_sample
lazy from analysis.design.size import size_for_auc_gain, size_for_cutoff, size_for_sensitivity, study_size
lazy from analysis.design.weights import compute_risk_set_weights
lazy from analysis.discovery.estimators import (
    PLSDA,
    PenalisedLogistic,
    RandomForest,
    StepwiseDiscriminant,
    TunedPanel,
)
lazy from analysis.discovery.feature_selectors import QualityMask, TopFeatures
lazy from analysis.discovery.resampling import point632_plus
lazy from analysis.discovery.selectivity import permutation_cutoff, selectivity_ratio
lazy from analysis.multiplicity import holm
lazy from analysis.sequential.bounds import compute_sequential_bounds
lazy from analysis.sequential.conditional import estimate_conditional
lazy from analysis.sequential.design import simulate_sequential_design
lazy from analysis.serial.matching import compare_histories, match_histories
lazy from analysis.serial.peb import fit_peb
lazy from analysis.serial.screening import compare_screening, evaluate_screening
lazy from analysis.spectra.estimator import SpectrumPreprocessor
lazy from analysis.spectra.fitting import fit_preprocessing
lazy from analysis.survival.absolute_risk import compare_risks, evaluate_risk
lazy from analysis.survival.compound import Recipe, compound_score
lazy from analysis.survival.concordance import compare_concordance, concordance
lazy from analysis.survival.cox import cox_screen
lazy from analysis.survival.curves import kaplan_meier
lazy from analysis.survival.estimator import CompoundScore, survival_target
lazy from analysis.survival.hazard import hazard_ratio
lazy from analysis.survival.logrank import log_rank
lazy from analysis.survival.risk_calibration import calibrate_risk, compute_net_benefit
lazy from analysis.survival.risk_groups import risk_bounds, risk_groups
lazy from analysis.survival.validation import internal_validation
lazy from analysis.weighted.accuracy import evaluate_weighted_score

__all__ = [
    "PLSDA",
    "CompoundScore",
    "ControlGroup",
    "Match",
    "NotEstimable",
    "PenalisedLogistic",
    "QualityMask",
    "RandomForest",
    "Recipe",
    "SpectrumPreprocessor",
    "StepwiseDiscriminant",
    "TopFeatures",
    "TunedPanel",
    "adjusted_roc",
    "apply_cutoff",
    "assay_precision",
    "assess_failures",
    "auc",
    "auc_interval",
    "bootstrap_accuracy",
    "calibrate_risk",
    "calibration",
    "call_accuracy",
    "call_success",
    "compare_adjusted_aucs",
    "compare_concordance",
    "compare_histories",
    "compare_rates",
    "compare_risks",
    "compare_screening",
    "compare_sensitivities",
    "compound_score",
    "compute_net_benefit",
    "compute_risk_set_weights",
    "compute_sequential_bounds",
    "concordance",
    "cox_screen",
    "decision_curve",
    "delong",
    "estimate_conditional",
    "evaluate_origin",
    "evaluate_risk",
    "evaluate_screening",
    "evaluate_weighted_score",
    "fit_peb",
    "fit_preprocessing",
    "hazard_ratio",
    "holm",
    "internal_validation",
    "kaplan_meier",
    "lab_agreement",
    "log_rank",
    "match_histories",
    "matched_sample",
    "mcnemar",
    "orient",
    "partial_auc",
    "permutation_cutoff",
    "permutation_scan",
    "point632_plus",
    "pooled_cv",
    "predictive_values",
    "rank_detection_limits",
    "rate",
    "risk_bounds",
    "risk_groups",
    "roc_curve",
    "run_order",
    "score_success",
    "selectivity_ratio",
    "sensitivity_at_matched_specificity",
    "sensitivity_at_specificity",
    "sensitivity_by_time",
    "sensitivity_interval",
    "simulate_sequential_design",
    "size_for_auc_gain",
    "size_for_cutoff",
    "size_for_sensitivity",
    "stepwise_discriminant",
    "study_size",
    "survival_target",
    "two_sided_level",
    "unpaired_delong",
    "well_names",
    "wilcoxon_scan",
    "worst_case",
    "worst_case_calls",
]
