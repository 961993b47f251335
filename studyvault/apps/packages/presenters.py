"""Locked packages and re-entered models, for their page and the full report."""

from collections.abc import Iterator

from studyvault.apps.packages.selectors import LockedPackage, iter_locked_packages, read_feature_names
from studyvault.apps.studies.entitlement import Viewer
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.tables.formatting import format_list

MAX_LISTED_FEATURES = 200


def describe_packages(viewer: Viewer) -> Iterator[Section]:
    for item in iter_locked_packages(viewer):
        title = (
            f"{item.team}, Step {item.step}, model {item.number}: {'package' if item.check else 'provenance'}"
        )
        yield Section(title=title, blocks=list(_iter_blocks(item)))


def describe_model_to_data(viewer: Viewer) -> Iterator[Section]:
    if viewer.study.signed_plan and viewer.study.signed_plan.model_to_data:
        texts = [
            "Teams do not get the validation measurements. Each locks a package, which the site applies once the "
            "step has closed. A team learns how that went only by unblinding."
        ]
        if names := read_feature_names(viewer):
            texts.append(
                "A package can use the numeric columns of the team's release, and these shared features: "
                f"{format_list(names, MAX_LISTED_FEATURES)}."
            )
        yield Section(title="Model to data", blocks=[Paragraph(text=text) for text in texts])


def _iter_blocks(item: LockedPackage) -> Iterator[Block]:
    if item.provenance:
        yield Paragraph(text=item.provenance.describe())
    record = item.application or item.check
    if record is None:
        return
    frozen_text = " ".join(["NO.", *record.instabilities]) if record.instabilities else "Yes"
    rows = [
        ["Digest", record.digest],
        ["Runtime", f"{record.runtime.language} (“{record.runtime.name}”)"],
        ["Failure", f"{record.error} Every assay counts as failed."]
        if record.error
        else ["Frozen", frozen_text],
        *([["It printed", record.log]] if record.log else []),
    ]
    caption = "Applied by the site to the validation data" if item.application else "Checked before signing"
    yield Table(caption=caption, columns=["Item", "Value"], rows=rows)
    libraries = ", ".join(f"{name} {version}" for name, version in record.runtime.libraries.items())
    yield Paragraph(text=f"The runtime's libraries: {libraries}.", tone="note")
