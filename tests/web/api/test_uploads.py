from pathlib import Path

from django.core.files.uploadedfile import SimpleUploadedFile

from studyvault.apps.studies.actions import manifests
from tests.support.api import assert_ok, create_api_client


def test_large_upload_is_never_on_disk_in_plaintext(world, monkeypatch, tmp_path):
    content = b"tube,status\n" + b"SRC-0001,malignant\n" * 200_000
    upload_manifest = manifests.upload_manifest
    temporary_contents = []

    def capture_temporary_files(**kwargs):
        descriptors = Path("/proc/self/fd").iterdir()
        temporary_contents.extend(
            link.read_bytes() for link in descriptors if str(tmp_path) in str(link.resolve())
        )
        return upload_manifest(**kwargs)

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(manifests, "upload_manifest", capture_temporary_files)
    coordinator = create_api_client(world.coordinator, world.study)
    assert_ok(
        coordinator.upload("manifest/drafts", file=SimpleUploadedFile("big.csv", content), settings="{}")
    )
    (temporary_content,) = temporary_contents
    assert len(temporary_content) > len(content) and b"malignant" not in temporary_content
