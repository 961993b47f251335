"""Reads environment variables."""

import builtins
import math
import os
from typing import Any

import environ

from studyvault.errors import Refusal


class Environment(environ.Env):
    def str(self, name: builtins.str, default: Any = environ.Env.NOTSET) -> builtins.str:
        """Return the value verbatim. `environ.Env` would read a secret such as `$abc` as the variable `abc`."""
        return os.environ[name] if name in os.environ else super().str(name, default)

    def get_number(self, name: builtins.str, default: float, *, minimum: float) -> float:
        try:
            value = float(self.str(name, "") or default)
        except ValueError:
            value = math.nan
        if not minimum <= value < math.inf:
            raise Refusal(
                f"{name} must be a number, and at least {minimum:g}.",
                code=f"{name.removeprefix('STUDYVAULT_').lower()}_invalid",
            )
        return value
