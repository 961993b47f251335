"""How the operations commands report failures."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
lazy from django.db import OperationalError

from studyvault.errors import Refusal


@contextmanager
def refuse_on_outage(prefix: str) -> Iterator[None]:
    """Convert a storage or database error into a refusal whose message starts with `prefix`."""

    try:
        yield
    except (OSError, OperationalError) as error:
        raise Refusal(f"{prefix}: {str(error).splitlines()[0]}", code="service_unavailable") from None


def exit_on_problems(problems: list[str]) -> None:
    """Print `problems` and exit with status 1, if there are any."""
    for problem in problems:
        click.echo(problem, err=True)
    if problems:
        click.echo(f"Faults found: {len(problems):,}.", err=True)
        raise SystemExit(1)
