"""Measurements as a CSV table or a zip archive, streamed by row so that a large download starts at once."""

import math
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Literal, cast

import numpy as np
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from studyvault.apps.accounts.models import User
from studyvault.apps.measurements.presenters import format_row_marks
from studyvault.apps.measurements.selectors import load_set
from studyvault.apps.studies.models import Study
from studyvault.errors import Refusal
from studyvault.records.measurements import Measurements
from studyvault.records.release import CODE
from studyvault.tables import write_csv

FileFormat = Literal["csv", "zip"]
_BOM = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class StreamedDownload:
    name: str
    chunks: Iterator[bytes]
    media_type: str

    def build_response(self) -> StreamingHttpResponse:
        headers = {"Content-Disposition": content_disposition_header(True, self.name) or "attachment"}
        return StreamingHttpResponse(self.chunks, self.media_type, headers=headers)


def stream_set(user: User, study: Study, set_id: str, file_format: FileFormat) -> StreamedDownload:
    measurements, name = load_set(user, study, set_id, "download"), f"measurements-{set_id}.{file_format}"
    if file_format == "csv":
        return StreamedDownload(name, _stream_table(measurements), "text/csv; charset=utf-8")
    if not measurements.spectra:
        raise Refusal(
            "Only spectra download as an archive. These measurements are a table.",
            code="archive_needs_spectra",
        )
    if measurements.limits:
        raise Refusal(
            "A spectrum file cannot hold these spectra's limit marks. Download them as a table.",
            code="archive_cannot_hold_limit_marks",
        )
    return StreamedDownload(name, _stream_archive(measurements), "application/zip")


def _stream_table(measurements: Measurements) -> Iterator[bytes]:
    index_columns: dict[str, list[str]] = {CODE: measurements.keys}
    if any(measurements.runs):
        index_columns["run"] = measurements.runs
    if max(measurements.replicates) > 1:
        index_columns["replicate"] = list(map(str, measurements.replicates))
    header = write_csv([*index_columns, *measurements.features], [])
    if not "".join(measurements.runs).isascii():
        header = _BOM + header.removeprefix(_BOM)
    yield header
    for row, cells in enumerate(zip(*index_columns.values(), strict=True)):
        texts = _format_values(measurements.values[row])
        for column, mark in format_row_marks(measurements, row).items():
            texts[column] = mark
        yield write_csv(cells, []).removeprefix(_BOM)[:-1] + f",{','.join(texts)}\n".encode()


class _ChunkBuffer(list[bytes]):
    """The minimal writable file interface that `zipfile` needs."""

    def write(self, data: bytes) -> int:
        self.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        pass


def _stream_archive(measurements: Measurements) -> Iterator[bytes]:
    assert measurements.mz is not None
    buffer, mz, has_replicates = (
        _ChunkBuffer(),
        _format_values(measurements.mz),
        len(set(measurements.keys)) < len(measurements.keys),
    )
    replicate_numbers: dict[str, int] = {}
    with zipfile.ZipFile(cast(IO[bytes], buffer), "w") as archive:
        for key, row in zip(measurements.keys, measurements.values, strict=True):
            replicate_numbers[key] = replicate_numbers.get(key, 0) + 1
            lines = "".join(f"{x},{y}\n" for x, y in zip(mz, _format_values(row), strict=True))
            # A bare ZipInfo has a fixed date, so the same set always gives the same bytes.
            entry = zipfile.ZipInfo(f"{key}_{replicate_numbers[key]}.csv" if has_replicates else f"{key}.csv")
            archive.writestr(entry, f"m/z,intensity\n{lines}", zipfile.ZIP_DEFLATED, 1)
            yield b"".join(buffer)
            buffer.clear()
    yield b"".join(buffer)


def _format_values(values: np.ndarray) -> list[str]:
    return ["" if math.isnan(value) else repr(value) for value in values.tolist()]
