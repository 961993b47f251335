"""The decorator for compiled kernels. Import this module lazily, since it loads numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compile_kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return `njit(nogil=True, **options)`, which caches its machine code if any cache directory is writable."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:
            # The installation and the home directory are both read-only, so each process compiles for itself.
            return njit(nogil=True, **options)(function)

    return decorate
