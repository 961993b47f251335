"""Requests to a study's pages, through Django's test client."""

from typing import Any

from django.forms import Form
from django.test import Client

from studyvault.apps.accounts.models import User
from studyvault.apps.studies.models import Study


def get_page(client: Client, study: Study, user: User, path: str = "") -> Any:
    """Sign `client` in as `user`, and request `path` within the study."""
    client.force_login(user)
    return client.get(f"/studies/{study.id}/{path}")


def build_post_data(form: Form) -> dict[str, Any]:
    """Return what a browser would submit for `form` if no field were changed."""
    values = {field.html_name: field.value() for field in form}
    return {name: value for name, value in values.items() if value is not None and value is not False}
