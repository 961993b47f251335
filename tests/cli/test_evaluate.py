import csv
import json
import shlex

import pytest
from click.testing import CliRunner

from studyvault.cli import main
from tests.support.shared import get_shared_path, load_reference_values

SCORES_A, SCORES_B = [1, 2, 3, 4, 7, 5, 6, 8, 9, 10], [2, 6, 3, 8, 5, 1, 7, 9, 4, 10]
TABLE = "id,status,a,<b>\n" + "".join(
    f"s{i},{'well' if i < 5 else 'ill'},{SCORES_A[i]},{SCORES_B[i]}\n" for i in range(10)
)


def run_evaluate(path, options):
    return CliRunner().invoke(main, ["evaluate", str(path), *shlex.split(options)], catch_exceptions=False)


@pytest.fixture
def evaluate_text(tmp_path):
    def run(options, content=TABLE):
        (tmp_path / "p.csv").write_text(content)
        return run_evaluate(tmp_path / "p.csv", f"--outcome status --case ill {options}")

    return run


@pytest.mark.parametrize(
    ("path", "outcome", "a", "b"),
    [
        ("soochow-ovarian/soochow.csv", "TYPE --case 0 --id SUBJECT_ID", "HE4", "CA125"),
        ("soochow-ovarian/soochow.xlsx", "TYPE --case 0", "HE4", "CA125"),
        ("wieand-pancreas/wiedat2b.csv", "d --case 1", "y1", "y2"),
    ],
)
def test_real_data_gives_the_figures_of_proc(path, outcome, a, b):
    document = json.loads(
        run_evaluate(
            get_shared_path(f"data/{path}"), f"--outcome {outcome} --score {a} --score {b} --json"
        ).stdout
    )
    reference_values = load_reference_values()[path.split("-")[0]]
    for name in (a, b):
        expected = {key: reference_values[name][key] for key in ("cases", "controls", "auc", "auc_se")}
        expected["sensitivity_at_specificity"] = reference_values[name]["specificity_98"]["sensitivity"]
        assert {key: document["markers"][name][key] for key in expected} == pytest.approx(expected, abs=1e-9)
    (pair,) = document["comparisons"]
    assert (pair["a"], pair["b"]) == (a, b)
    assert [pair[key] for key in "nzp"] == pytest.approx(
        [reference_values[f"{a}_v_{b}"][key] for key in "nzp"], abs=1e-9
    )


def test_three_curves_at_once():
    path = get_shared_path("data/delong1988/delong1988.csv")
    document = json.loads(
        run_evaluate(path, "--outcome popind --case 1 --score alb --score totscore --score tp --json").stdout
    )
    assert document["results"]["omnibus"]["large_sample_p"] == pytest.approx(
        load_reference_values()["delong1988"]["all_equal"]["p"], abs=1e-9
    )


def test_repeated_draws_from_one_man_widen_the_interval():
    path, options = get_shared_path("data/caret-psa/psa2b.csv"), "--outcome d --case 1 --score tpsa --json"
    rows, by_subject = (
        json.loads(run_evaluate(path, options + extra_options).stdout)["markers"]["tpsa"]
        for extra_options in ("", " --subject id")
    )
    assert by_subject["auc"] == rows["auc"] and by_subject["auc_se"] > 1.5 * rows["auc_se"]


def test_the_plans_methods_are_options(evaluate_text):
    options = (
        "--score a --comparator '<b>' --alternative greater --specificity 0.8 --cutoff 'a>5' --prevalence 0.1"
    )
    document = json.loads(evaluate_text(f"{options} --measure partial_auc --call 'a >= 9' --json").stdout)
    scored, called = (model["binary"]["windows"][0] for model in document["results"]["models"][:2])
    assert document["comparisons"][0]["p"] == pytest.approx(0.0828419, abs=1e-7)
    assert document["markers"]["a"]["sensitivity_at_specificity"] == 1
    assert (scored["sensitivity"]["k"], called["sensitivity"]["k"]) == (4, 2)
    assert scored["partial_auc"]["value"] == pytest.approx(0.06)


def test_direction_is_never_inferred_and_what_cannot_be_computed_is_null(evaluate_text):
    document = json.loads(
        evaluate_text("--score x --lower x --json", "status,x\nwell,1\nwell,2\nwell,3\nill,2.5\n").stdout
    )
    assert document["markers"]["x"]["auc"] == pytest.approx(1 / 3)
    assert document["markers"]["x"]["auc_se"] is document["markers"]["x"]["auc_ci"] is None


def test_a_marker_keeps_the_spelling_of_its_option(evaluate_text):
    document = json.loads(evaluate_text("--score A --comparator '<B>' --json").stdout)
    assert list(document["markers"]) == ["A", "<B>"]


def test_text_and_html_output_show_the_auc(evaluate_text, tmp_path):
    output = evaluate_text(f"--score a --score '<b>' --report {tmp_path / 'r.html'}").stdout
    page = (tmp_path / "r.html").read_text()
    assert "0.920" in output and "0.166" in output
    assert "0.920" in page and "image/svg+xml" in page and "<b>" not in page


