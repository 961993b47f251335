"""The secret with which a new site shows that an old one was stopped for it, and for no other."""

from pathlib import Path

from studyvault.datadir import keyfiles
from studyvault.datadir.disk import fsync_paths

FILENAME = "move-secret"


def get_or_create_secret(data_dir: Path) -> str:
    return keyfiles.get_or_create_key(data_dir / FILENAME)


def read_secret(data_dir: Path) -> str | None:
    return keyfiles.read_key_file(data_dir / FILENAME)


def delete_secret(data_dir: Path) -> None:
    (data_dir / FILENAME).unlink()
    fsync_paths(data_dir)
