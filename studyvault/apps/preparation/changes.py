"""The two-signature change that fixes teams' codes and plate layouts."""

from collections.abc import Iterator

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.preparation.computations.labels import check_labels
from studyvault.apps.preparation.computations.layouts import draw_layout
from studyvault.apps.preparation.computations.tranche_layouts import draw_tranche_layout
from studyvault.apps.preparation.documents.layouts import LayoutRequest
from studyvault.apps.preparation.models import Layout
from studyvault.apps.preparation.presenters.layouts import describe_layout
from studyvault.apps.preparation.selectors.layouts import require_layout_allowed
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import releases
from studyvault.apps.studies.changes import Change, Facts, Files
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal, Stage, Study
from studyvault.apps.studies.permissions import require_signed_plan
from studyvault.apps.vault.actions import seal_file
from studyvault.display import Paragraph, Section
from studyvault.errors import Refusal
from studyvault.records.manifest import Manifest
from studyvault.records.release import Split

LAYOUT_EVENT = "specimens.laid_out"


class LayoutChange(Change):
    kind = "layout"

    def get_title(self, proposal: Proposal) -> str:
        names = proposal.study.teams.filter(id__in=proposal.facts["teams"]).values_list("name", flat=True)
        return f"Lay out the plates of {', '.join(names)}"

    def describe_effect(self, proposal: Proposal) -> str:
        return (
            "These teams' codes and run order are fixed, so that their tubes can be labelled. Each gets its plate "
            "map with its first release, by code alone. No team learns any outcome, or which tubes are duplicates "
            "or pooled controls."
        )

    def check_allowed(self, study: Study, facts: Facts) -> None:
        require_layout_allowed(study)
        if coded_team := study.teams.filter(id__in=facts["teams"]).exclude(key=None).first():
            raise Refusal(
                f"{coded_team.name} already has its codes, and codes never change.",
                code="team_has_codes",
                team=coded_team.name,
            )

    def prepare_files(self, job: Job, proposal: Proposal) -> Files:
        study = proposal.study
        assert study.manifest is not None and study.split is not None
        request = gate.load_document(LayoutRequest, job, proposal.files["request"], "release")
        manifest = gate.load_document(Manifest, job, study.manifest.file, "release")
        stored_split = gate.load_document(Split, job, study.split, "release")
        split = stored_split if require_signed_plan(study).step2 else None
        secret, files, preview_sections = gate.read_file(job, study.secret, "release"), Files(), []
        for team in study.teams.filter(id__in=proposal.facts["teams"]):
            key, plates, randomisation = (
                draw_tranche_layout(request, manifest, stored_split, secret, team.prefix)
                if stored_split.tranches
                else draw_layout(request, manifest, split, secret, team.prefix)
            )
            files[f"key/{team.id}"] = seal_file(key, study_id=study.id, kind="code_key", team_id=team.id)
            files[f"plates/{team.id}"] = seal_file(
                plates, study_id=study.id, kind="plate_map", team_id=team.id
            )
            files[f"layout/{team.id}"] = seal_file(randomisation, study_id=study.id, kind="layout")
            preview_sections.append(describe_layout(team.name, randomisation, key, plates, manifest, split))
            if request.labels:
                files["leak_check"] = seal_file(
                    check_labels(key, manifest), study_id=study.id, kind="leak_check"
                )
        return files | releases.seal_preview(study, preview_sections)

    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        releases.apply_releases(study, entry)
        files = entry.header.files
        for team in entry.header.facts["teams"]:
            plates, randomisation = files[f"plates/{team}"].id, files[f"layout/{team}"].id
            Layout.objects.create(team_id=team, plates_id=plates, drawing_id=randomisation, entry=entry)
        return {}


def get_layout_guard_failures(study: Study) -> Iterator[str]:
    if study.proposals.filter(kind=LayoutChange.kind, state=Proposal.State.OPEN).exists():
        yield "A layout of plates is waiting to be signed or withdrawn."


def describe_teams_without_plates(viewer: Viewer, proposal: Proposal) -> Iterator[Section]:
    """Warn both signers of the first step, since no layout is possible once it opens."""
    study = viewer.study
    if proposal.kind != "stage" or study.stage != Stage.SETUP:
        return
    if names := [team.name for team in study.teams.filter(key=None)]:
        text = (
            f"No plates are laid out for {', '.join(names)}, and none can be once this step opens: there will be "
            "no run order, labels, blind duplicates or shipping list. If tubes go to a lab, withdraw this proposal "
            "and lay out its plates first."
        )
        # Where no team has plates, the study probably ships no tubes.
        has_plates = study.teams.exclude(key=None).exists()
        yield Section(
            title="Teams without plates",
            blocks=[Paragraph(text=text, tone="serious" if has_plates else "warning")],
        )
