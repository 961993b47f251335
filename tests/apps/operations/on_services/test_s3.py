import secrets
import socket

import pytest
from django.core.files.storage import default_storage

from studyvault.apps.vault.actions import seal_file
from studyvault.apps.vault.cipher import CHUNK_SIZE, CorruptFileError
from studyvault.apps.vault.s3 import BucketStorage
from studyvault.apps.vault.unseal import unseal_file


def test_a_multipart_upload_round_trips_and_a_missing_file_is_reported(db):
    assert isinstance(default_storage, BucketStorage)
    content = secrets.token_bytes(20 * CHUNK_SIZE)
    file = seal_file(content, study_id="study", kind="manifest")
    assert unseal_file(file)[1] == content
    default_storage.delete(file.path)
    with pytest.raises(CorruptFileError, match="missing from storage"):
        unseal_file(file)


def test_an_outage_or_a_wrong_secret_is_not_reported_as_a_missing_file(db, settings):
    options = settings.STORAGES["default"]["OPTIONS"]
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))
        for overrides in (
            {"endpoint_url": f"http://127.0.0.1:{unlistened_socket.getsockname()[1]}"},
            {"secret_key": "wrong"},
        ):
            with pytest.raises(OSError, match="S3") as raised:
                BucketStorage(**options | overrides).open("study/file")
            assert not isinstance(raised.value, FileNotFoundError)
