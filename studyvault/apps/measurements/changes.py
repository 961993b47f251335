"""The two-signature change that shares the coordinator's measurements with the teams."""

from collections.abc import Iterator
from dataclasses import replace

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.measurements import model_to_data
from studyvault.apps.measurements.documents import Label
from studyvault.apps.measurements.models import Retirement, Share, Upload
from studyvault.apps.measurements.presenters import describe_shared_copy
from studyvault.apps.measurements.selectors import list_current_shares
from studyvault.apps.measurements.transforms import redact_limit_values, rekey_rows, withhold_features
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import leak_checks, releases
from studyvault.apps.studies.changes import Change, Facts, Files
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal, Stage, Study
from studyvault.apps.studies.permissions import is_model_to_data
from studyvault.apps.studies.selectors.tranches import load_released_codes
from studyvault.apps.vault.actions import seal_file
from studyvault.display import Paragraph, Section
from studyvault.errors import Refusal
from studyvault.records.manifest import Manifest
from studyvault.records.measurements import Measurements
from studyvault.records.release import Note
lazy from studyvault.apps.measurements.leak_variables import MAX_FEATURES, build_variables
lazy from studyvault.apps.measurements.leaks import check_measurements, find_limit_leaks
lazy from studyvault.protocol.leaks.variables import Variable

RETIRED_EVENT = "measurements.retired"
LIMITS_WITHHELD_NOTE = (
    "The detection limits follow the outcome, as they do where each plate has its own limit and holds mostly one "
    "class. Teams therefore get “< LOD” and “> ULOQ” in place of the limits. No measured value changes."
)


def load_shared_variables(
    job: Job, study: Study, manifest: Manifest, excluded_upload: Upload | None = None
) -> list[Variable]:
    """Return the features of the shared tables that are narrow enough to be tested in combination."""
    variables = []
    for share in list_current_shares(study):
        label = gate.load_document(Label, job, share.label_id, "release")
        if share.upload != excluded_upload and label.features <= MAX_FEATURES:
            measurements = Measurements.from_bytes(gate.read_file(job, share.file_id, "release"))
            variables += [
                replace(variable, is_held=True) for variable in build_variables(measurements, manifest)
            ]
    return variables


class SharingChange(Change):
    kind = "measurements"

    def get_title(self, proposal: Proposal) -> str:
        return "Share measurements with the teams"

    def describe_effect(self, proposal: Proposal) -> str:
        if is_model_to_data(proposal.study, 1):
            return model_to_data.SHARING_EFFECT
        return (
            "Each team gets these measurements under its own codes, once it may have its codes. "
            "They get the features that the preview lists, and no file name, row order, samples sheet or outcome."
        )

    def get_basis(self, study: Study) -> Facts:
        return {
            "manifest": study.manifest_id,
            "teams": sorted(study.teams.exclude(key=None).values_list("id", flat=True)),
        }

    def check_allowed(self, study: Study, facts: Facts) -> None:
        super().check_allowed(study, facts)
        if study.stage == Stage.SETUP:
            raise Refusal(
                "Measurements are shared by code, and teams get codes when the first step opens.",
                code="sharing_before_first_step",
            )

    def prepare_files(self, job: Job, proposal: Proposal) -> Files:
        study, upload = proposal.study, Upload.objects.get(id=proposal.facts["upload"])
        assert study.manifest is not None
        manifest = gate.load_document(Manifest, job, study.manifest.file, "release")
        note = gate.load_document(Note, job, proposal.files["note"], "release")
        measurements = withhold_features(
            Measurements.from_bytes(gate.read_file(job, upload.files["parsed"], "release")), note.withheld
        )
        measurements = rekey_rows(measurements, {specimen: specimen for specimen in manifest.specimens})
        label = Label.from_measurements(
            gate.load_document(Label, job, upload.files["label"], "release").title, measurements
        )
        files = {
            "measurements": seal_file(measurements.chunks(), study_id=study.id, kind="measurements"),
            "label": seal_file(label, study_id=study.id, kind="measurement_label"),
        }
        has_leaky_limits = not note.withhold_limits and bool(find_limit_leaks(measurements, manifest))
        if note.withhold_limits or has_leaky_limits:
            # The copy by pseudonym keeps its limits, for the bias scan and for people who hold the outcomes.
            measurements = redact_limit_values(measurements)
        held_columns = leak_checks.load_held_columns(job, study, manifest)
        held = [Variable.from_column(column, is_held=True) for column in held_columns]
        held += load_shared_variables(job, study, manifest, excluded_upload=upload)
        check = check_measurements(measurements, manifest, held)
        check = check.model_copy(update={"notes": [LIMITS_WITHHELD_NOTE] * has_leaky_limits})
        earlier_proposals = study.proposals.filter(kind=self.kind, facts__upload=upload.id)
        files["leak_check"] = seal_file(
            leak_checks.omit_answered_leaks(job, check, earlier_proposals),
            study_id=study.id,
            kind="leak_check",
        )
        if is_model_to_data(study, 1):
            files |= model_to_data.seal_feature_names(study, measurements)
        preview: list[Section] = []
        for team in study.teams.exclude(key=None):
            team_copy = rekey_rows(measurements, load_released_codes(job, team, "release"))
            if is_model_to_data(study, 1):
                files |= model_to_data.seal_team_copies(job, team, team_copy)
            else:
                files[f"measurements/{team.id}"] = seal_file(
                    team_copy.chunks(), study_id=study.id, kind="measurements", team_id=team.id
                )
            preview = preview or [describe_shared_copy(team.name, label, team_copy, len(manifest.specimens))]
            del team_copy  # Free this copy before the next is allocated.
        return files | releases.seal_preview(study, preview, is_blind=True)

    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        files = entry.header.files
        if replaced_upload_id := entry.header.facts.get("retires"):
            _retire_shares(replaced_upload_id, entry)
        for name, file in files.items():
            kind, _, team_id = name.partition("/")
            if kind == "measurements":
                Share.objects.create(
                    upload_id=entry.header.facts["upload"],
                    team_id=team_id or None,
                    file_id=file.id,
                    label_id=files["label"].id,
                    entry=entry,
                )
        return {}


class RetirementChange(Change):
    kind = "retirement"
    needs_preparation = False

    def get_title(self, proposal: Proposal) -> str:
        return "Retire shared measurements"

    def describe_effect(self, proposal: Proposal) -> str:
        return "Every member sees that the set is retired."

    def get_basis(self, study: Study) -> Facts:
        return {"shares": Share.objects.filter(upload__study=study, team=None, retirement=None).count()}

    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        _retire_shares(entry.header.facts["retires"], entry)
        return {}


def describe_retired_set(viewer: Viewer, proposal: Proposal) -> Iterator[Section]:
    """Name the set that a retirement, or a sharing that replaces it, would retire."""
    if upload_id := proposal.facts.get("retires"):
        share = Share.objects.filter(upload=upload_id).latest("entry__position")
        text = (
            f"“{gate.load_document(Label, viewer.user, share.label, 'review').title}” is no longer offered for "
            "download, runs or benchmark rules. Teams may have used it, so its bias findings stay in the report."
        )
        yield Section(title="The set that is retired", blocks=[Paragraph(text=text, tone="warning")])


def _retire_shares(upload_id: str, entry: Entry) -> None:
    for share in Share.objects.filter(upload=upload_id, retirement=None):
        Retirement.objects.create(share=share, entry=entry)
