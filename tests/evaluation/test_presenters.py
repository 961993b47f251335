import subprocess
import sys

from studyvault.display import Chart, Table, charts, text
from studyvault.evaluation import describe
from tests.support.scoring import build_entrant, build_manifest, score_study


def list_blocks(results, kind):
    return [block for section in describe(results) for block in section.blocks if isinstance(block, kind)]


def test_the_main_table_gives_figure_count_and_interval():
    results = score_study(build_manifest("C" * 10 + "K" * 4), build_entrant("Yale", calls=[1] * 11 + [0] * 3))
    table = list_blocks(results, Table)[0]
    assert table.columns == ["Model", "Status", "Cases / controls", "Sensitivity", "Specificity"]
    assert table.rows[0][:3] == ["Yale: Yale panel", "Confirmatory", "10 / 4"]
    assert table.rows[0][3].split() == ["100.0%", "(10/10)", "69.2%", "to", "100.0%"]


def test_every_planned_analysis_shows(steps):
    shown = text.render([section for results in steps for section in describe(results)])
    for output in (
        *(
            "Partial AUC",
            "Interpolated",
            "Holm p",
            "Step 2 against Step 1",
            "all 4 AUCs are equal",
            "lower bounds",
        ),
        *("Over 365 and up to 730 days", "family history", "age: below 65", "worst case", "adjusted for age"),
        *("prevalence of 0.4%", "Brier", "by time to diagnosis", "Cross-validated", "from seed 1"),
    ):
        assert output in shown


def test_every_chart_draws_its_models(steps):
    drawn = [charts.render_svg(chart.spec) for chart in list_blocks(steps[0], Chart)]
    assert len(drawn) == 4
    assert all("A: A panel" in drawing for drawing in drawn)


def test_pages_can_describe_results_without_the_statistics():
    script = (
        "import sys, studyvault.evaluation.presenters; sys.exit(bool({'numpy', 'django'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
