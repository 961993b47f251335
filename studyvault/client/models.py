"""Turns a fitted scikit-learn estimator or pipeline into a model package."""

import json
import platform
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from studyvault.client import predict_script
from studyvault.errors import Refusal


def package_model(
    estimator: Any, data: pd.DataFrame, path: str | Path, *, markers: Sequence[str] = (), case: object = None
) -> Path:
    """Write `estimator` to the new ZIP file `path`, if a new Python process reproduces its scores on `data`.

    `data` is the training data, and is not stored. `markers` names the columns, in order, for an estimator that was
    fitted on an array. `case` is the class to score, which is required unless the classes are 0 and 1 or include "case".
    """
    path = Path(path)
    if path.exists() or not path.parent.is_dir():
        raise Refusal(
            f"path must be a new file in an existing directory, got {path}.", code="file_unwritable"
        )
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError) as error:
        raise Refusal(f"estimator must be a fitted estimator: {error}", code="model_unsupported") from None
    table = _select_markers(estimator, data, markers)
    case_index = _get_case_index(estimator, case)
    expected = predict_script.compute_scores(estimator, case_index, table)
    if not np.isfinite(expected).any():
        raise Refusal("estimator gives no score for any row of data.", code="scores_invalid")

    spec = {
        "runtime": "python",
        "script": "predict.py",
        "markers": list(table),
        "built_with": [f"Python {platform.python_version()}", f"scikit-learn {sklearn.__version__}"],
    }
    # These JSON values are also TOML.
    toml = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in spec.items())
    files = {
        "model.toml": toml.encode(),
        "predict.py": Path(predict_script.__file__).read_bytes(),
        # Unlike pickle, it includes the functions and classes that a script or notebook defines.
        "model.pickle": cloudpickle.dumps(
            {"estimator": estimator, "case_index": case_index, "markers": list(table)}
        ),
    }
    _check_reproduction(_run_in_new_process(files, table), expected)
    with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def _select_markers(estimator: Any, data: pd.DataFrame, markers: Sequence[str]) -> pd.DataFrame:
    fitted_names = list(getattr(estimator, "feature_names_in_", []))
    names = list(markers) or fitted_names
    if not names:
        raise Refusal("markers must name the columns that estimator was fitted on.", code="markers_required")
    if fitted_names and names != fitted_names:
        raise Refusal(
            f"markers must be {fitted_names}, as in fitting, got {names}.", code="conflicting_options"
        )
    if "id" in names:
        raise Refusal("“id” names a package's ID column, and cannot be a marker.", code="marker_reserved")
    table = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data, columns=names)
    if absent := [name for name in names if name not in table]:
        raise Refusal(f"data lacks the model's markers {absent}.", code="markers_missing")
    if text := [name for name in names if not pd.api.types.is_numeric_dtype(table[name])]:
        raise Refusal(
            f"A package gets numbers only, but {text} are not numeric. Convert them, and fit again.",
            code="marker_type",
        )
    if table.empty:
        raise Refusal("data has no rows.", code="scores_invalid")
    return table[names]


def _get_case_index(estimator: Any, case: object) -> int | None:
    """Return the index of the case class, or None for a regressor. scikit-learn sorts "case" before "control"."""
    if not hasattr(estimator, "classes_"):
        if case is not None:
            raise Refusal("case does not apply to an estimator without classes.", code="conflicting_options")
        return None
    classes = np.asarray(estimator.classes_).tolist()
    if len(classes) != 2 or not (
        hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    ):
        raise Refusal(
            f"estimator must have two classes, and predict_proba or decision_function. Its classes are {classes}.",
            code="model_unsupported",
        )
    if case is None:
        case = 1 if classes == [0, 1] else "case"
    if case not in classes:
        raise Refusal(f"case must be the class that means case, one of {classes}.", code="case_required")
    return classes.index(case)


def _run_in_new_process(files: dict[str, bytes], table: pd.DataFrame) -> np.ndarray:
    with tempfile.TemporaryDirectory() as directory:
        for name, content in files.items():
            Path(directory, name).write_bytes(content)
        table.astype(float).reset_index(drop=True).to_csv(Path(directory, "input.csv"), index_label="id")
        # -E ignores PYTHONPATH, whose modules a site would not have.
        command = [sys.executable, "-E", "predict.py", "input.csv", "output.csv"]
        process = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
        if process.returncode:
            raise Refusal(
                "The package fails in a new Python process. To include a module of your own, call "
                f"cloudpickle.register_pickle_by_value(module). Its output was:\n{process.stderr[-2000:]}",
                code="package_failed",
            )
        return pd.read_csv(Path(directory, "output.csv"))["score"].to_numpy()


def _check_reproduction(scores: np.ndarray, expected: np.ndarray) -> None:
    # An estimator that was given float32 data gets float64 from the package.
    differing_rows = np.flatnonzero(~np.isclose(scores, expected, rtol=1e-5, atol=1e-6, equal_nan=True))
    if len(differing_rows):
        row = differing_rows[0]
        raise Refusal(
            f"In a new Python process, the package's score differs for {len(differing_rows)} rows of data. "
            f"Row {row} has {scores[row]}, expected {expected[row]}. The estimator may use random numbers.",
            code="package_differs",
        )
