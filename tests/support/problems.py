"""Assertions on the locations and offending values of a file's problems."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pytest

from studyvault.errors import BadInput, Problem


def assert_problems(problems: Iterable[Problem], *expected: tuple[int | None, str | None, str]) -> None:
    """Each of `expected` is a problem's row, its column, and a value that its message contains."""
    problems = list(problems)
    assert [(problem.row, problem.column) for problem in problems] == [item[:2] for item in expected], (
        problems
    )
    for problem, (_, _, value) in zip(problems, expected, strict=True):
        assert value in problem.message, problem


@contextmanager
def raises_problems(*expected: tuple[int | None, str | None, str]) -> Iterator[None]:
    """Expects a BadInput whose problems pass `assert_problems`."""
    with pytest.raises(BadInput) as caught:
        yield
    assert_problems(caught.value.problems, *expected)
