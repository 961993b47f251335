"""What is recorded about a run of a model package, and about a model's earlier lock."""

from studyvault.records.base import Document, Record


class RuntimeVersions(Record):
    """`language` includes its version. `libraries` maps each installed library to its version."""

    name: str
    language: str
    libraries: dict[str, str]


class PackageRecord(Document):
    """One check or application of the package with the SHA-256 `digest`.

    `error` is empty unless it failed, and `instabilities` is empty if it is frozen. `log` is the end of what it printed.
    """

    digest: str
    runtime: RuntimeVersions
    error: str = ""
    instabilities: list[str] = []
    log: str = ""


class Provenance(Record):
    """The lock in an earlier study from which the site copied a model.

    `position` and `entry_hash` identify its public entry there. `model_digest` is the SHA-256 of its settings.
    """

    study: str
    study_name: str
    lock: str
    position: int
    entry_hash: str
    locked_at: str
    model_digest: str

    def describe(self) -> str:
        return (
            f"The model is entered unchanged from “{self.study_name}”, where it was locked on {self.locked_at} "
            f"as public entry {self.position} (hash {self.entry_hash})."
        )


class FeatureNames(Document):
    """The features of a shared set whose validation rows the teams do not get."""

    names: list[str]
