from pathlib import Path

import numba
import pytest

import analysis
from analysis.compilation import compile_kernel


def add_one(value):
    return value + 1


def test_a_kernel_runs_with_no_writable_cache_directory(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "file" / "cache"))
    with pytest.raises(RuntimeError, match="no locator available"):
        numba.njit(cache=True)(add_one)
    assert compile_kernel()(add_one)(1) == 2


def test_every_cached_kernel_uses_compile_kernel():
    paths = Path(analysis.__file__).parent.rglob("*.py")
    assert [path.name for path in paths if "cache=True" in path.read_text()] == ["compilation.py"]
