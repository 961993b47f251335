from contextlib import nullcontext

import pytest

from studyvault.apps.operations import snapshots, startup
from studyvault.apps.vault import keys
from studyvault.datadir import keyfiles
from tests.apps.operations.helpers import set_storage_directory
from tests.support import services

# `make test-services` starts what these need.
collect_ignore = [] if services.are_servers_running() else ["on_services"]


@pytest.fixture
def site(db, settings, tmp_path, monkeypatch):
    """The test's database as a started site, with its own directories of keys and sealed files."""
    settings.KEY_DIR = tmp_path / "keys"
    for name, key in keys.get_loaded_keys().items():
        monkeypatch.delenv(keyfiles.get_variable_name(name), raising=False)
        keyfiles.get_or_create_key(settings.KEY_DIR / f"{name}.key", key)
    set_storage_directory(settings, tmp_path / "sealed")
    # The test's own transaction is already a consistent snapshot.
    monkeypatch.setattr(snapshots, "open_snapshot", nullcontext)
    monkeypatch.setattr(startup, "require_migrated", lambda: None)
    return settings
