"""The default storage backend for sealed files."""

from pathlib import Path
from typing import IO, Any

from django.core.files.storage import FileSystemStorage

from studyvault.datadir.disk import fsync_paths


class DurableFileSystemStorage(FileSystemStorage):
    """Calls fsync before `save` returns, so that no row can refer to a file lost in a crash."""

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        is_new = name is not None and not self.exists(name)
        try:
            saved_name = super().save(name, content, max_length)
        except OSError:
            # Free the space that a partial file takes on a full disk.
            if name and is_new:
                self.delete(name)
            raise
        path = Path(self.path(saved_name))
        fsync_paths(path, *path.parents[:2])
        return saved_name
