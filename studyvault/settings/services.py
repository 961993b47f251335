"""The database and the storage of sealed files."""

from typing import Any

from studyvault.errors import Refusal
from studyvault.settings.environment import DATABASE_FILE, SEALED_DIR, env


def _parse_database_url(url: str) -> dict[str, Any]:
    if not url or url.startswith("sqlite:///"):
        path = env.db_url_config(url)["NAME"] if url else str(DATABASE_FILE)
        options = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        }
        if path != ":memory:":
            return {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": options}
    elif url.startswith(("postgres://", "postgresql://")):
        config = env.db_url_config(url)
        # `apps.operations.postgresql` sets durability and isolation for each transaction.
        return config | {"OPTIONS": {"connect_timeout": 10} | config.get("OPTIONS", {})}
    raise Refusal(
        "STUDYVAULT_DATABASE_URL must be a PostgreSQL address, such as postgres://user@host/studyvault.",
        code="database_url_invalid",
    )


def _build_s3_config(name: str) -> dict[str, Any]:
    """Credentials and region are required, so that boto3 never falls back to its other sources for them."""
    options = {"bucket_name": name, "endpoint_url": env.str("STUDYVAULT_S3_ENDPOINT", "") or None}
    options["location"] = env.str("STUDYVAULT_S3_PREFIX", "").strip("/")
    for option, suffix in (
        ("region_name", "REGION"),
        ("access_key", "ACCESS_KEY"),
        ("secret_key", "SECRET_KEY"),
    ):
        options[option] = env.str(f"STUDYVAULT_S3_{suffix}", "")
        if not options[option]:
            raise Refusal(
                f"STUDYVAULT_S3_BUCKET is set, so STUDYVAULT_S3_{suffix} is needed too.",
                code="s3_setting_missing",
                variable=f"STUDYVAULT_S3_{suffix}",
            )
    return {"BACKEND": "studyvault.apps.vault.s3.BucketStorage", "OPTIONS": options}


DATABASES = {
    "default": _parse_database_url(env.str("STUDYVAULT_DATABASE_URL", ""))
    | {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}
}

# For each person, study and kind of upload.
UPLOAD_QUOTA_GIB = env.get_number("STUDYVAULT_UPLOAD_QUOTA_GIB", 20, minimum=0)

_bucket_name = env.str("STUDYVAULT_S3_BUCKET", "")
_file_system_config = {
    "BACKEND": "studyvault.apps.vault.storage.DurableFileSystemStorage",
    "OPTIONS": {"location": SEALED_DIR},
}
SEALED_STORAGE_DESCRIPTION = f"The bucket {_bucket_name}" if _bucket_name else f"The folder {SEALED_DIR}"
STORAGES = {
    "default": _build_s3_config(_bucket_name) if _bucket_name else _file_system_config,
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
