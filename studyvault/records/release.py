"""The documents that are released to teams, and the code keys and split from which they are built."""

from studyvault.records.base import Document, Record
from studyvault.records.histories import Histories, define_serial_field

Cell = float | str | None
CODE, PART, OUTCOME = "code", "part", "outcome"
SOURCE_ID = "source_id"
# Stands in for the source ID of a tube that holds no one specimen.
POOL = "pooled control"
# In place of the outcome in a survival study. An event is 1, and a censoring 0.
TIME, EVENT = "time", "event"
# The part of a duplicate or a pool whose specimen is in training.
QUALITY_CONTROL = "quality control"
# The `Leak.test` that compares a corrected column with its earlier version.
CORRECTION_TEST = "correction"


class CodeKey(Document):
    """A team's primary codes, in code order, and the specimen pseudonym of each. Only these are scored.

    `duplicates` gives the specimen of each further aliquot. A pooled control has no specimen: `pools` gives
    the one whose blind columns it shows, so that it looks like any other code.
    """

    codes: list[str]
    specimens: list[str]
    duplicates: dict[str, str] = {}
    pools: dict[str, str] = {}

    @property
    def aliquots(self) -> dict[str, str]:
        """The specimen of each primary and duplicate code, in code order."""
        return self._merge_with_primary_codes(self.duplicates)

    @property
    def displayed_specimens(self) -> dict[str, str]:
        """Every code, in code order, and the specimen whose blind columns it shows."""
        return self._merge_with_primary_codes(self.duplicates | self.pools)

    def _merge_with_primary_codes(self, other_codes: dict[str, str]) -> dict[str, str]:
        return dict(sorted([*zip(self.codes, self.specimens, strict=True), *other_codes.items()]))


class Split(Document):
    """The training part. Every other specimen is in the validation part, which `tranches` may divide."""

    specimens: list[str]
    subjects: list[str]
    tranches: list[list[str]] = []


class Subjects(Document):
    """The subject pseudonyms of an emergency unblinding."""

    subjects: list[str]


class Sheet(Document):
    """A released table, in code order. A lock must cover every code in `to_predict`.

    `same_subject` has the sets of two or more codes that share a subject, among those whose outcome is released.
    `with_outcome` names the columns that follow the outcome, and `pooled` the teams' markers at Step 3.
    """

    codes: list[str]
    columns: dict[str, list[Cell]]
    to_predict: list[str]
    survival: bool = False
    same_subject: list[list[str]] = []
    with_outcome: list[str] = []
    pooled: list[str] = []
    histories: Histories | None = define_serial_field()


class Leak(Record):
    """`test` names the test that found the leak. It is blank in a leak that release 0.1.0 stored."""

    column: str
    message: str
    test: str = ""


class LeakCheck(Document):
    """`leaks` need a signed reason. `notes` tell the signers what was found and needs none."""

    columns: list[str]
    leaks: list[Leak]
    notes: list[str] = []


class Note(Document):
    """What a proposer or countersigner wrote. `absent` gives a reason for each absent team's ID."""

    reason: str = ""
    absent: dict[str, str] = {}
    withheld: list[str] = []
    withhold_limits: bool = False
