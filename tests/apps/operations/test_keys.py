from pathlib import Path

import pytest
from allauth.mfa.models import Authenticator
from django.apps import apps
from django.db import transaction

from studyvault.apps.accounts import encryption
from studyvault.apps.ledger.models import Entry
from studyvault.apps.operations import integrity, rotation, startup
from studyvault.apps.vault import keys
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.cipher import CorruptFileError
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.unseal import unseal_file
from studyvault.datadir import keyfiles
from studyvault.records.ledger import compute_fingerprint
from tests.apps.operations.helpers import set_storage_directory
from tests.support.refusals import raises_refusal
from tests.support.world import World

OTHER_KEY = "0123456789abcdef" * 4
SETTING_BY_KEY_NAME = {"site": "SITE_KEY", "signing": "SIGNING_KEY", "session": "SECRET_KEY"}


def restart_site(site):
    for name, setting in SETTING_BY_KEY_NAME.items():
        setattr(site, setting, keyfiles.load_key(site.KEY_DIR, name))
    startup.prepare_site()


def store_file(content):
    file = seal_file(content, study_id="study", kind="note")
    with transaction.atomic():
        save_sealed_files(file)
    return file.id


@pytest.mark.parametrize("name", keyfiles.KEY_NAMES)
def test_a_machine_with_another_key_does_not_start(site, name):
    startup.prepare_site()
    setattr(site, SETTING_BY_KEY_NAME[name], OTHER_KEY)
    with raises_refusal("key_mismatch", names=[name]):
        startup.prepare_site()


def test_a_machine_with_other_storage_does_not_start(site, tmp_path):
    startup.prepare_site()
    set_storage_directory(site, tmp_path / "not shared")
    with raises_refusal("storage_mismatch"):
        startup.prepare_site()


@pytest.mark.parametrize(
    "failing_step",
    [(encryption, "reencrypt_secrets"), (Path, "replace"), None],
    ids=["before", "after", "never"],
)
def test_a_rotation_that_stops_before_or_after_its_commit_loses_nothing(
    site, monkeypatch, django_user_model, failing_step
):
    startup.prepare_site()
    old_key, file_id = site.SITE_KEY, store_file(b"kept")
    user = django_user_model.objects.create(email="a@example.org")
    Authenticator.objects.create(
        user=user, type="totp", data={"secret": encryption.encrypt_secret("SEED", old_key)}
    )
    if failing_step:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(*failing_step, lambda *_: 1 / 0)
            rotation.rotate_key("site")
        if failing_step[0] is Path:
            with raises_refusal("key_mismatch", names=["site"]) as caught:
                restart_site(site)
            assert "`studyvault rotate-keys site`" in str(caught.value)
        else:
            restart_site(site)
            assert unseal_file(SealedFile.objects.get())[1] == b"kept"
    retired_path = rotation.rotate_key("site").retired_path
    with pytest.raises(CorruptFileError, match="site key"):
        unseal_file(SealedFile.objects.get())
    restart_site(site)
    assert retired_path.read_text() == old_key != site.SITE_KEY
    assert unseal_file(SealedFile.objects.get(id=file_id))[1] == b"kept"
    assert encryption.decrypt_secret(Authenticator.objects.get().data["secret"], site.SITE_KEY) == "SEED"


def test_a_process_that_missed_a_rotation_writes_nothing(site, client):
    startup.prepare_site()
    rotation.rotate_key("site")
    with pytest.raises(keys.StaleKeysError):
        store_file(b"under the old key")
    assert not SealedFile.objects.exists()
    assert client.post("/api/v1/anything").status_code == client.get("/health/ready").status_code == 503


def test_a_key_in_the_environment_is_rotated_to_one_that_the_operator_has_stored(site, monkeypatch):
    startup.prepare_site()
    store_file(b"kept")
    monkeypatch.setenv("STUDYVAULT_SITE_KEY", site.SITE_KEY)
    with raises_refusal("next_key_missing", variable="STUDYVAULT_SITE_KEY"):
        rotation.rotate_key("site")
    monkeypatch.setenv("STUDYVAULT_SITE_KEY_NEXT", OTHER_KEY)
    rotation.rotate_key("site")
    monkeypatch.setenv("STUDYVAULT_SITE_KEY", OTHER_KEY)
    restart_site(site)
    assert unseal_file(SealedFile.objects.get())[1] == b"kept"


def test_the_ledger_verifies_with_a_rotated_signing_key_but_not_an_unknown_one(site):
    startup.prepare_site()
    world = World.build()
    new_fingerprint = rotation.rotate_key("signing").fingerprint
    restart_site(site)
    world.add_team("Gamma")
    first, *_, last = Entry.objects.filter(chain="public").order_by("position")
    assert compute_fingerprint(first.public_key) != new_fingerprint == compute_fingerprint(last.public_key)
    assert not list(integrity.find_record_problems(apps))
    site.SIGNING_KEY = OTHER_KEY
    world.add_team("Delta")
    assert "a key that this site never had" in next(integrity.find_record_problems(apps))
