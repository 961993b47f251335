"""A measurement matrix as it is stored: a short JSON header, then the numbers, then the limit marks."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Literal, Self

import numpy as np
from pydantic import Field, ValidationError

from studyvault.errors import Refusal
from studyvault.records.base import Document
from studyvault.records.limit_marks import Indices, LimitMarks

MAGIC = b"SVMATRIX"


class _Header(Document):
    keys: list[str]
    runs: list[str]
    replicates: list[int]
    features: list[str]
    mz: list[float] | None
    retention_time: list[float] | None
    spectra: bool
    dtype: Literal["<f4", "<f8"]
    limit_count: int = Field(default=0, ge=0)


@dataclass(frozen=True, eq=False)
class Measurements:
    """One row of `values` for each key (a source ID, pseudonym or code), run and replicate; NaN is missing.

    By default, `runs` are blank and `replicates` count each key's rows from 1. `spectra` says that the features
    are the successive points of raw spectra.

    `limits` lists the cells that lie beyond a detection limit, and is None if there is none. In those cells
    `values` holds a fill that ranks below, or above, every measured value of the column.
    """

    keys: list[str]
    features: list[str]
    values: np.ndarray
    runs: list[str] = field(default_factory=list)
    replicates: list[int] = field(default_factory=list)
    mz: np.ndarray | None = None
    retention_time: np.ndarray | None = None
    spectra: bool = False
    limits: LimitMarks | None = None

    def __post_init__(self) -> None:
        row_count, column_count = len(self.keys), len(self.features)
        object.__setattr__(self, "runs", self.runs or [""] * row_count)
        object.__setattr__(
            self, "replicates", self.replicates or _number_occurrences(zip(self.keys, self.runs, strict=True))
        )
        if self.values.shape != (row_count, column_count):
            raise ValueError(f"values must have shape {(row_count, column_count)}, got {self.values.shape}")
        if self.values.dtype not in (np.float32, np.float64):
            raise ValueError(f"values must have dtype float32 or float64, got {self.values.dtype}")
        if len(set(zip(self.keys, self.runs, self.replicates, strict=True))) < row_count:
            raise ValueError("keys, runs and replicates must identify each row uniquely")
        if len(set(self.features)) < column_count:
            raise ValueError("features must be unique")
        for name, axis in (("mz", self.mz), ("retention_time", self.retention_time)):
            if axis is not None and axis.shape != (column_count,):
                raise ValueError(f"{name} must have shape {(column_count,)}, got {axis.shape}")
            if axis is not None and not np.isfinite(axis).all():
                raise ValueError(f"{name} must be finite")
        if self.spectra and (self.mz is None or (np.diff(self.mz) <= 0).any()):
            raise ValueError("mz must be strictly increasing if spectra is true")
        if any(np.isinf(block).any() for block in _split_row_blocks(self.values)):
            raise ValueError("values must not be infinite")
        object.__setattr__(self, "limits", self.limits or None)
        if self.limits:
            for indices, size in ((self.limits.rows, row_count), (self.limits.columns, column_count)):
                if indices.min() < 0 or indices.max() >= size:
                    raise ValueError(f"limits must lie within the matrix, {row_count:,} by {column_count:,}")

    def take(self, rows: Sequence[int], keys: Sequence[str]) -> Self:
        """These rows under new keys, in key order, with nothing left of their old names, runs or order.

        A key's replicates are ordered and numbered by their digests. A row may be taken more than once.
        """
        pairs, counts = list(zip(keys, rows, strict=True)), Counter(keys)
        digests = {row: self._hash_row(row) for key, row in pairs if counts[key] > 1}
        pairs.sort(key=lambda pair: (pair[0], digests.get(pair[1], b"")))
        indices = np.array([row for _, row in pairs], np.intp)
        return replace(
            self,
            keys=[key for key, _ in pairs],
            runs=[],
            replicates=[],
            values=self.values[indices],
            limits=self.limits and self.limits.take_rows(indices),
        )

    def take_features(self, columns: Indices) -> Self:
        """The features with these indices, with their axes and limit marks."""
        columns = np.asarray(columns, np.intp)
        return replace(
            self,
            features=[self.features[column] for column in columns],
            values=self.values[:, columns],
            mz=None if self.mz is None else self.mz[columns],
            retention_time=None if self.retention_time is None else self.retention_time[columns],
            limits=self.limits and self.limits.take_columns(columns),
        )

    def _hash_row(self, row: int) -> bytes:
        """Covers the marks, since replicates that differ only in a limit would otherwise keep their order."""
        digest = sha256(_encode_values(self.values[row]))
        if marks := self.limits:
            span = marks.get_row_slice(row)
            columns = marks.columns[span]
            digest.update(LimitMarks(0 * columns, columns, marks.sides[span], marks.values[span]).to_bytes())
        return digest.digest()

    def discard_values(self) -> None:
        """Release the matrix, for `fit(consume=True)`. Any later access to `values` raises AttributeError."""
        object.__delattr__(self, "values")

    def to_bytes(self) -> bytes:
        output = io.BytesIO()
        output.writelines(self.chunks())
        return output.getvalue()

    def chunks(self) -> Iterator[bytes]:
        """The stored form, in chunks. Equal measurements give equal bytes."""
        header = _Header(
            keys=self.keys,
            runs=self.runs,
            replicates=self.replicates,
            features=self.features,
            mz=None if self.mz is None else self.mz.tolist(),
            retention_time=None if self.retention_time is None else self.retention_time.tolist(),
            spectra=self.spectra,
            dtype="<f4" if self.values.dtype == np.float32 else "<f8",
            limit_count=len(self.limits or ()),
        )
        text = header.model_dump_json(exclude=None if self.limits else {"limit_count"}).encode()
        text += b" " * (-len(text) % 8)  # Aligns the values, so that they can be read without a copy.
        yield MAGIC + len(text).to_bytes(8, "little") + text
        yield from map(_encode_values, _split_row_blocks(self.values))
        if self.limits:
            yield self.limits.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The values are a read-only view of `data`."""
        if data[:8] != MAGIC:
            raise Refusal("The file does not hold stored measurements.", code="not_stored_measurements")
        start = 16 + int.from_bytes(data[8:16], "little")
        try:
            header = _Header.model_validate_json(data[16:start])
            row_count, column_count = len(header.keys), len(header.features)
            values = np.frombuffer(data, header.dtype, row_count * column_count, start).reshape(
                row_count, column_count
            )
            limits = LimitMarks.from_bytes(memoryview(data)[start + values.nbytes :])
            if len(limits) != header.limit_count:
                raise ValueError(f"limit_count is {header.limit_count}, but {len(limits)} marks follow")
            mz, times = (
                None if axis is None else np.array(axis) for axis in (header.mz, header.retention_time)
            )
            return cls(
                header.keys,
                header.features,
                values,
                header.runs,
                header.replicates,
                mz,
                times,
                header.spectra,
                limits,
            )
        except ValidationError, ValueError, OverflowError:
            raise Refusal(
                "The stored measurements are damaged, or are of a later format.",
                code="stored_measurements_damaged",
            ) from None


def _number_occurrences(items: Iterable[object]) -> list[int]:
    """For each item, how many times it has occurred so far, counting from 1."""
    counts: dict[object, int] = {}
    numbers = []
    for item in items:
        counts[item] = number = counts.get(item, 0) + 1
        numbers.append(number)
    return numbers


def _split_row_blocks(values: np.ndarray) -> list[np.ndarray]:
    """Whole rows, about a million values at a time, so that no step copies the matrix."""
    return np.array_split(values, 1 + values.size // 2**20)


def _encode_values(values: np.ndarray) -> bytes:
    """Little-endian, with one bit pattern for NaN and one for zero, since others would reveal the source file."""
    return np.where(np.isnan(values), np.nan, values + 0.0).astype(values.dtype.newbyteorder("<")).tobytes()
