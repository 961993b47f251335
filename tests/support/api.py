"""API requests with a user's token, through Django's test client."""

import json
from collections.abc import Sequence
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from studyvault.apps.accounts.models import User
from studyvault.apps.studies.models import Study
from studyvault.apps.tokens import actions
from studyvault.demo import PASSWORD
from studyvault.tables import write_csv
from tests.support.world import MODEL

# The test client's response class is not public.
type Response = Any


class ApiClient:
    """A `path` is relative to the study, unless it starts with a slash."""

    def __init__(self, secret: str, study: Study) -> None:
        self.secret = secret
        self.study = study
        self._client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})

    def get(self, path: str, **query: Any) -> Response:
        return self._client.get(self._build_url(path), query)

    def post(self, path: str, body: Any = None) -> Response:
        return self._client.post(self._build_url(path), {} if body is None else body, "application/json")

    def put(self, path: str, body: Any) -> Response:
        return self._client.put(self._build_url(path), body, "application/json")

    def delete(self, path: str) -> Response:
        return self._client.delete(self._build_url(path))

    def upload(self, path: str, **fields: Any) -> Response:
        return self._client.post(self._build_url(path), fields)

    def upload_predictions(self, rows: Sequence[Sequence[object]]) -> Response:
        """Upload `rows` of code, score and marker, for `MODEL`."""
        file = SimpleUploadedFile("predictions.csv", write_csv(["code", "score", "m"], rows))
        return self.upload("predictions", file=file, settings=json.dumps({"model": MODEL.model_dump()}))

    def build_signature(self, statement_path: str) -> dict[str, str]:
        """Fetch a statement, and return the request body that signs it."""
        return {"digest": assert_ok(self.get(statement_path))["digest"], "password": PASSWORD}

    def _build_url(self, path: str) -> str:
        return "/api/v1" + (path if path.startswith("/") else f"/studies/{self.study.id}/{path}")


def create_api_client(user: User, study: Study) -> ApiClient:
    """A `user` who is not a member of `study` gets a token for site administration."""
    member = study.members.filter(user=user, left_at=None).first()
    _, secret = actions.issue_token(user, member, "test")
    return ApiClient(secret, study)


def assert_ok(response: Response) -> Any:
    """Assert that the status is 200, and return the JSON body."""
    assert response.status_code == 200, response.content
    return response.json()
