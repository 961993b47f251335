"""The public data sets and R's reference values, which live outside the repository."""

import json
from pathlib import Path
from typing import Any

import pytest

SHARED_DIRECTORY = Path(__file__).resolve().parents[3] / "shared"


def get_shared_path(path: str) -> Path:
    """Return `path` under the shared directory, or skip the test if it is absent."""
    full_path = SHARED_DIRECTORY / path
    if not full_path.exists():
        pytest.skip(f"needs ../shared/{path}, which is not part of the repository")
    return full_path


def load_reference_values() -> dict[str, Any]:
    return json.loads(get_shared_path("reference/values.json").read_text())
