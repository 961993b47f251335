"""The sealed documents that accompany a matrix of measurements."""

from pydantic import Field

from studyvault.display.numbers import format_count
from studyvault.errors import Problem
from studyvault.records.base import Document, Record
from studyvault.records.measurements import Measurements
from studyvault.records.read_options import ReadOptions
from studyvault.records.reading import Reading


class UploadSettings(Record):
    """The uploader's description of the files."""

    title: str = Field(
        min_length=1, max_length=60, title="Title", description="Everyone who gets the measurements sees it."
    )
    id_column: str | None = Field(
        default=None,
        title="ID column",
        description="Needed only if it is neither the first column nor named as in the manifest.",
    )
    batch_column: str | None = Field(
        default=None, title="Batch column", description="In the samples sheet, or else in the table."
    )
    run_order_column: str | None = Field(
        default=None, title="Run order column", description="The number or time of each measurement."
    )
    replicate_column: str | None = Field(
        default=None, title="Replicate column", description="For a table with several rows a specimen."
    )
    exclude: list[str] = Field(
        default=[], title="Columns to leave out", description="Columns of numbers that are not features."
    )
    include: list[str] = Field(
        default=[],
        title="Columns to keep",
        description="Needed only for a feature that looks like a row index, an ID, a batch or a run order.",
    )
    quantity: str | None = Field(
        default=None,
        title="Quantity",
        description="Where each run has several columns, the one to read, such as height.",
    )
    samples_sheet: str | None = Field(
        default=None,
        title="Worksheet of the samples sheet",
        description="Needed only if that workbook holds several tables.",
    )


class UploadRequest(Document):
    file_name: str
    reading: UploadSettings
    options: ReadOptions = ReadOptions()


class UploadCheck(Document):
    """The result of parsing an upload. Only the uploader may open it, since it quotes the files."""

    readings: list[Reading] = []
    notes: list[str] = []
    problems: list[Problem] = []


class RunLayout(Document):
    """Each specimen's batch and position in the run order, where supplied. No release includes them."""

    batch: dict[str, str] | None = None
    run_order: dict[str, float] | None = None


class Label(Document):
    """Enough to list a set without opening its matrix."""

    title: str
    specimens: int
    rows: int
    features: int
    spectra: bool
    limit_count: int | None = None
    """The number of cells beyond a detection limit. None in a label that release 0.1.0 wrote."""

    @classmethod
    def from_measurements(cls, title: str, measurements: Measurements) -> Label:
        return cls(
            title=title,
            specimens=len(set(measurements.keys)),
            rows=len(measurements.keys),
            features=len(measurements.features),
            spectra=measurements.spectra,
            limit_count=len(measurements.limits or ()),
        )

    @property
    def predates_limit_marks(self) -> bool:
        """Whether release 0.1.0 parsed this table, overwriting limit marks and the values between limits."""
        return self.limit_count is None and not self.spectra

    @property
    def shape(self) -> str:
        if self.spectra:
            text = (
                f"{format_count(self.rows, 'spectrum', 'spectra')} of {format_count(self.features, 'point')}"
            )
        else:
            text = f"{format_count(self.rows, 'row')} of {format_count(self.features, 'feature')}"
        text += f", from {format_count(self.specimens, 'specimen')}"
        if self.predates_limit_marks:
            return f"{text}; read by release 0.1.0, which overwrote values in any feature with limit marks"
        if self.limit_count:
            return f"{text}, with {format_count(self.limit_count, 'value')} beyond a detection limit"
        return text
