"""Shows and saves how a command read its files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from studyvault.display import Section, text
from studyvault.loading.presenters import describe_reading
from studyvault.records.option_names import replace_labels_with_flags
from studyvault.records.reading import Reading
lazy from studyvault.discovery.files import write_file


def name_flags[R: BaseModel](record: R) -> R:
    """Return a copy of `record` whose messages name flags in place of a page's fields."""
    return record.model_validate_json(replace_labels_with_flags(record.model_dump_json()))


def describe_readings(readings: Sequence[Reading]) -> list[Section]:
    return [describe_reading(name_flags(reading)) for reading in readings]


def show_readings(readings: Sequence[Reading]) -> None:
    """Print to standard error before the computation starts, so that a user can stop it."""
    click.echo(text.render(describe_readings(readings)) + "\n", err=True)


def dump_readings(readings: Sequence[Reading]) -> list[dict[str, Any]]:
    return [name_flags(reading).model_dump(mode="json") for reading in readings]


def save_readings(output_path: Path, readings: Sequence[Reading]) -> None:
    """Write NAME.reading.json beside `output_path`. A reading may quote source IDs, so it is not part of a model."""
    content = json.dumps({"readings": dump_readings(readings)}, indent=2)
    write_file(output_path.with_suffix(".reading.json"), content.encode())
