import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from studyvault.client import package_model, predict_script
from tests.support.refusals import raises_refusal

OUTCOME = np.array(["case", "control"] * 20)
RNG = np.random.default_rng(1)
TRAINING = pd.DataFrame({"HE4": np.exp(RNG.normal(2 * (OUTCOME == "case"))), "β-hCG": RNG.uniform(1, 9, 40)})


def test_a_pipeline_scores_the_case_class_and_fails_only_the_rows_that_it_rejects(tmp_path, monkeypatch):
    pipeline = make_pipeline(FunctionTransformer(lambda x: np.log(x)), StandardScaler(), LogisticRegression())
    pipeline.fit(TRAINING, OUTCOME)
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(package_model(pipeline, TRAINING.assign(outcome=OUTCOME), "model.zip")) as archive:
        archive.extractall()
    (tmp_path / "in.csv").write_text("id,HE4,β-hCG\n007,30,2\nNA,,2\n3,0.1,2\n")
    with pytest.warns(UserWarning, match="no score"):
        predict_script.score_file("in.csv", "out.csv")

    output = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    high, low = pipeline.predict_proba(pd.DataFrame({"HE4": [30, 0.1], "β-hCG": 2}))[:, 0]
    assert output["id"].tolist() == ["007", "NA", "3"] and output["score"][1] == ""
    assert output["score"][[0, 2]].astype(float).tolist() == pytest.approx([high, low]) and high > 0.9
    with raises_refusal("file_unwritable"):
        package_model(pipeline, TRAINING, "model.zip")


@pytest.mark.parametrize(
    ("estimator", "target", "case_index"),
    [(LinearSVC(), OUTCOME, 0), (LinearRegression(), OUTCOME == "case", None)],
)
def test_cases_score_higher_without_probabilities(estimator, target, case_index):
    scores = predict_script.compute_scores(estimator.fit(TRAINING.to_numpy(), target), case_index, TRAINING)
    assert scores[OUTCOME == "case"].mean() > scores[OUTCOME == "control"].mean()


@pytest.mark.parametrize(
    ("features", "target", "data", "expected_code"),
    [
        (TRAINING, [1, 2] * 20, TRAINING, "case_required"),
        (TRAINING, [0, 1, 2, 3] * 10, TRAINING, "model_unsupported"),
        (TRAINING.to_numpy(), OUTCOME, TRAINING, "markers_required"),
        (TRAINING, OUTCOME, TRAINING[["HE4"]], "markers_missing"),
        (TRAINING, OUTCOME, TRAINING.assign(HE4="<0.5"), "marker_type"),
    ],
)
def test_an_ambiguous_model_is_refused(tmp_path, features, target, data, expected_code):
    with raises_refusal(expected_code):
        package_model(LogisticRegression().fit(features, target), data, tmp_path / "model.zip")


@pytest.mark.long
def test_a_random_pipeline_is_refused(tmp_path):
    add_noise = FunctionTransformer(lambda x: x + np.random.default_rng().normal(size=x.shape))
    pipeline = make_pipeline(add_noise, LogisticRegression()).fit(TRAINING, OUTCOME)
    with raises_refusal("package_differs"):
        package_model(pipeline, TRAINING, tmp_path / "model.zip")
    assert not list(tmp_path.iterdir())
