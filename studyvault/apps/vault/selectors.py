"""Look-ups of sealed files' rows."""

from collections.abc import Mapping

from studyvault.apps.vault.models import SealedFile


def get_sealed_files(file_ids: Mapping[str, str]) -> dict[str, SealedFile]:
    """Replace each ID in `file_ids` with its row. This is the inverse of `get_file_ids`."""
    files_by_id = SealedFile.objects.in_bulk(file_ids.values())
    return {name: files_by_id[file_id] for name, file_id in file_ids.items()}


def get_file_ids(files: Mapping[str, SealedFile]) -> dict[str, str]:
    return {name: file.id for name, file in files.items()}
