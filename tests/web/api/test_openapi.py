import re
from collections import defaultdict
from pathlib import Path

import pytest
from pydantic import BaseModel

import studyvault
from studyvault.web.api.root import api


def read_package_source(package_path):
    directory = Path(studyvault.__file__).parent / package_path
    return "".join(file.read_text() for file in directory.rglob("*.py"))


def test_every_study_action_has_a_route():
    action_names = re.findall(r"@action\(.*\)\ndef (\w+)", read_package_source("apps/studies"))
    api_source = read_package_source("web/api")
    assert len(action_names) > 15
    assert [name for name in action_names if f".{name}(" not in api_source] == []


def test_schema_names_are_unique():
    """The OpenAPI document keys schemas by class name, so a duplicate would silently replace the other."""
    visited_models, modules_by_name = set(), defaultdict(list)

    def collect_models(annotation):
        if (
            isinstance(annotation, type)
            and issubclass(annotation, BaseModel)
            and annotation not in visited_models
        ):
            visited_models.add(annotation)
            if annotation.__module__.startswith("studyvault"):
                modules_by_name[annotation.__name__].append(annotation.__module__)
            for field in annotation.model_fields.values():
                collect_models(field.annotation)
        for type_argument in getattr(annotation, "__args__", ()):
            collect_models(type_argument)

    for router in api._get_bound_routers():
        for view in router.path_operations.values():
            for operation in view.operations:
                for response_model in operation.response_models.values():
                    collect_models(response_model)
                for parameter in operation.signature.params:
                    collect_models(parameter.annotation)
    assert "Plan" in modules_by_name
    assert {name: modules for name, modules in modules_by_name.items() if len(modules) > 1} == {}


@pytest.mark.django_db
def test_reference_lists_every_route_and_loads_no_external_resource(client):
    response = client.get("/api/v1/docs")
    html = response.text
    assert "unsafe" not in response["Content-Security-Policy"]
    assert not re.search(r'(src|href)="(https?:)?//| style=|<style|<script(?![^>]* src=)', html)
    for path, operations in api.get_openapi_schema()["paths"].items():
        assert all(f"{method.upper()} {path.removeprefix('/api/v1')}<" in html for method in operations)
    assert set(re.findall(r'href="#([^"]+)"', html)) <= set(re.findall(r' id="([^"]+)"', html))
