"""The runtimes in which packages run, as an administrator defines them, and the versions that each has."""

import os
import shutil
import sys
import tomllib
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError, field_validator

from studyvault.errors import Refusal
from studyvault.packages.sandbox import OUTPUT_PATH, Limits, run_sandboxed
from studyvault.records.base import Record
from studyvault.records.packages import RuntimeVersions

RUNTIMES_VARIABLE = "STUDYVAULT_RUNTIMES"
_INTERPRETER_OPTIONS = {"r": ["--vanilla"], "python": ["-B", "-s"]}
# Each writes the language's version, then a line for each library in search order.
_VERSION_SCRIPTS = {
    "r": "p <- installed.packages(noCache = TRUE)\n"
    f'writeLines(c(paste("R", getRversion()), paste(p[, "Package"], p[, "Version"])), "{OUTPUT_PATH}")\n',
    "python": "import importlib.metadata as m, platform\n"
    "lines = [f'{d.name} {d.version}' for d in m.distributions()]\n"
    f"with open('{OUTPUT_PATH}', 'w') as f: print('Python ' + platform.python_version(), *lines, sep='\\n', file=f)\n",
}
_VERSION_TIMEOUT_SECONDS = 120


class Runtime(Record):
    """`read_only` lists the directories outside /usr that hold the interpreter and its libraries."""

    language: Literal["r", "python"]
    interpreter: Path
    read_only: list[Path] = []
    environment: dict[str, str] = {}

    @field_validator("interpreter", "read_only")
    @classmethod
    def _validate_paths(cls, value: Path | list[Path]) -> Path | list[Path]:
        for path in value if isinstance(value, list) else [value]:
            if not (path.is_absolute() and path.exists()):
                raise ValueError(f"{path} must be an absolute path that exists")
        return value

    def build_command(self, *arguments: str) -> list[str]:
        assignments = (f"{name}={value}" for name, value in self.environment.items())
        return ["env", *assignments, str(self.interpreter), *_INTERPRETER_OPTIONS[self.language], *arguments]


def build_default_runtimes() -> dict[str, Runtime]:
    """Return the Python that runs StudyVault, and the R on the PATH if there is one."""
    prefixes = [Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_prefix).resolve()]
    python = Runtime(language="python", interpreter=Path(sys.executable), read_only=sorted(set(prefixes)))
    if (rscript := shutil.which("Rscript")) is None:
        return {"python": python}
    interpreter = Path(rscript).resolve()
    return {
        "python": python,
        "r": Runtime(language="r", interpreter=interpreter, read_only=[interpreter.parents[1]]),
    }


class Runtimes(Record):
    """The content of a runtimes file."""

    runtimes: dict[str, Runtime] = Field(default_factory=build_default_runtimes)
    limits: Limits = Limits()

    def get_runtime(self, name: str) -> Runtime:
        if name not in self.runtimes:
            raise Refusal(
                f"The package needs the runtime “{name}”, which is not installed or defined here. "
                f"The runtimes are: {', '.join(sorted(self.runtimes)) or 'none'}.",
                code="runtime_unknown",
                runtime=name,
            )
        return self.runtimes[name]

    def read_versions(self, name: str) -> RuntimeVersions:
        """Query the runtime from inside the sandbox, so that the versions are those that a package gets."""
        runtime, script_path = self.get_runtime(name), "/tmp/versions"
        result = run_sandboxed(
            runtime.build_command(script_path),
            {script_path: _VERSION_SCRIPTS[runtime.language].encode()},
            runtime.read_only,
            self.limits.model_copy(update={"timeout_seconds": _VERSION_TIMEOUT_SECONDS}),
        )
        if result.exit_code != 0 or not result.output:
            raise Refusal(
                f"The runtime “{name}” does not start in the sandbox. Check its interpreter and read_only. {result.log}",
                code="runtime_broken",
                runtime=name,
            )
        language, *lines = result.output.decode().splitlines()
        libraries = dict(line.rsplit(" ", 1) for line in reversed(lines))
        return RuntimeVersions(name=name, language=language, libraries=dict(sorted(libraries.items())))


def load_runtimes(path: Path) -> Runtimes:
    try:
        return Runtimes.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        cause = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
    except (OSError, ValueError) as error:
        cause = str(error)
    raise Refusal(f"The runtimes file {path} cannot be used. {cause}.", code="runtimes_invalid", path=path)


def get_local_runtimes() -> Runtimes:
    """Return the runtimes for `predict` and `verify`: those that STUDYVAULT_RUNTIMES names, or else the defaults."""
    path = os.environ.get(RUNTIMES_VARIABLE)
    return load_runtimes(Path(path)) if path else Runtimes()
