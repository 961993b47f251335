"""Offset pagination for list routes."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet
from ninja import Schema
from ninja.pagination import PaginationBase
from pydantic import Field

from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest


class Paging(Schema):
    offset: int = Field(default=0, ge=0, le=2**31 - 1)
    limit: int = Field(default=100, ge=1, le=500)


class Paged[T](Record):
    """`next` is the offset of the next page, and null on the last."""

    items: list[T]
    next: int | None


class OffsetPagination(PaginationBase):
    """For `@paginate`, on a route that declares `response=Paged[...]` and returns a queryset or a list.

    `presenter` converts a row to its schema, and runs only on the rows of the requested page. It is called as
    `presenter(row)`, or as `presenter(viewer, row)` if `pass_viewer` is true.
    """

    Input = Paging  # type: ignore[assignment]
    # Stops Ninja from replacing the route's response schema with one under another name.
    Output = None  # type: ignore[assignment]

    def __init__(self, *, presenter: Callable[..., Any], pass_viewer: bool = False) -> None:
        super().__init__()
        self.presenter = presenter
        self.pass_viewer = pass_viewer

    def paginate_queryset(  # type: ignore[override]
        self, queryset: QuerySet[Any] | Sequence[Any], pagination: Paging, request: ApiRequest, **params: Any
    ) -> dict[str, Any]:
        end = pagination.offset + pagination.limit
        # One extra row tells whether there is a next page, without a count query.
        rows = list(queryset[pagination.offset : end + 1])
        return {
            "items": self.present_rows(request, rows[: pagination.limit]),
            "next": end if len(rows) > pagination.limit else None,
        }

    def present_rows(self, request: ApiRequest, rows: list[Any]) -> list[Any]:
        viewer_args = [request.viewer] if self.pass_viewer else []
        return [self.presenter(*viewer_args, row) for row in rows]
