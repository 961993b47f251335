"""Bias scans: tests of whether a difference between cases and controls is an artefact."""

lazy from analysis.bias.balance import assess_level_balance, assess_order_balance, compute_missingness_log10_p
lazy from analysis.bias.batches import batch_agreement, batch_tests
lazy from analysis.bias.discriminant import stepwise_discriminant
lazy from analysis.bias.duplicates import find_duplicate_rows
lazy from analysis.bias.limits import compare_detection_limits
lazy from analysis.bias.permutation import least_shuffled_p, permutation_scan
lazy from analysis.bias.quality import quality_mask
lazy from analysis.bias.region import assess_region
lazy from analysis.bias.replicates import variance_components
lazy from analysis.bias.rule import find_bins, fit_benchmark_rule
lazy from analysis.bias.run_order import assign_run_blocks, compare_order_within_batches, rank_within_batches
lazy from analysis.bias.structure import assess_nuisance_effect, principal_components
lazy from analysis.bias.wilcoxon import scaled_scan, wilcoxon_scan

__all__ = [
    "assess_level_balance",
    "assess_nuisance_effect",
    "assess_order_balance",
    "assess_region",
    "assign_run_blocks",
    "batch_agreement",
    "batch_tests",
    "compare_detection_limits",
    "compare_order_within_batches",
    "compute_missingness_log10_p",
    "find_bins",
    "find_duplicate_rows",
    "fit_benchmark_rule",
    "least_shuffled_p",
    "permutation_scan",
    "principal_components",
    "quality_mask",
    "rank_within_batches",
    "scaled_scan",
    "stepwise_discriminant",
    "variance_components",
    "wilcoxon_scan",
]
