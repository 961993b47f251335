"""Pydantic's validation errors, reworded for users. No message repeats the input, which may be a password."""

from collections.abc import Mapping
from typing import Any

# By pydantic's error type, or by the prefix of a family of types. Placeholders are keys of the error's `ctx`.
_TEMPLATES = {
    "missing": "This is required.",
    "extra_forbidden": "There is no setting of this name.",
    "greater_than": "It must be more than {gt}.",
    "greater_than_equal": "It must be at least {ge}.",
    "less_than": "It must be less than {lt}.",
    "less_than_equal": "It must be at most {le}.",
    "string_too_short": "It must have {min_length:,} or more characters.",
    "string_too_long": "It can have at most {max_length:,} characters.",
    "string_pattern_mismatch": "It does not have the required format.",
    "too_short": "Give at least {min_length:,}.",
    "too_long": "Give at most {max_length:,}.",
    "literal_error": "It must be {expected}.",
    "enum": "It must be {expected}.",
    "union_tag_invalid": "Its {discriminator} must be one of {expected_tags}.",
    "union_tag_not_found": "It needs a {discriminator}.",
    "finite": "It must be a finite number.",
    "int": "It must be a whole number, such as 20.",
    "float": "It must be a number, such as 0.5.",
    "bool": "It must be true or false.",
    "date": "It must be a date, such as 2030-12-31.",
    "string": "It must be text.",
    "json": "It is not valid JSON.",
    **dict.fromkeys(("list", "tuple"), "It must be a list."),
    **dict.fromkeys(("dict", "model"), "It must be an object, of names and values."),
}


def describe_validation_error(error: Mapping[str, Any]) -> str:
    """Return a sentence for one item of `ValidationError.errors()`."""
    if error["type"] == "value_error":
        # The message is from one of this package's validators.
        return error["msg"].removeprefix("Value error, ").removesuffix(".") + "."
    template = _TEMPLATES.get(error["type"]) or _TEMPLATES.get(
        error["type"].split("_")[0], "It is not valid."
    )
    return template.format_map(error.get("ctx", {}))
