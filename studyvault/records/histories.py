"""Which rows of a sheet or a lock are draws of one subject, and in what order."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from studyvault.records.base import Record

# The columns of a release that replace the manifest's time of draw.
SERIES, DRAW, ELAPSED_TIME = HISTORY_COLUMNS = "series", "draw", "time_since_first_draw"


class Histories(Record):
    """One item a row. Rows with one number in `series` share a subject, and `draws` rises with time."""

    series: list[int]
    draws: list[float]

    def take(self, rows: Sequence[int]) -> Histories:
        return Histories(series=[self.series[row] for row in rows], draws=[self.draws[row] for row in rows])


def define_serial_field() -> Any:
    """A field that is stored only in a serial study, so that other studies' documents are unchanged."""
    return Field(default=None, exclude_if=lambda value: value is None)
