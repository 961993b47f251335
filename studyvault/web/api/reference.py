"""Converts the OpenAPI document to the rows of the reference page, which needs no script."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

type JsonObject = dict[str, Any]

BOUND_LABELS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
}


class TypeToken(NamedTuple):
    """Part of a type's description. If `is_link` is true, `text` is the name of a schema."""

    text: str
    is_link: bool = False


@dataclass(frozen=True)
class FieldDoc:
    name: str
    type: list[TypeToken]
    note: str


@dataclass(frozen=True)
class SchemaDoc:
    name: str
    description: str
    fields: list[FieldDoc]
    choices: list[str]


@dataclass(frozen=True)
class RouteDoc:
    tag: str
    method: str
    path: str
    description: str
    is_public: bool
    inputs: list[FieldDoc]
    response_type: list[TypeToken]


def describe_routes(openapi: JsonObject) -> list[RouteDoc]:
    routes = [
        RouteDoc(
            tag=operation["tags"][0],
            method=method.upper(),
            path=path.removeprefix("/api/v1"),
            description=operation.get("description", ""),
            is_public=not operation.get("security"),
            inputs=list(_describe_inputs(operation)),
            response_type=_describe_response(operation),
        )
        for path, operations in openapi["paths"].items()
        for method, operation in operations.items()
    ]
    return sorted(routes, key=lambda route: route.tag)


def describe_schemas(openapi: JsonObject) -> list[SchemaDoc]:
    return [
        SchemaDoc(name, schema.get("description", ""), _describe_fields(schema), schema.get("enum", []))
        for name, schema in sorted(openapi["components"]["schemas"].items())
        # Each list route already shows these query parameters.
        if name != "Paging"
    ]


def _describe_inputs(operation: JsonObject) -> Iterator[FieldDoc]:
    for parameter in operation["parameters"]:
        if parameter["in"] == "query":
            yield _describe_field(
                parameter["name"], parameter["schema"], parameter["required"], "In the query."
            )
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        if media_type.startswith("multipart"):
            yield from _describe_fields(body["schema"], "A form field.")
        else:
            yield FieldDoc("JSON body", _describe_type(body["schema"]), "")


def _describe_response(operation: JsonObject) -> list[TypeToken]:
    (success,) = (
        response for status, response in operation["responses"].items() if str(status).startswith("2")
    )
    schemas = [body.get("schema", {"format": "binary"}) for body in success.get("content", {}).values()]
    return [token for schema in schemas for token in _describe_type(schema)] or [TypeToken("nothing")]


def _describe_fields(schema: JsonObject, location: str = "") -> list[FieldDoc]:
    required_names = schema.get("required", [])
    return [
        _describe_field(name, field_schema, name in required_names, location)
        for name, field_schema in schema.get("properties", {}).items()
    ]


def _describe_field(name: str, schema: JsonObject, is_required: bool, location: str) -> FieldDoc:
    notes = [location, schema.get("description", "")]
    if bounds := [f"{label} {schema[key]}" for key, label in BOUND_LABELS.items() if key in schema]:
        notes.append(f"{' and '.join(bounds).capitalize()}.")
    if not is_required:
        has_default = schema.get("default") not in (None, "", [], {})
        notes.append(f"Default: {json.dumps(schema['default'])}." if has_default else "Optional.")
    return FieldDoc(name, _describe_type(schema), " ".join(filter(None, notes)))


def _describe_type(schema: JsonObject) -> list[TypeToken]:
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return [TypeToken(name, is_link=True)]
    if alternatives := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return [token for option in alternatives for token in [TypeToken("or"), *_describe_type(option)]][1:]
    if "enum" in schema or "const" in schema:
        return [TypeToken(" | ".join(map(json.dumps, schema.get("enum") or [schema["const"]])))]
    if "items" in schema:
        return [TypeToken("list of"), *_describe_type(schema["items"])]
    if isinstance(schema.get("additionalProperties"), dict):
        return [TypeToken("map of"), *_describe_type(schema["additionalProperties"])]
    if schema.get("format") == "binary":
        return [TypeToken("file")]
    return [TypeToken(schema.get("format") or schema.get("type", "anything"))]