@pytest.mark.parametrize(
    ("options", "content", "expected_text"),
    [
        ("--score a", TABLE.replace("ill,9", "ill,inf"), "row 10"),
        ("--score a", TABLE.replace("s2,well", "s2,wel"), "“wel”"),
        ("--score a --id id", TABLE.replace("s2,", "s1,"), "rows 3 and 4"),
        ("--score a --subject id", TABLE.replace("s2,", ","), "the subject is blank"),
        ("--score c", TABLE, "no column “c”"),
        ("", TABLE, "--score"),
        ("--score a --specificity 98", TABLE, "Target specificity"),
        ("--score a --specificity 0", TABLE, "Target specificity"),
        ("--score a --cutoff 'a<3'", TABLE, "Add --lower"),
        ("--score a --cutoff a", TABLE, "'CA125>=35'"),
        ("--score a --lower '<b>'", TABLE, "not as a --score"),
        ("--score a --window 365", TABLE, "no days"),
        ("--score a --alternative greater", TABLE, "--comparator"),
        ("--score a --report p.csv", TABLE, ".html"),
    ],
)
def test_a_refusal_names_its_cause(evaluate_text, options, content, expected_text):
    result = evaluate_text(options, content)
    assert (result.exit_code, result.stdout) == (2, "")
    assert expected_text in result.stderr


def test_gbsg_gives_the_figures_of_r():
    options = "--time rfstime --event status --score nodes --score grade --bound grade>=2 --bound grade>=3"
    document = json.loads(
        run_evaluate(
            get_shared_path("data/rotterdam-gbsg/gbsg.csv"), f"{options} --horizon 1825 --json"
        ).stdout
    )
    reference_values, nodes, results = (
        load_reference_values()["gbsg"],
        document["markers"]["nodes"],
        document["results"],
    )
    assert [nodes[key] for key in ("c", "c_se", "uno_c")] == pytest.approx(
        [reference_values["nodes"][key] for key in ("c", "se", "uno_c_to_day_1825")]
    )
    test = results["models"][1]["survival"]["primary"]["log_rank"]
    assert test["chi_square"] == pytest.approx(reference_values["logrank_by_grade_chi2"])
    at_horizon = results["follow_up"]["everyone"]["at_horizon"]
    assert [1825, at_horizon["value"], at_horizon["low"], at_horizon["high"]] == pytest.approx(
        list(reference_values["kaplan_meier"][1].values())
    )
    assert [(pair["a"], pair["b"], pair["n"]) for pair in document["comparisons"]] == [
        ("nodes", "grade", 686)
    ]


def test_the_lung_score_gives_the_figures_of_r(tmp_path):
    reference_values = load_reference_values()["lung"]
    screen = {row["gene"]: row["beta"] / row["se"] for row in reference_values["training_screen"]}
    lines = ["t,d,train,risk"] + [
        f"{row['t.vec']},{row['d.vec']},{row['train']},"
        + str(
            sum(screen[gene] * float(row[gene]) for gene in reference_values["chosen_at_wald_p_below_0.05"])
        )
        for row in csv.DictReader(get_shared_path("data/lung-chen2007/lung.csv").read_text().splitlines())
    ]
    (tmp_path / "lung.csv").write_text("\n".join(lines))
    document = json.loads(
        run_evaluate(tmp_path / "lung.csv", "--time t --event d --score risk --subgroup train --json").stdout
    )
    subgroups = document["results"]["models"][0]["survival"]["subgroups"]
    assert [
        {"c": subgroup["harrell_c"]["value"], "se": subgroup["harrell_c"]["se"]} for subgroup in subgroups
    ] == [pytest.approx(reference_values["z_weighted_score"][name]) for name in ("test", "training")]


@pytest.mark.parametrize(
    ("options", "expected_status", "expected_text"),
    [
        ("--time t --event e", 0, "0.688"),
        ("--time t --event coded --case 2", 0, "0.688"),
        ("--time t --event coded", 2, "“2”"),
        ("--time t", 2, "--event"),
        ("", 2, "--outcome"),
        ("--time t --event e --cutoff r>=3", 2, "--cutoff"),
        ("--time t --event e --minimum-auc 0.7", 2, "does not apply to a survival outcome"),
        ("--time t --event e --bound r<3", 2, "written with >="),
        ("--time t --event e --primary-c uno_c", 2, "needs a horizon"),
        ("--outcome e --case 1 --horizon 3", 2, "does not apply to a binary outcome"),
    ],
)
def test_survival_options(tmp_path, options, expected_status, expected_text):
    (tmp_path / "s.csv").write_text("t,e,coded,r\n2,1,2,9\n4,1,2,5\n4,1,2,2\n4,0,1,5\n7,0,1,3\n")
    result = run_evaluate(tmp_path / "s.csv", f"--score r {options}")
    assert result.exit_code == expected_status and expected_text in result.output


def test_json_gives_the_verdicts_on_matched_data(evaluate_text):
    # `a` is right in every pair and `b` in half of them, and both follow the set.
    rows = "".join(
        f"{status},{pair},{100 * pair + value},{100 * pair + (1 - value if pair % 2 else value)}\n"
        for pair in range(40)
        for status, value in (("ill", 1), ("well", 0))
    )
    options = "--score a --comparator b --matched-set set --minimum-auc 0.8 --json"
    adjusted, pooled = (
        json.loads(evaluate_text(options + extra_options, "status,set,a,b\n" + rows).stdout)
        for extra_options in ("", " --primary-auc pooled")
    )
    assert [adjusted["markers"][name]["adjusted_auc"] for name in "ab"] == [1, 0.5]
    assert [document["markers"]["a"]["success"] for document in (adjusted, pooled)] == [True, False]
    (comparison,) = adjusted["comparisons"]
    assert (comparison["finding"], comparison["finding_measure"]) == ("better", "adjusted_auc")
    assert adjusted["markers"]["b"]["success"] is None
