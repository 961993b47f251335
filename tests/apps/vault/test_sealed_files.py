import hashlib
import secrets

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.test import RequestFactory

from studyvault.apps.vault.actions import seal_file
from studyvault.apps.vault.cipher import CHUNK_SIZE, CorruptFileError
from studyvault.apps.vault.unseal import unseal_file, unseal_to_tempfile

pytestmark = pytest.mark.django_db


def create_sealed_file(content=b"SRC-0001,malignant"):
    return seal_file(content, study_id="study", kind="manifest")


def read_stored_bytes(file):
    with default_storage.open(file.path) as stored:
        return stored.read()


@pytest.mark.parametrize("size", [0, 1, CHUNK_SIZE - 33, CHUNK_SIZE - 32, CHUNK_SIZE, 2 * CHUNK_SIZE + 5])
def test_any_size_round_trips_and_matches_its_commitment(size):
    content = secrets.token_bytes(size)
    file = create_sealed_file(iter([content[:7], content[7:]]))
    salt, plaintext = unseal_file(file)
    with unseal_to_tempfile(file) as stream:
        assert plaintext == stream.read() == content
    assert hashlib.sha256(salt + content).hexdigest() == file.commitment


def test_content_is_encrypted_and_its_commitment_is_salted():
    first, second = create_sealed_file(), create_sealed_file()
    assert b"malignant" not in read_stored_bytes(first)
    assert len({first.commitment, second.commitment, hashlib.sha256(b"SRC-0001,malignant").hexdigest()}) == 3


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: data[:-1],
        lambda data: data[: 32 + CHUNK_SIZE + 17],
        lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:],
        lambda data: data[:20],
        lambda data: b"",
        lambda data: read_stored_bytes(create_sealed_file()),
    ],
    ids=["last byte", "last chunk", "one bit", "header", "emptied", "swapped"],
)
def test_corruption_raises_an_error_with_the_file_id(corrupt):
    file = create_sealed_file(bytes(CHUNK_SIZE + 100))
    content = corrupt(read_stored_bytes(file))
    default_storage.delete(file.path)
    assert default_storage.save(file.path, ContentFile(content)) == file.path
    with pytest.raises(CorruptFileError, match=file.id):
        unseal_file(file)
    with pytest.raises(CorruptFileError, match=file.id), unseal_to_tempfile(file):
        pytest.fail("unseal_to_tempfile opened a corrupt file")


def test_a_missing_file_and_a_wrong_key_have_distinct_errors(settings):
    file = create_sealed_file()
    default_storage.delete(file.path)
    with pytest.raises(CorruptFileError, match="missing from storage"):
        unseal_file(file)
    settings.SITE_KEY = "11" * 32
    with pytest.raises(CorruptFileError, match="site key"):
        unseal_file(file)


def test_an_upload_is_spooled_encrypted(tmp_path):
    content = b"SRC-0001,malignant\n" * 300_000
    (tmp_path / "manifest.csv").write_bytes(content)
    with (tmp_path / "manifest.csv").open("rb") as source:
        upload = RequestFactory().post("/", {"file": source}).FILES["file"]
    upload.file.seek(0)
    assert b"malignant" not in upload.file.read()
    assert b"".join(upload.chunks()) == content
