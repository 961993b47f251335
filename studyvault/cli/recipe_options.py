"""Options generated from the fields of `Recipe`."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click
from pydantic import ValidationError

from studyvault.cli.options import CommandFunction
from studyvault.discovery.recipe import Recipe
from studyvault.errors import Refusal
from studyvault.records.validation import describe_validation_error

RECIPE_FIELDS = {
    name: field for name, field in Recipe.model_json_schema()["properties"].items() if "section" in field
}
_PARAM_TYPES = {"number": click.FLOAT, "integer": click.INT, "string": click.STRING}
_SINGULAR_NAMES = {"covariates": "covariate", "known_masses": "known_mass"}


def _format_flag(name: str) -> str:
    return "--" + _SINGULAR_NAMES.get(name, name).replace("_", "-")


def add_recipe_options(names: Iterable[str]) -> Callable[[CommandFunction], CommandFunction]:
    """Add a flag for each field of `Recipe` in `names`, and pass the result to the command as `recipe`."""
    fields = list(names)

    def decorate(command: CommandFunction) -> CommandFunction:
        @wraps(command)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            try:
                recipe = Recipe(**{name: kwargs.pop(name) for name in fields})
            except ValidationError as error:
                causes = (
                    "".join(f"{_format_flag(str(name))}: " for name in problem["loc"][:1])
                    + describe_validation_error(problem)
                    for problem in error.errors()
                )
                raise Refusal("\n".join(causes), code="recipe_invalid") from None
            return command(*args, recipe=recipe, **kwargs)

        for name in reversed(fields):
            field, flag = RECIPE_FIELDS[name], _format_flag(name)
            json_type = (field.get("items") or field.get("anyOf", [field])[0])["type"]
            click.option(
                f"{flag}/--no-{flag[2:]}" if json_type == "boolean" else flag,
                name,
                type=click.Choice(field["enum"]) if "enum" in field else _PARAM_TYPES.get(json_type),
                multiple="items" in field,
                default=field["default"],
                show_default=True,
                help=f"{field['title']}. {field['description']}",
            )(wrapper)
        return wrapper

    return decorate
