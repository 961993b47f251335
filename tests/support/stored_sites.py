"""The backups and bundles that earlier releases wrote, one directory for each release."""

from pathlib import Path

STORED_SITES_DIR = Path(__file__).parents[1] / "apps" / "operations" / "stored"
MAX_STORED_SITE_BYTES = 1_000_000
