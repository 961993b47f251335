import os
import sys
from importlib import import_module

import pytest

from studyvault.datadir import keyfiles
from tests.support.refusals import raises_refusal

KEY = "0123456789abcdef" * 4


@pytest.fixture
def load_settings(tmp_path, monkeypatch):
    """A function that re-imports the settings with only the given STUDYVAULT_ variables."""

    def load_settings(**variables):
        with monkeypatch.context() as patch:
            for name in [name for name in sys.modules if name.startswith("studyvault.settings")]:
                patch.delitem(sys.modules, name)
            patch.delattr("studyvault.settings")
            for name in [name for name in os.environ if name.startswith("STUDYVAULT_")]:
                patch.delenv(name)
            for name, value in ({"DATA_DIR": str(tmp_path)} | variables).items():
                patch.setenv(f"STUDYVAULT_{name}", value)
            return import_module("studyvault.settings")

    return load_settings


@pytest.mark.parametrize("existing_path", ["studyvault.sqlite3", "sealed/study"])
@pytest.mark.parametrize("name", keyfiles.KEY_NAMES)
def test_an_existing_site_never_creates_a_key(load_settings, tmp_path, existing_path, name):
    assert load_settings().SITE_KEY == load_settings().SITE_KEY
    (tmp_path / "sealed").mkdir()
    (tmp_path / existing_path).touch()
    key = load_settings().KEY_DIR / f"{name}.key"
    assert key.stat().st_mode & 0o077 == 0
    key.unlink()
    with raises_refusal("key_missing", name=name):
        load_settings()
    assert not key.exists()


def test_a_site_with_an_external_database_never_creates_keys(load_settings, tmp_path):
    with raises_refusal("key_missing"):
        load_settings(DATABASE_URL="postgres://vault@127.0.0.1/vault")
    assert not keyfiles.get_key_directory(tmp_path).exists()


def test_a_new_site_keeps_its_keys_outside_its_data_directory(load_settings, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    first = load_settings(DATA_DIR=str(tmp_path / "data"))
    assert first.KEY_DIR.parent == tmp_path / "config" / "studyvault" / "keys"
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["key-directory"]
    (tmp_path / "data").rename(tmp_path / "renamed")
    assert load_settings(DATA_DIR=str(tmp_path / "renamed")).SITE_KEY == first.SITE_KEY
    assert load_settings(DATA_DIR=str(tmp_path / "data")).SITE_KEY != first.SITE_KEY
    (tmp_path / "unmounted").symlink_to(tmp_path / "absent")
    with raises_refusal("key_unwritable"):
        keyfiles.get_or_create_key(tmp_path / "unmounted" / "site.key")


def test_keys_inside_the_data_directory_work_until_they_are_moved(load_settings, tmp_path):
    for name in ("site", "signing", "session", "retired/site-0123"):
        keyfiles.get_or_create_key(tmp_path / "keys" / f"{name}.key")
    (tmp_path / "studyvault.sqlite3").touch()
    site_key = (tmp_path / "keys" / "site.key").read_text()
    assert site_key == load_settings().SITE_KEY
    directory = keyfiles.move_keys_out(tmp_path)
    assert not list(tmp_path.rglob("*.key")) and (directory / "retired" / "site-0123.key").exists()
    assert site_key == load_settings().SITE_KEY


def test_the_demo_keeps_its_keys_in_its_own_directory(load_settings, tmp_path):
    (tmp_path / "SIMULATED-DEMO").touch()
    assert tmp_path / "keys" == load_settings().KEY_DIR


def test_hsts_covers_only_the_site(load_settings):
    names = dir(load_settings(URL="https://vault.example.org"))
    assert [name for name in names if name.startswith("SECURE_HSTS")] == ["SECURE_HSTS_SECONDS"]


@pytest.mark.parametrize("secret", ["$HOME", "$$abc", "$", r"\$abc"])
def test_a_secret_is_read_verbatim(load_settings, secret):
    load_settings()
    settings = load_settings(
        **{"S3_BUCKET": "sealed", "S3_REGION": "here", "S3_ACCESS_KEY": "key", "S3_SECRET_KEY": secret},
        **{"OIDC_ISSUER": "https://127.0.0.1", "OIDC_CLIENT_ID": "vault", "OIDC_CLIENT_SECRET": secret},
    )
    assert settings.STORAGES["default"]["OPTIONS"]["secret_key"] == secret
    assert settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APP"]["secret"] == secret


@pytest.mark.parametrize(
    ("variables", "expected_code", "expected_values"),
    [
        ({"URL": "http://vault.example.org"}, "site_url_insecure", {}),
        ({"URL": "vault.example.org"}, "site_url_invalid", {}),
        ({"SITE_KEY": "secret"}, "key_malformed", {"source": "STUDYVAULT_SITE_KEY"}),
        ({"SITE_KEY": "00" * 32}, "key_malformed", {"source": "STUDYVAULT_SITE_KEY"}),
        ({"SITE_KEY": KEY, "SESSION_KEY": KEY}, "keys_not_distinct", {}),
        ({"DATABASE_URL": "mysql://127.0.0.1/vault"}, "database_url_invalid", {}),
        ({"DATABASE_URL": "sqlite:///:memory:"}, "database_url_invalid", {}),
        ({"JOB_TIMEOUT_SECONDS": "1h"}, "job_timeout_seconds_invalid", {}),
        ({"LEASE_SECONDS": "0.5"}, "lease_seconds_invalid", {}),
        ({"BROKER_URL": "memory://"}, "broker_url_invalid", {}),
        (
            {"S3_BUCKET": "sealed", "S3_REGION": "here"},
            "s3_setting_missing",
            {"variable": "STUDYVAULT_S3_ACCESS_KEY"},
        ),
    ],
)
def test_an_unsafe_setting_is_refused(load_settings, variables, expected_code, expected_values):
    with raises_refusal(expected_code, **expected_values):
        load_settings(**variables)
