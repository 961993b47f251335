"""The power shown at signing, beside the share of simulated studies that scoring passes."""

from tests.support.plan_power import Design, create_gain_design, create_sensitivity_design, measure_power

STUDY_COUNT = 400


def check_plan_power(study_count: int = STUDY_COUNT) -> None:
    criterion = {"minimum_auc": 0.7, "hoped_auc": 0.85, "sd_ratio": 2}
    for design in (
        create_sensitivity_design(0.3, 0.7, 1),
        create_sensitivity_design(0.7, 0.9, 2),
        create_gain_design((0.8, 0.9), 2),
        create_gain_design((0.7, 0.9), 1, set_size=1),
        create_gain_design((0.8, 0.9), 2, set_size=4),
        Design("AUC above 0.7 if 0.85, SD ratio 2", 154, 600, criterion),
        Design("The same, adjusted, in pairs", 200, 200, criterion | {"primary_auc": "adjusted"}),
    ):
        stated, simulated = measure_power(design, study_count)
        print(
            f"{design.name:<40} {design.cases:>5} + {design.controls:<5} stated {stated:.3f}, simulated {simulated:.3f}"
        )
        if stated is None or abs(simulated - stated) > 0.01 + 1.5 / study_count**0.5:
            raise AssertionError(f"the stated power is {stated}, and the simulated power {simulated}")
