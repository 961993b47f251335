"""Scores a CSV file with the estimator in model.pickle: python predict.py INPUT.csv OUTPUT.csv

This file is copied into each scikit-learn model package, so it must not import studyvault.
"""

import pickle  # noqa: TID251 (a package is code, and a site runs it only in the sandbox)
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import InconsistentVersionWarning


def compute_scores(estimator: Any, case_index: int | None, markers: pd.DataFrame) -> np.ndarray:
    """Return a score for each row, or NaN for one that `estimator` rejects, as most do a missing value."""
    features = markers if hasattr(estimator, "feature_names_in_") else markers.to_numpy()
    try:
        if case_index is None:
            return np.asarray(estimator.predict(features), dtype=float).reshape(len(markers))
        if hasattr(estimator, "predict_proba"):
            return estimator.predict_proba(features)[:, case_index]
        return estimator.decision_function(features) * (1 if case_index else -1)
    except ValueError as error:
        if len(markers) == 1:
            warnings.warn(f"A row has no score: {error}", stacklevel=1)
            return np.array([np.nan])
    middle = len(markers) // 2
    halves = markers.iloc[:middle], markers.iloc[middle:]
    return np.concatenate([compute_scores(estimator, case_index, half) for half in halves])


def score_file(input_path: str, output_path: str) -> None:
    # Another version of scikit-learn can load the estimator and give other scores.
    warnings.simplefilter("error", InconsistentVersionWarning)
    model = pickle.loads(Path("model.pickle").read_bytes())  # noqa: S301
    table = pd.read_csv(input_path, dtype=str, keep_default_na=False, na_values=[""])
    scores = compute_scores(model["estimator"], model["case_index"], table[model["markers"]].astype(float))
    pd.DataFrame({"id": table["id"], "score": scores.astype(float)}).to_csv(output_path, index=False)


if __name__ == "__main__":
    score_file(*sys.argv[1:])
