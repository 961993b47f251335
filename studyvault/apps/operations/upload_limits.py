"""The largest request that each route accepts."""

from django.urls import Resolver404, resolve

from studyvault.tables.limits import MAX_FILE_BYTES

# For labels, arrivals and any other table that a web process parses itself.
DEFAULT_LIMIT_BYTES = 64 << 20
LIMIT_BYTES_BY_ROUTE = {
    # Predictions with their attachments.
    **dict.fromkeys(["study:upload", "api:upload_predictions"], 256 << 20),
    # Manifests and cohorts, which may have a million rows.
    **dict.fromkeys(
        ["study:manifest", "api:upload_manifest", "study:upload_cohort", "api:preparation.draw_sample"],
        512 << 20,
    ),
    **dict.fromkeys(["study:upload_measurements", "api:measurements.add_upload"], MAX_FILE_BYTES),
}


def get_limit_bytes(path: str) -> int:
    try:
        return LIMIT_BYTES_BY_ROUTE.get(resolve(path).view_name, DEFAULT_LIMIT_BYTES)
    except Resolver404:
        return DEFAULT_LIMIT_BYTES
