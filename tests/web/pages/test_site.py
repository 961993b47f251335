import re

import pytest
from django.test import RequestFactory

from studyvault.apps.tokens.models import Token
from studyvault.demo import PASSWORD
from studyvault.demo.middleware import reject_real_studies
from tests.support.api import ApiClient, assert_ok
from tests.support.study_pages import get_page


def test_user_input_is_escaped(client, world):
    world.add_team("<script>x</script>", "Odd")
    for path in ("", "members/", "ledger/public/"):
        html = get_page(client, world.study, world.coordinator, path).text
        assert "&lt;script&gt;x" in html and "<script>x" not in html


def test_demo_pages_cannot_reach_a_real_study(client, world):
    assert client.get("/demo/").status_code == 404
    assert reject_real_studies(pytest.fail)(RequestFactory().get("/demo/")).status_code == 503


def test_token_page_issues_and_revokes_tokens(client, world):
    post_data = {"label": "R <script>", "scope": world.study.id, "days": 7}
    client.force_login(world.ada)
    assert "/accounts/tokens/" in client.get("/accounts/").text
    assert "not correct" in client.post("/accounts/tokens/", post_data | {"password": "a guess"}).text
    html = client.post("/accounts/tokens/", post_data | {"password": PASSWORD}).text
    assert "R &lt;script&gt;" in html
    ada = ApiClient(re.search(r"svt_\w+", html)[0], world.study)
    assert_ok(ada.get("status"))
    assert "svt_" not in client.get("/accounts/tokens/").text
    client.post(f"/accounts/tokens/{Token.objects.get().id}/revoke/")
    assert ada.get("status").status_code == 401
