"""The API object, with every router mounted."""

import re
from functools import cached_property
from importlib import import_module
from typing import Any

from django.http import HttpRequest
from ninja import NinjaAPI, Router
from ninja.operation import Operation
from ninja.parser import Parser
from pydantic_core import from_json

from studyvault.web.api import errors
from studyvault.web.common.api.auth import MEMBER_AUTH
from studyvault.web.common.api.pagination import Paging

STUDY_PREFIX = "/studies/{study_id}"
# Each OpenAPI tag, and the module with its `router` (under a study) or `site_router`.
ROUTE_MODULES = {
    "account": "studyvault.web.api.routes.account",
    "administration": "studyvault.web.api.routes.administration",
    "corrections": "studyvault.web.api.routes.corrections",
    "drafts": "studyvault.web.api.routes.drafts",
    "jobs": "studyvault.web.api.routes.jobs",
    "ledger": "studyvault.web.api.routes.ledger",
    "locks": "studyvault.web.api.routes.locks",
    "manifest": "studyvault.web.api.routes.manifest",
    "people": "studyvault.web.api.routes.people",
    "plan": "studyvault.web.api.routes.plan",
    "proposals": "studyvault.web.api.routes.proposals",
    "proposing": "studyvault.web.api.routes.changes",
    "releases": "studyvault.web.api.routes.releases",
    "results": "studyvault.web.api.routes.results",
    "study": "studyvault.web.api.routes.study",
    "team": "studyvault.web.api.routes.team",
    "bundles": "studyvault.apps.bundles.api",
    "measurements": "studyvault.apps.measurements.api",
    "findings": "studyvault.apps.scans.api",
    "workbench": "studyvault.apps.workbench.api",
    "preparation": "studyvault.apps.preparation.api",
    "notifications": "studyvault.apps.notifications.api",
    "recovery": "studyvault.apps.recovery.api",
    "tranches": "studyvault.apps.tranches.api",
    "packages": "studyvault.apps.packages.api",
    "timeline": "studyvault.apps.timeline.api",
    "reports": "studyvault.apps.reports.api",
}


class StrictJsonParser(Parser):
    """Rejects NaN, lone surrogates and NUL, none of which could be stored."""

    def parse_body(self, request: HttpRequest) -> Any:
        if re.search(rb"(?<!\\)(\\\\)*\\u0000", request.body):
            raise ValueError("request.body must not contain an escaped NUL character")
        return from_json(request.body, allow_inf_nan=False)


class StudyVaultApi(NinjaAPI):
    def get_operation_url_name(self, operation: Operation, router: Router) -> str:
        assert operation.operation_id, f"{operation.path} needs an operation_id"
        return operation.operation_id

    def get_openapi_schema(self, **kwargs: Any) -> Any:
        return self._openapi_schema

    @cached_property
    def _openapi_schema(self) -> Any:
        """The document, with the parts that all routes share. Cached, because serving it needs no token."""
        schema = super().get_openapi_schema()
        error_schema = errors.Error.model_json_schema(ref_template="#/components/schemas/{model}")
        schema["components"]["schemas"] |= error_schema.pop("$defs") | {"Error": error_schema}
        for path, operations in schema["paths"].items():
            for operation in operations.values():
                _complete_operation(path, operation)
        return schema


def _complete_operation(path: str, operation: dict[str, Any]) -> None:
    """Add the summary, the error response and the `study_id` parameter, which no route declares."""
    operation["summary"] = operation["operationId"].split(".")[-1].title().replace("_", " ")
    error_content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    operation["responses"] = operation["responses"] | {
        "default": {"description": "An error", "content": error_content}
    }
    # Path parameters first, then `offset` and `limit`, which `@paginate` appends last.
    operation["parameters"].sort(
        key=lambda parameter: (parameter["in"] != "path", parameter["name"] not in Paging.model_fields)
    )
    if STUDY_PREFIX in path:
        study_parameter = {"in": "path", "name": "study_id", "required": True, "schema": {"type": "string"}}
        others = [parameter for parameter in operation["parameters"] if parameter["name"] != "study_id"]
        operation["parameters"] = [study_parameter, *others]


def _create_api() -> StudyVaultApi:
    api = StudyVaultApi(
        title="StudyVault",
        version="1",
        urls_namespace="api",
        auth=MEMBER_AUTH,
        parser=StrictJsonParser(),
        docs_url=None,
    )
    for exception_type in list(api._exception_handlers):
        api.add_exception_handler(exception_type, errors.handle_exception)  # type: ignore[arg-type]
    for tag, module_name in ROUTE_MODULES.items():
        module = import_module(module_name)
        for attribute, prefix in (("site_router", ""), ("router", STUDY_PREFIX)):
            if router := getattr(module, attribute, None):
                api.add_router(prefix, router, tags=[tag])
    return api


api = _create_api()
