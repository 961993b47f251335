"""The workbench's stored documents and request schemas."""

from dataclasses import dataclass

from pydantic import Field

from studyvault.discovery.recipe import Recipe
from studyvault.records.base import Document, Record

FILE_KIND = "workbench"
# Sources that are not sets of measurements.
RELEASED, POOLED, NO_SOURCE = "released", "pooled", "none"


class Setup(Record):
    name: str = Field(
        min_length=1, max_length=100, title="Run's name", description="A lock of its model takes this name."
    )
    source: str = Field(
        max_length=20,
        title="Features",
        description="What the features are selected from.",
        json_schema_extra={"choices": "sources"},
    )
    batch: str | None = Field(
        default=None,
        title="Batch column",
        description="Each batch is also held out in turn. Left blank, those of your own upload are used.",
        json_schema_extra={"choices": "columns", "only": "binary"},
    )
    seed: int = Field(
        default=0, ge=0, le=2**53, title="Seed", description="Runs with one seed share their folds."
    )


class RunRequest(Document):
    setup: Setup
    recipe: Recipe
    source_title: str


class Headline(Document):
    """Enough to list a run. With no model, `refusal` says why. `method` is how `estimate` was made.

    `specificity_bound` is as in `RunReport`.
    """

    refusal: str = ""
    inputs: int = 0
    apparent: float | None = None
    estimate: float | None = None
    method: str = ""
    specificity_bound: float | None = None


@dataclass(frozen=True)
class Source:
    id: str
    title: str
    spectra: bool = False


# The name and docstring of this class are published in the OpenAPI document.
class Wanted(Record):
    """Left out, the set is the run's own, and the specimen is that set's first."""

    source: str | None = Field(default=None, title="Measurements", json_schema_extra={"choices": "sources"})
    code: str | None = Field(default=None, max_length=40, title="Specimen")
    low: float | None = Field(default=None, title="From m/z")
    high: float | None = Field(default=None, title="To m/z")
