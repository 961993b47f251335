"""Conversion of values to their form in an entry's header."""

from collections.abc import Mapping
from datetime import datetime

from studyvault.apps.vault.models import SealedFile
from studyvault.records.ledger import FileRef


def build_file_references(files: Mapping[str, SealedFile]) -> dict[str, FileRef]:
    return {
        name: FileRef(id=file.id, kind=file.kind, commitment=file.commitment) for name, file in files.items()
    }


def format_timestamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
