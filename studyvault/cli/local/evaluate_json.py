"""The JSON document of `studyvault evaluate`."""

from typing import Any

from studyvault.evaluation.results import Estimate, Results, Subtype


def _dump_subtypes(subtypes: list[Subtype]) -> dict[str, dict[str, Any]]:
    """By column and level. The names of two crossed columns, and of their levels, are joined by " x "."""
    document: dict[str, dict[str, Any]] = {}
    for subtype in subtypes:
        document.setdefault(" x ".join(subtype.levels), {})[" x ".join(subtype.levels.values())] = {
            "cases": subtype.accuracy.cases,
            "auc": subtype.accuracy.auc.value,
            "sensitivity_at_specificity": subtype.accuracy.sensitivity_at_specificity.value,
        }
    return document


def build_json_document(results: Results) -> dict[str, Any]:
    def get_interval(estimate: Estimate) -> list[float | None] | None:
        return None if estimate.low is None else [estimate.low, estimate.high]

    primary = {model.name: model.binary.primary for model in results.models if model.binary}
    markers: dict[str, dict[str, Any]] = {
        name: {
            "cases": accuracy.cases,
            "controls": accuracy.controls,
            "auc": accuracy.auc.value,
            "auc_se": accuracy.auc.se,
            "auc_ci": get_interval(accuracy.auc),
            "sensitivity_at_specificity": accuracy.sensitivity_at_specificity.value,
            "sensitivity_at_specificity_ci": get_interval(accuracy.sensitivity_at_specificity),
        }
        for name, accuracy in primary.items()
    }
    for name, survival in (
        (model.name, model.survival.primary) for model in results.models if model.survival
    ):
        markers[name] = {
            "events": survival.events,
            "censored": survival.censored,
            "c_se": survival.harrell_c.se,
        }
        for key, estimate in {
            "c": survival.harrell_c,
            "uno_c": survival.uno_c,
            "hazard_ratio": survival.hazard_ratio,
            "hazard_ratio_per_sd": survival.hazard_ratio_per_sd,
        }.items():
            markers[name] |= {key: estimate.value, f"{key}_ci": get_interval(estimate)}
    for model in results.models:
        markers[model.name]["success"] = model.figures.success
        if model.binary:
            markers[model.name]["subtypes"] = _dump_subtypes(model.binary.subtypes)
        if model.binary and model.binary.serial:
            markers[model.name]["serial"] = model.binary.serial.model_dump(mode="json")
        if model.survival and (auc := model.survival.primary.horizon_auc):
            markers[model.name] |= {
                "horizon_auc": auc.value,
                "horizon_auc_se": auc.se,
                "horizon_auc_ci": get_interval(auc),
            }
        if model.survival and (risk := model.survival.absolute_risk):
            markers[model.name]["expected_risk"] = risk.expected
            for key, estimate in {
                "brier": risk.brier,
                "observed_risk": risk.observed,
                "calibration_slope": risk.slope,
            }.items():
                markers[model.name] |= {key: estimate.value, f"{key}_ci": get_interval(estimate)}
        if model.binary and (adjusted := model.binary.adjusted):
            markers[model.name] |= {
                "adjusted_auc": adjusted.auc.value,
                "adjusted_auc_ci": get_interval(adjusted.auc),
            }
    comparisons = [
        {"a": results.model(pair.a).name, "b": results.model(pair.b).name, "n": test.cases + test.controls}
        | {"z": test.z, "p": test.p, "reason": test.difference.reason, "measure": test.measure}
        | {
            "finding": results.get_finding(pair) if pair.hypothesis else None,
            "finding_measure": pair.contrasts[0].measure,
            "adjusted_p": pair.adjusted_p,
        }
        for pair in results.comparisons
        for test in pair.contrasts
        if test.measure in ("auc", results.plan.primary_c)
        or (pair.hypothesis and test.measure == "matched_sensitivity")
    ]
    return {"markers": markers, "comparisons": comparisons, "results": results.model_dump(mode="json")}
