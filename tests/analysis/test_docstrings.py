"""Every public name, and every class that one returns, has a complete numpydoc docstring."""

import doctest
import inspect
import re
import typing
from dataclasses import fields, is_dataclass

import pytest

import analysis
from analysis import bias
from analysis.design.simulation import simulate_cohort

# The OpenAPI document publishes these classes' docstrings, so `#:` comments describe their fields.
API_SCHEMAS = {"Balance", "FlowStep", "GroupCount", "HeldOutC", "VarianceComponents"}
REQUIRED_EXAMPLES = [
    "auc",
    "bootstrap_accuracy",
    "concordance",
    "cox_screen",
    "delong",
    "permutation_scan",
    "selectivity_ratio",
    "sensitivity_at_specificity",
    "stepwise_discriminant",
    "study_size",
    "wilcoxon_scan",
]


def collect_public_objects():
    """Return the exported functions and classes, their methods, and the classes in their annotations."""
    pending = [getattr(package, name) for package in (analysis, bias) for name in package.__all__]
    pending.append(simulate_cohort)
    objects = {}
    while pending:
        item = pending.pop()
        pending += typing.get_args(item)
        if not (inspect.isclass(item) or inspect.isfunction(item)) or not item.__module__.startswith(
            "analysis."
        ):
            continue
        if (name := f"{item.__module__}.{item.__qualname__}") in objects:
            continue
        objects[name] = item
        if inspect.isfunction(item):
            pending.append(item.__annotations__["return"])
        else:
            pending += item.__bases__
            pending += [field.type for field in fields(item)] if is_dataclass(item) else []
            pending += [value for key, value in vars(item).items() if not key.startswith("_")]
    return dict(sorted(objects.items()))


PUBLIC_OBJECTS = collect_public_objects()
FUNCTIONS = [name for name, item in PUBLIC_OBJECTS.items() if inspect.isfunction(item)]
CLASSES = [name for name, item in PUBLIC_OBJECTS.items() if inspect.isclass(item)]
EXAMPLES = [name for name, item in PUBLIC_OBJECTS.items() if ">>>" in (item.__doc__ or "")]


def get_section(item, title):
    match = re.search(rf"^{title}\n-+\n(.*?)(?:\n\n|\Z)", item.__doc__ or "", re.MULTILINE | re.DOTALL)
    return match[1] if match else ""


def list_documented_names(item, title):
    """Return the names in a section that have both a type and a description."""
    entries = re.findall(r"^(\w[\w, ]*) : .+\n    \S", get_section(item, title), re.MULTILINE)
    return [name for entry in entries for name in entry.split(", ")]


def list_parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_documents_its_parameters_and_result(name):
    function = PUBLIC_OBJECTS[name]
    assert list_documented_names(function, "Parameters") == list_parameters(function)
    assert get_section(function, "Returns")


@pytest.mark.parametrize("name", CLASSES)
def test_class_documents_its_parameters_or_attributes(name):
    cls = PUBLIC_OBJECTS[name]
    assert cls.__doc__
    if cls.__name__ in API_SCHEMAS:
        assert re.findall(r"#: .+\n +(\w+):", inspect.getsource(cls)) == list(cls.__annotations__)
    elif is_dataclass(cls):
        documented = list_documented_names(cls, "Attributes") or list_documented_names(cls, "Parameters")
        assert documented == list(cls.__annotations__)
    elif "__init__" in vars(cls):
        assert list_documented_names(cls, "Parameters") == list_parameters(cls.__init__)


@pytest.mark.parametrize("name", REQUIRED_EXAMPLES)
def test_main_function_has_an_example_and_a_reference(name):
    function = getattr(analysis, name)
    assert ">>>" in get_section(function, "Examples")
    assert get_section(function, "References")


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_gives_its_output(name):
    example = doctest.DocTestParser().get_doctest(PUBLIC_OBJECTS[name].__doc__, {}, name, None, None)
    result = doctest.DocTestRunner(verbose=False).run(example)
    assert result.attempted and not result.failed
