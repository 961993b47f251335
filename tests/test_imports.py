"""Shared test code lives in helper modules, so that any test module or benchmark can change or move alone."""

import ast
from pathlib import Path

import pytest

TESTS_DIRECTORY = Path(__file__).parent


def list_forbidden_imports(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = "tests" if node.level else ""
            names += [".".join(filter(None, [package, node.module, alias.name])) for alias in node.names]
    return [name for name in names if is_forbidden(*name.split("."))]


def is_forbidden(package, *parts):
    is_test_module = any(part.startswith("test_") or part == "conftest" for part in parts)
    return package == "benchmarks" or (package == "tests" and is_test_module)


def test_no_test_imports_a_test_module_or_a_benchmark():
    violations = [
        f"{path.relative_to(TESTS_DIRECTORY)}: {name}"
        for path in sorted(TESTS_DIRECTORY.rglob("*.py"))
        for name in list_forbidden_imports(path.read_text())
    ]
    assert violations == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from tests.verify.test_rules import get_request", True),
        ("from tests.verify import test_rules", True),
        ("from .test_rules import get_request", True),
        ("from tests.verify.conftest import bundles", True),
        ("def load():\n    import benchmarks.design", True),
        ("from tests.support.world import World", False),
        ("from studyvault.apps.scans.selectors import benchmarks", False),
    ],
)
def test_forbidden_imports_are_detected(source, expected):
    assert bool(list_forbidden_imports(source)) == expected
