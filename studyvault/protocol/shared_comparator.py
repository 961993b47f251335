"""A comparator that is a feature of the shared measurements, and not a column of the manifest."""

from collections.abc import Iterable

from studyvault.records.ledger import Header
from studyvault.records.manifest import Column, Manifest
from studyvault.records.measurements import Measurements
from studyvault.records.plan import Plan
from studyvault.records.replicates import average_feature

SHARED_EVENT = "measurements.shared"
SCORING_START_EVENTS = {1: "stage.step1_closed", 2: "stage.step2_closed", 3: "stage.step3_opened"}


def list_measurement_ids(plan: Plan, step: int, public_headers: Iterable[Header]) -> list[str]:
    """Return the sets by pseudonym that may hold the comparator, latest first."""
    entries = list_shared_entries(step, public_headers) if plan.shared_comparator else []
    return [header.files["measurements"].id for header in entries]


def list_shared_entries(step: int, public_headers: Iterable[Header]) -> list[Header]:
    """Return the entries of the sets that were shared, and not retired, when `step` closed, latest first.

    A later set could have been chosen by someone who had seen the results.
    """
    shared: list[Header] = []
    for header in public_headers:
        if header.event == SCORING_START_EVENTS[step]:
            break
        if "retires" in header.facts:
            shared = [earlier for earlier in shared if earlier.facts["upload"] != header.facts["retires"]]
        if header.event == SHARED_EVENT:
            shared.insert(0, header)
    return shared


def add_shared_comparator(manifest: Manifest, plan: Plan, sets: Iterable[Measurements]) -> Manifest:
    """Return `manifest` with the feature from the first of `sets` that has it, as a column that teams hold."""
    name = plan.shared_comparator
    for measurements in sets:
        if name is not None and name in measurements.features:
            numbers = average_feature(measurements, measurements.features.index(name), manifest.specimens)
            column = Column(name=name, role="comparator", release="step1", numbers=numbers)
            return manifest.model_copy(update={"columns": [*manifest.columns, column]})
    return manifest
