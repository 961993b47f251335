"""Lists the plan's settings, from the definitions that also build its form."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from studyvault.display import Paragraph, Section
from studyvault.errors import Refusal
from studyvault.records.plan import Plan

_TYPE_LABELS = {
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "string": "text",
}
_BOUND_SIGNS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}


def list_settings(query: str) -> list[dict[str, Any]]:
    """The settings that have `query` in their name, section, title or description."""
    schema = Plan.model_json_schema()
    settings = [
        {
            "name": name,
            "section": field["section"],
            "title": field["title"],
            "description": field["description"],
            "values": _describe_values(field, schema["$defs"]),
            "default": field["default"],
            "outcome": field.get("only"),
        }
        for name, field in schema["properties"].items()
        if "section" in field and not field.get("deprecated")
    ]
    keys = ("name", "section", "title", "description")
    matches = [item for item in settings if any(query.casefold() in item[key].casefold() for key in keys)]
    if not matches:
        raise Refusal(f"No setting of the plan mentions “{query}”.", code="setting_not_found", query=query)
    return matches


def describe_settings(settings: list[dict[str, Any]]) -> Iterator[Section]:
    for section, items in groupby(settings, lambda item: item["section"]):
        yield Section(title=section, blocks=[Paragraph(text=_format_setting(item)) for item in items])


def _format_setting(setting: Mapping[str, Any]) -> str:
    scope = f" Only for a {setting['outcome']} outcome." if setting["outcome"] else ""
    return (
        f"{setting['name']}: {setting['title']}. {setting['description']}{scope} "
        f"Takes {setting['values']}. Default: {json.dumps(setting['default'])}."
    )


def _describe_values(field: Mapping[str, Any], definitions: Mapping[str, Any]) -> str:
    """Describe the values that the JSON schema `field` allows, as `--set` takes them."""
    if "$ref" in field:
        return _describe_values(definitions[field["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in field:
        return " or ".join(_describe_values(option, definitions) for option in field["anyOf"])
    if "enum" in field:
        return " | ".join(map(str, field["enum"]))
    if "items" in field:
        return f"a JSON list, each item {_describe_values(field['items'], definitions)}"
    if "properties" in field:
        members = (
            f'"{key}": {_describe_values(value, definitions)}' for key, value in field["properties"].items()
        )
        return f"{{{', '.join(members)}}}"
    if field.get("format") == "date":
        return "a date such as 2030-06-30"
    bounds = " and ".join(f"{sign} {field[key]}" for key, sign in _BOUND_SIGNS.items() if key in field)
    return f"{_TYPE_LABELS.get(field['type'], field['type'])} {bounds}".strip()
