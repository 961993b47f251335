"""The request that accompanies an uploaded file, and the report of its validation."""

from pydantic import Field

from studyvault.errors import Problem
from studyvault.records.base import Document, Record
from studyvault.records.manifest import ReleaseClass, Role, TimeUnit
from studyvault.records.model import Model
from studyvault.records.packages import Provenance
from studyvault.records.read_options import ReadOptions


class MappedColumn(Record):
    name: str
    role: Role = "covariate"
    release: ReleaseClass = "never"


class Mapping(Record):
    """Which of a manifest's columns mean what. Without `subject`, each specimen is its own subject.

    With `time`, the study is of survival: `outcome` is the event's column, `case` names the values that mean an
    event, `control` those that mean censored, and `competing` those that mean a competing event.
    """

    source_id: str
    subject: str | None = None
    outcome: str
    case: list[str] = Field(min_length=1)
    control: list[str] = []
    other: list[str] = []
    competing: list[str] = []
    time: str | None = None
    time_unit: TimeUnit | None = None
    columns: list[MappedColumn] = []


class PredictionColumns(Record):
    code: str = Field("code", title="Code column")
    score: str = Field("score", title="Score column")
    call: str = Field("call", title="Call column")
    failed: str = Field("failed", title="Failure column")


class DraftRequest(Document):
    """A manifest has a `mapping`, or none yet for a first look. Predictions have a `model`.

    With `has_package`, the first attachment is a model package. Only the site sets `provenance`.
    """

    file_name: str
    options: ReadOptions = ReadOptions()
    mapping: Mapping | None = None
    model: Model | None = None
    columns: PredictionColumns = PredictionColumns()
    attachment_names: list[str] = []
    has_package: bool = False
    provenance: Provenance | None = None


class DraftReport(Document):
    """`values` has the distinct values of each column that has few, for choosing the outcome's."""

    columns: list[str] = []
    rows: list[list[str]] = []
    row_count: int = 0
    sheets: list[str] = []
    values: dict[str, list[str]] = {}
    notes: list[str] = []
    problems: list[Problem] = []
