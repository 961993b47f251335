"""Parameter types and options that local and remote commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args, get_origin

import click

from studyvault.records.option_names import format_flag
from studyvault.records.read_options import ReadOptions

CommandFunction = Callable[..., Any]
INPUT_PATH = click.Path(exists=True, path_type=Path)
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)


def add_read_options(command: CommandFunction) -> CommandFunction:
    """Add a flag for each field of `ReadOptions`, and pass the result to `command` as `options`."""

    @wraps(command)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        options = ReadOptions(**{name: kwargs.pop(name) for name in ReadOptions.model_fields})
        return command(*args, options=options, **kwargs)

    for name, field in reversed(ReadOptions.model_fields.items()):
        click.option(
            format_flag(name),
            name,
            type=_build_param_type(field.annotation),
            # With is_flag=False, click would take a value such as -999 for an option.
            is_flag=True if field.annotation is bool else None,
            multiple=get_origin(field.annotation) is list,
            help=field.description,
        )(wrapper)
    return wrapper


quantity_option = click.option(
    "--quantity", metavar="NAME", help="Where each run has several columns, the one to read, such as height."
)
include_option = click.option(
    "--include",
    multiple=True,
    metavar="COL",
    help="A feature that looks like an index or a batch.",
)
samples_sheet_option = click.option(
    "--samples-sheet", metavar="NAME", help="The worksheet to read in --samples."
)


def _build_param_type(annotation: Any) -> click.ParamType:
    if annotation is bool:
        return click.BOOL
    value_type = get_args(annotation)[0]
    if choices := get_args(value_type):
        return click.Choice(choices, case_sensitive=False)
    return click.IntRange(min=1) if value_type is int else click.STRING
