"""Warns the signers where the plan's comparator will be missing from the scoring, or from the teams' data."""

from collections.abc import Iterator

from studyvault.apps.measurements.selectors import list_current_shares
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal, Stage
from studyvault.apps.studies.selectors.design import read_outline
from studyvault.display import Paragraph, Section
from studyvault.protocol.shared_comparator import SCORING_START_EVENTS, SHARED_EVENT
from studyvault.records.measurements import Measurements

_OPENED_STEPS = {"stage.step1_opened": 1, "stage.step2_opened": 2}
_RELEASE_TEXTS = {
    "never": "they never get it",
    "with_outcome": "they get it only with the outcome, and so not for the specimens that they predict",
    "step2": "they do not get it until Step 2",
}


def describe_withheld_comparator(viewer: Viewer, proposal: Proposal) -> Iterator[Section]:
    """Say, before a step opens or a set is shared, that teams get the manifest's comparator from neither."""
    study, plan = viewer.study, viewer.study.signed_plan
    if not (
        plan and plan.comparator and viewer.is_staff and proposal.event in (SHARED_EVENT, *_OPENED_STEPS)
    ):
        return
    step = _OPENED_STEPS.get(proposal.event, 1 if study.stage < Stage.STEP2_OPEN else 2)
    columns = read_outline(viewer.user, study).columns
    release = next((column.release for column in columns if column.name == plan.comparator), "step1")
    if release not in ("step1", f"step{step}"):
        text = (
            f"The comparator “{plan.comparator}” is a column of the manifest, so it is left out of shared "
            f"measurements. Under its release class {_RELEASE_TEXTS[release]}. If the teams' models should use it, "
            f"and they do not measure it themselves, amend the manifest to release it at Step {step}."
        )
        yield Section(title="Teams do not get the comparator", blocks=[Paragraph(text=text, tone="warning")])


def describe_missing_comparator(viewer: Viewer, proposal: Proposal) -> Iterator[Section]:
    plan = viewer.study.signed_plan
    is_relevant = proposal.event in (SHARED_EVENT, SCORING_START_EVENTS[1], SCORING_START_EVENTS[2])
    if not (
        plan and plan.shared_comparator and is_relevant and proposal.is_prepared and viewer.holds_outcomes
    ):
        return
    file_ids = [
        share.file_id
        for share in list_current_shares(viewer.study)
        if not hasattr(share, "retirement") and share.upload_id != proposal.facts.get("retires")
    ]
    file_ids += [proposal.files["measurements"]] if proposal.event == SHARED_EVENT else []
    features = (
        gate.read_cached_metadata(_list_features, viewer.user, file_id, "review") for file_id in file_ids
    )
    if not any(plan.shared_comparator in names for names in features):
        text = (
            f"The plan's comparator is the shared measurement “{plan.shared_comparator}”, and no shared set has a "
            "feature of exactly that name. A step that closes without it has no comparator."
        )
        yield Section(title="The comparator is missing", blocks=[Paragraph(text=text, tone="serious")])


def _list_features(content: bytes) -> frozenset[str]:
    return frozenset(Measurements.from_bytes(content).features)
