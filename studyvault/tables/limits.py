"""The size limits of a table's file."""

from typing import Literal

from studyvault.errors import Refusal

MAX_FILE_BYTES = 2 << 30
"""Applies to the file as it is uploaded, and again to its decompressed content."""
MAX_WORKBOOK_BYTES = 1 << 30
MAX_LINE_LENGTH = 32 << 20
MAX_SPECIMENS = 1_000_000
MAX_FEATURES = 200_000
MARGIN = 1_000
"""Extra columns allowed for IDs and covariates, and extra rows allowed for titles and footnotes."""
MAX_LONG_ROWS = 20_000_000
MAX_EMPTY_ROWS = 2_000_000
MAX_CELLS = 250_000_000
MAX_SHEET_CELLS = 20_000_000
MAX_SHEET_TEXT_BYTES = 256 << 20
"""Counts a shared or repeated text once for each cell that shows it."""
MAX_LAYOUT_PROBLEMS = 1_000
"""The most problems that one check of the rows or column names reports."""


def check_count(count: int, limit: int, unit: str, advice: str = "Split it into smaller files.") -> None:
    if count > limit:
        raise Refusal(
            f"The file has more than {limit:,} {unit}, which is the limit. {advice}",
            code="file_limit_exceeded",
            limit=limit,
            unit=unit,
        )


def check_file_size(size: int, verb: Literal["holds", "unpacks to"]) -> None:
    if size > MAX_FILE_BYTES:
        raise Refusal(
            f"The file {verb} more than {MAX_FILE_BYTES / 2**30:g} GiB, which is the limit.",
            code="file_too_large" if verb == "holds" else "unpacked_file_too_large",
            limit=MAX_FILE_BYTES,
        )
