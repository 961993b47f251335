"""Assertions on a refusal's code and values, which stay the same when its message is reworded."""

from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from studyvault.errors import Refusal


@contextmanager
def raises_refusal(code: str, /, **expected_values: object) -> Iterator[pytest.ExceptionInfo[Refusal]]:
    with pytest.raises(Refusal) as caught:
        yield caught
    refusal = caught.value
    assert refusal.code == code, f"expected code {code!r}, got {refusal.code!r}: {refusal}"
    assert {name: refusal.values[name] for name in expected_values} == expected_values
