import pytest

from studyvault.apps.ledger.models import Entry
from studyvault.web.common.api.pagination import OffsetPagination, Paging
from tests.support.api import assert_ok, create_api_client


def test_pages_cover_every_row_in_order(world):
    coordinator = create_api_client(world.coordinator, world.study)
    positions, offset = [], 0
    while offset is not None:
        page = assert_ok(coordinator.get("ledger/public", offset=offset, limit=7))
        positions += [entry["position"] for entry in page["items"]]
        offset = page["next"]
    assert positions == sorted(Entry.objects.filter(chain="public").values_list("position", flat=True))
    assert len(positions) > 7


@pytest.mark.parametrize(
    ("offset", "expected_rows", "expected_next"), [(0, [0, 1], 2), (3, [3, 4], None), (5, [], None)]
)
def test_only_the_requested_page_is_presented(offset, expected_rows, expected_next):
    """A presenter may read a sealed file, and the ledger records that read."""
    presented_rows = []
    paginator = OffsetPagination(presenter=presented_rows.append)
    page = paginator.paginate_queryset(range(5), Paging(offset=offset, limit=2), request=None)
    assert (presented_rows, page["next"]) == (expected_rows, expected_next)
