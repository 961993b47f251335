"""The figures of Sorace and Zhan (2003), from the raw archive."""

from dataclasses import replace

import pytest

from analysis import wilcoxon_scan
from studyvault.loading.sheets import SheetColumns
from studyvault.scans.loading import load_scan_inputs
from studyvault.scans.scanning import run_scan
from studyvault.scans.settings import Range, Region, RuleRecipe, ScanSettings
from studyvault.tables import ReadOptions
from tests.support.shared import get_shared_path
from tests.support.sorace import RULE_1, RULE_2, RULE_3, TABLE_1


@pytest.fixture(scope="module")
def sorace_scan():
    directory = get_shared_path("data/ovarian-8-7-02")
    columns = SheetColumns(id="sample_id", outcome="group", case=["cancer"], split="sorace_split")
    samples, spectra, _ = load_scan_inputs(
        directory / "OvarianDataset8-7-02.tar.xz", directory / "samples.csv", columns, ReadOptions()
    )
    high_mass_rule = RuleRecipe(within=Region(mz=Range(low=2000)), p_at_most=1e-6)
    extra_features = [spectra.features[number - 1] for number in (2171, 2193, 2237, 2311)]
    settings = ScanSettings(
        rules=[RuleRecipe(), high_mass_rule, high_mass_rule.model_copy(update={"also": extra_features})],
        permutations=99,
        assay_type="protein_spectra",
    )
    return samples, spectra, run_scan(replace(samples, orders={}), spectra, settings)


def test_the_scan_of_all_253_spectra_matches_the_paper(sorace_scan):
    samples, spectra, report = sorace_scan
    assert (report.cases, report.controls, report.scan.features, report.scan.significant) == (
        162,
        91,
        15_154,
        3_591,
    )
    assert round(report.scan.expected, 3) == 0.015
    outcome = dict(zip(samples.ids, samples.outcomes, strict=True))
    p = dict(
        zip(
            spectra.features,
            wilcoxon_scan([outcome[key] for key in spectra.keys], spectra.values).p,
            strict=True,
        )
    )
    expected = pytest.approx([7.24111e-38, 1.21243e-27, 3.895e-37], rel=1e-5, abs=0)
    assert [p["245.53704"], p["2.7921478"], p["435.07512"]] == expected


def test_the_bias_is_serious_in_declared_protein_spectra(sorace_scan):
    assert [(finding.kind, finding.serious) for finding in sorace_scan[2].findings] == [
        ("implausible_region", True)
    ]


def test_the_three_rules_match_the_paper(sorace_scan):
    _, spectra, report = sorace_scan
    number = {name: index for index, name in enumerate(spectra.features, 1)}
    first, second, third, _ = report.training.rules
    assert (report.training.significant, second.rule.passed, len(second.rule.bins)) == (685, 462, 29)
    assert [tuple(map(number.get, feature_bin)) for feature_bin in first.rule.bins] == TABLE_1
    for result, features, calls in (
        (first, RULE_1, (162, 91)),
        (second, RULE_2, (161, 88)),
        (third, RULE_3, (162, 91)),
    ):
        assert [number[name] for name in result.rule.features] == features
        parts = result.training, result.rest
        assert (
            sum(part.cases_called for part in parts),
            sum(part.controls_cleared for part in parts),
        ) == calls
    # Table 3 gives each class's coefficients, of which the rule is the difference.
    assert first.rule.weights[1:3] == pytest.approx([5.66302 - 6.44028, 5.48787 - 6.36701], abs=2e-5)
    assert third.rule.intercept == pytest.approx(254.33039 - 218.19592, abs=1e-4)


def test_the_downsampled_profile_keeps_the_smallest_p(sorace_scan):
    profile = sorace_scan[2].pictures.profile
    assert len(profile.x) <= 4_000
    assert min(profile.log10_p) == pytest.approx(sorace_scan[2].scan.top[0].log10_p, abs=0.01)
