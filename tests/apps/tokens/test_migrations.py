import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from studyvault.apps.tokens.models import IdempotencyRecord


@pytest.mark.django_db
def test_idempotency_records_stay_in_the_table_of_the_first_release():
    first_release_apps = MigrationLoader(connection).project_state(("api", "0001_initial")).apps
    IdempotencyRecord.objects.create(fingerprint="f" * 64, row_id="row")
    assert list(
        first_release_apps.get_model("api", "Answered").objects.values_list("fingerprint", "row_id")
    ) == [("f" * 64, "row")]
