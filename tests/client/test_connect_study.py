from functools import partial

import httpx
import pytest

from studyvault.client import Client, connect_study, locks
from studyvault.client.connection import ApiError
from tests.support.api import create_api_client
from tests.support.r_client import create_application


def test_the_environment_selects_the_study_of_its_token(world, monkeypatch):
    monkeypatch.setenv("STUDYVAULT_URL", "http://127.0.0.1")
    monkeypatch.setenv("STUDYVAULT_TOKEN", create_api_client(world.ada, world.study).secret)
    with create_application({}) as application:
        monkeypatch.setattr(locks, "Client", partial(Client, transport=httpx.WSGITransport(application)))
        client = connect_study()
        assert client.study == world.study.id
        assert client.items("releases") == []

        monkeypatch.setenv("STUDYVAULT_TOKEN", "incorrect")
        with pytest.raises(ApiError, match="token"):
            connect_study()
