"""Values that the other settings modules share: the data directory, the site URL and the keys."""

from pathlib import Path
from urllib.parse import urlsplit

from studyvault.datadir import keyfiles
from studyvault.datadir.layout import DATABASE_FILENAME, DEFAULT_DATA_DIR, DEMO_MARKER_FILENAME
from studyvault.errors import Refusal
from studyvault.settings.variables import Environment

env = Environment()
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")

DATA_DIR = Path(env.str("STUDYVAULT_DATA_DIR", DEFAULT_DATA_DIR)).resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
KEY_DIR = keyfiles.get_key_directory(DATA_DIR)
DATABASE_FILE = DATA_DIR / DATABASE_FILENAME
SEALED_DIR = Path(env.str("STUDYVAULT_SEALED_DIR", "") or DATA_DIR / "sealed").resolve()

SITE_URL = env.str("STUDYVAULT_URL", "http://127.0.0.1:8000").rstrip("/")
_url_parts = urlsplit(SITE_URL)
if not SITE_URL.startswith(("http://", "https://")) or not _url_parts.hostname or _url_parts.path:
    raise Refusal(
        "STUDYVAULT_URL must be the site's address with no path, such as https://vault.example.org.",
        code="site_url_invalid",
    )
if _url_parts.scheme == "http" and _url_parts.hostname not in LOOPBACK_HOSTS:
    raise Refusal(
        "STUDYVAULT_URL must start with https://, since passwords and outcomes would cross the network in the clear.",
        code="site_url_insecure",
    )

DEMO = (DATA_DIR / DEMO_MARKER_FILENAME).exists()


def load_secret_key(name: str) -> str:
    """Return the key `name`. A missing key is created only for a new site that uses no external services."""
    uses_external_services = env.str("STUDYVAULT_DATABASE_URL", "") or env.str("STUDYVAULT_S3_BUCKET", "")
    # Evaluated before loading the key, since a concurrent process creates its keys and then its database.
    is_new_site = not (uses_external_services or DATABASE_FILE.exists() or any(SEALED_DIR.glob("*")))
    if key := keyfiles.load_key(KEY_DIR, name):
        return key
    if is_new_site:
        return keyfiles.get_or_create_key(KEY_DIR / f"{name}.key")
    raise Refusal(
        f"The {name} key is missing. Put it in {KEY_DIR / name}.key or {keyfiles.get_variable_name(name)}, "
        "or name its folder in STUDYVAULT_KEY_DIR. "
        "Only for a new site, run `studyvault make-keys` once, and give every machine the same keys.",
        code="key_missing",
        name=name,
    )
