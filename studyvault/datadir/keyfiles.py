"""Loading, creating and fingerprinting the site, signing and session keys."""

import hashlib
import hmac
import os
import re
import secrets
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from nacl.signing import SigningKey

from studyvault.datadir.disk import fsync_paths
from studyvault.datadir.layout import DEMO_MARKER_FILENAME, INNER_KEY_DIRNAME, KEY_POINTER_FILENAME
from studyvault.errors import Refusal

KEY_NAMES = ("site", "signing", "session")


def get_variable_name(name: str) -> str:
    return f"STUDYVAULT_{name.upper()}_KEY"


def get_key_directory(data_dir: Path) -> Path:
    """Return where the site in `data_dir` has its key files. By default that is outside `data_dir`."""
    if configured := os.environ.get("STUDYVAULT_KEY_DIR"):
        return Path(configured).resolve()
    # Release 0.1.0 made its keys here, and the demo's keys protect nothing.
    inner_directory = (data_dir / INNER_KEY_DIRNAME).resolve()
    if inner_directory.exists() or (data_dir / DEMO_MARKER_FILENAME).exists():
        return inner_directory
    needs_files = not all(os.environ.get(get_variable_name(name)) for name in KEY_NAMES)
    if needs_files or (data_dir / KEY_POINTER_FILENAME).exists():
        return get_or_assign_outer_directory(data_dir)
    return inner_directory


def get_or_assign_outer_directory(data_dir: Path) -> Path:
    """Return the key directory that `data_dir` points to. A new one is random, so that no two sites share keys."""
    pointer = data_dir / KEY_POINTER_FILENAME
    if not pointer.exists():
        config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        name = f"{data_dir.resolve().name}-{secrets.token_hex(4)}"
        _create_file_once(pointer, f"{(config_home / 'studyvault' / 'keys' / name).resolve()}\n")
    return Path(pointer.read_text().strip()).resolve()


def move_keys_out(data_dir: Path) -> Path:
    """Move the key files inside `data_dir` to its outer directory, and return that. It can be repeated."""
    source, target = data_dir / INNER_KEY_DIRNAME, get_or_assign_outer_directory(data_dir)
    for path in sorted(source.rglob("*.key*")):
        key, copy = read_key_file(path), target / path.relative_to(source)
        if get_or_create_key(copy, key) != key:
            raise Refusal(
                f"{copy} holds another key, so nothing was moved.", code="key_conflict", name=path.stem
            )
    shutil.rmtree(source)
    fsync_paths(data_dir)
    return target


def load_key(key_directory: Path, name: str) -> str | None:
    """Return the key `name` from the environment, else from `key_directory`, else None."""
    if value := os.environ.get(get_variable_name(name)):
        return parse_key(value, get_variable_name(name))
    return read_key_file(key_directory / f"{name}.key")


def read_key_file(path: Path) -> str | None:
    try:
        return parse_key(path.read_text("ascii", "replace"), str(path))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Refusal(
            f"Cannot read the key {path}: {error.strerror}.", code="key_unreadable", path=path
        ) from None


def parse_key(text: str, source: str) -> str:
    key = text.strip().lower()
    if not re.fullmatch("[0-9a-f]{64}", key) or len(set(key)) < 8:
        raise Refusal(
            f"{source} is not a key. A key is 64 random hexadecimal digits.",
            code="key_malformed",
            source=source,
        )
    return key


def get_or_create_key(path: Path, key: str | None = None) -> str:
    """Return the key at `path`. If there is none, first write `key` or a random key. Never overwrites."""
    _create_file_once(path, key or secrets.token_hex(32))
    return parse_key(path.read_text(), str(path))


def _create_file_once(path: Path, text: str) -> None:
    try:
        new_directories = [directory for directory in path.parents if not directory.exists()]
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as temporary_file, suppress(FileExistsError):
            temporary_file.write(text)
            temporary_file.flush()
            os.fsync(temporary_file.fileno())
            # Unlike a rename, a hard link fails if another process has created `path` concurrently.
            os.link(temporary_file.name, path)
        fsync_paths(path.parent, *(directory.parent for directory in new_directories))
    except OSError as error:
        raise Refusal(
            f"Cannot write {path}: {error.strerror}. STUDYVAULT_KEY_DIR can name another folder for the keys.",
            code="key_unwritable",
            path=path,
        ) from None


def compute_fingerprint(name: str, key: str) -> str:
    """Return a non-secret identifier of `key`. For the signing key it matches the verifier's output."""
    if name == "signing":
        return hashlib.sha256(bytes(SigningKey(bytes.fromhex(key)).verify_key)).hexdigest()
    return hmac.digest(key.encode(), b"studyvault fingerprint", "sha256").hex()
