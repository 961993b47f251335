"""Builds a release's files in a worker, and applies the release once two people have signed."""

from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import gate, tranches
from studyvault.apps.studies.actions.leak_checks import check_step_release
from studyvault.apps.studies.analyses import build_scored_lock, list_main_results
from studyvault.apps.studies.changes import Files
from studyvault.apps.studies.documents import Preview
from studyvault.apps.studies.models import Proposal, Release, Study
from studyvault.apps.studies.permissions import require_signed_plan
from studyvault.apps.studies.presenters.sheets import describe_sheet
from studyvault.apps.studies.selectors.tranches import load_split
from studyvault.apps.vault.actions import seal_file
from studyvault.display import Section
from studyvault.errors import Refusal
from studyvault.evaluation import Results, blind_safe_summary
from studyvault.protocol import codes, scoring, sheets
from studyvault.protocol.tranches import select_tranches
from studyvault.records.manifest import Manifest
from studyvault.records.release import CodeKey, Note, Sheet, Split


def build_step_release(
    job: Job, proposal: Proposal, manifest: Manifest, step: int
) -> tuple[Files, list[Section]]:
    """The files to release (new keys, each sheet that differs from the team's last, the leak check), and a preview."""
    study = proposal.study
    split = load_split(job, study, "release")
    manifest = select_tranches(manifest, split)
    withheld = get_withheld_columns(job, proposal)
    columns = sheets.list_blind_columns(manifest, step, withheld)
    files: Files = {}
    sections: list[Section] = []
    for team in study.teams.all():
        if team.key:
            key = gate.load_document(CodeKey, job, team.key, "release")
        else:
            key = codes.build_code_key(
                gate.read_file(job, study.secret, "release"), team.prefix, manifest.specimens
            )
            files[f"key/{team.id}"] = seal_file(key, study_id=study.id, kind="code_key", team_id=team.id)
        team_manifest = select_tranches(manifest, split, tranches.count_released_tranches(team))
        sheet = sheets.build_step_sheet(team_manifest, key, step, withheld, split)
        last_release = team.releases.filter(step__isnull=False).last()
        last_sheet = gate.load_document(Sheet, job, last_release.file, "release") if last_release else None
        if not sheet.to_predict:
            raise Refusal("The release would leave no specimen to predict.", code="nothing_to_predict")
        if sheet != last_sheet:
            files[f"release/{step}/{team.id}"] = seal_file(
                sheet, study_id=study.id, kind="release", team_id=team.id
            )
            sections = sections or [describe_sheet(f"What each team gets (shown for {team.name})", sheet)]
    leak_check = check_step_release(job, study, manifest, columns, split if step == 2 else None)
    files["leak_check"] = seal_file(leak_check, study_id=study.id, kind="leak_check")
    return files, sections


def build_summary(job: Job, study: Study) -> Files:
    results = [
        gate.load_document(Results, job, run.file_id or "", "release") for run in list_main_results(study)
    ]
    return {"summary": seal_file(blind_safe_summary(results), study_id=study.id, kind="summary")}


def build_full_data(job: Job, study: Study, manifest: Manifest) -> tuple[Files, list[Section]]:
    def read_file(file_id: str) -> bytes:
        return gate.read_file(job, file_id, "release")

    split = (
        Split.model_validate_json(read_file(study.split_id))
        if study.split_id and require_signed_plan(study).step2
        else None
    )
    entrants = [
        scoring.load_entrant(build_scored_lock(lock), split, read_file)
        for lock in study.locks.filter(step__lt=3)
    ]
    sheet = sheets.build_full_sheet(manifest, split, entrants)
    file = seal_file(sheet, study_id=study.id, kind="full_data")
    return {"release/3": file}, [describe_sheet("What a person who unblinds gets", sheet)]


def seal_preview(study: Study, sections: list[Section], *, is_blind: bool = False) -> Files:
    """With `is_blind`, `sections` must show only what blind teams are about to get, and reading them exposes nobody."""
    kind = "blind_preview" if is_blind else "preview"
    return {"preview": seal_file(Preview(sections=sections), study_id=study.id, kind=kind)}


def apply_releases(study: Study, entry: Entry) -> None:
    """Assign the keys and releases that a countersigned entry names."""
    for name, file in entry.header.files.items():
        match name.split("/"):
            case ["key", team_id]:
                study.teams.filter(id=team_id).update(key_id=file.id)
            case ["release", step, *team_ids]:
                recipient_id = team_ids[0] if team_ids else None
                Release.objects.create(
                    study=study, team_id=recipient_id, step=int(step), file_id=file.id, entry=entry
                )
            case ["summary"]:
                Release.objects.create(study=study, file_id=file.id, entry=entry)


def get_withheld_columns(job: Job, proposal: Proposal) -> set[str]:
    """A column that was once withheld stays so until Step 3."""
    applied_proposals = proposal.study.proposals.filter(
        state=Proposal.State.DONE, kind__in=["stage", "manifest"]
    )
    note_ids = [applied.files["note"] for applied in applied_proposals] + [proposal.files["note"]]
    notes = [gate.load_document(Note, job, note_id, "release") for note_id in note_ids]
    return {name for note in notes for name in note.withheld}
