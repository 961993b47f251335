"""Settings from flags and from JSON files. The server validates them."""

import json
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click
from pydantic import BaseModel

from studyvault.cli.options import INPUT_FILE, CommandFunction
from studyvault.errors import Refusal


def read_settings(file: Path | None) -> dict[str, Any]:
    try:
        settings = json.loads(file.read_bytes()) if file else {}
    except ValueError as error:
        raise Refusal(f"{file} is not JSON: {error}.", code="settings_not_json", path=file) from None
    if not isinstance(settings, dict):
        raise Refusal(
            f"{file} must hold one JSON object, of names and values.", code="settings_not_object", path=file
        )
    return settings


def add_record_options(
    record: type[BaseModel], argument: str, *, suffix: str = "", skip: Collection[str] = (), file: bool = True
) -> Callable[[CommandFunction], CommandFunction]:
    """Add a flag for each field of `record` and, with `file`, a `--<argument> FILE` option for all of them.

    The command receives the merged values as `argument`. Flags override the file.
    """
    fields = {name: field for name, field in record.model_fields.items() if name not in skip}

    def decorate(command: CommandFunction) -> CommandFunction:
        @wraps(command)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            flags = {name: kwargs.pop(f"{argument}_{name}") for name in fields}
            settings = read_settings(kwargs.pop(argument, None))
            settings |= {name: value for name, value in flags.items() if value not in (None, ())}
            return command(*args, **kwargs, **{argument: settings})

        for name, field in reversed(fields.items()):
            annotation, flag = _unwrap_optional(field.annotation), f"--{name.replace('_', '-')}{suffix}"
            is_list = get_origin(annotation) is list
            help_parts = [
                f"{field.title}." if field.title and not field.description else "",
                field.description,
                "It may repeat." if is_list else "",
            ]
            option_kwargs = (
                {"is_flag": True, "default": None}
                if annotation is bool
                else {"type": _build_param_type(annotation), "multiple": is_list}
            )
            click.option(
                flag, f"{argument}_{name}", help=" ".join(filter(None, help_parts)), **option_kwargs
            )(wrapper)
        if file:
            click.option(
                f"--{argument}", type=INPUT_FILE, help=f"A JSON file with the {argument}'s settings."
            )(wrapper)
        return wrapper

    return decorate


def add_plan_change_options(command: CommandFunction) -> CommandFunction:
    """Add `--from` and `--set`, and pass `changes`: the values that override the current plan's."""

    @click.option("--from", "source", type=INPUT_FILE, help="A JSON file with the settings to change.")
    @click.option(
        "--set",
        "pairs",
        multiple=True,
        metavar="NAME=VALUE",
        help="One setting, as “studyvault plan settings” lists them. A list is written in JSON.",
    )
    @wraps(command)
    def wrapper(*args: Any, source: Path | None, pairs: Sequence[str], **kwargs: Any) -> Any:
        return command(*args, changes=read_settings(source) | dict(map(_parse_setting, pairs)), **kwargs)

    return wrapper


def _parse_setting(pair: str) -> tuple[str, Any]:
    name, equals, text = pair.partition("=")
    if not equals:
        raise Refusal(f"Write “{pair}” as NAME=VALUE.", code="setting_malformed", setting=pair)
    # Scalars are sent as strings for the server to parse, so a column named 2020 is not made a number.
    try:
        return name, json.loads(text) if text == "null" or text.startswith(("[", "{")) else text
    except ValueError:
        raise Refusal(
            f'The value of {name} is not JSON. Write a list as ["a", "b"].',
            code="setting_not_json",
            name=name,
        ) from None


def _unwrap_optional(annotation: Any) -> Any:
    return (
        next(part for part in get_args(annotation) if part is not NoneType)
        if get_origin(annotation) in (Union, UnionType)
        else annotation
    )


def _build_param_type(annotation: Any) -> Any:
    if get_origin(annotation) is Literal:
        return click.Choice(get_args(annotation))
    return (
        _build_param_type(get_args(annotation)[0])
        if get_origin(annotation) is list
        else annotation
        if annotation in (int, float)
        else str
    )
