"""Emergency unblinding: the outcomes of named specimens, for one named person."""

from collections.abc import Sequence

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import releases
from studyvault.apps.studies.actions.proposals import open_proposal, require_reason
from studyvault.apps.studies.audit import action
from studyvault.apps.studies.changes import Change, Facts, Files
from studyvault.apps.studies.documents import DisclosureRequest
from studyvault.apps.studies.exposure import record_exposure
from studyvault.apps.studies.models import Exposure, Member, Proposal, Release, Role, Study
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.studies.presenters.sheets import describe_sheet
from studyvault.apps.vault.actions import seal_file
from studyvault.apps.vault.models import SealedFile
from studyvault.errors import BadInput, Problem, Refusal
from studyvault.protocol import codes, sheets
from studyvault.records.manifest import Identities, Manifest
from studyvault.records.release import CodeKey, Note, Subjects

# The name under which a proposal and its ledger entry store the `DisclosureRequest`.
_REQUEST_FILE = "wanted"


class Disclosure(Change):
    kind = "disclosure"
    is_exclusive = False

    def get_title(self, proposal: Proposal) -> str:
        return f"Emergency unblinding for {proposal.study.members.get(id=proposal.facts['member']).label}"

    def describe_effect(self, proposal: Proposal) -> str:
        return (
            "This one person learns the outcomes of the named specimens, for good. Every member sees that it "
            "happened. A later lock by their team that is scored on those subjects is exploratory."
        )

    def check_allowed(self, study: Study, facts: Facts) -> None:
        super().check_allowed(study, facts)
        _get_recipient(study, facts["member"])

    def prepare_files(self, job: Job, proposal: Proposal) -> Files:
        study = proposal.study
        _, key = _get_recipient(study, proposal.facts["member"])
        assert study.manifest is not None
        manifest = gate.load_document(Manifest, job, study.manifest.file, "release")
        request = gate.load_document(DisclosureRequest, job, proposal.files[_REQUEST_FILE], "release")
        specimens = set(request.specimens)
        sheet = sheets.build_disclosure_sheet(
            manifest, gate.load_document(CodeKey, job, key, "release"), specimens
        )
        pairs = zip(manifest.specimens, manifest.subjects, strict=True)
        subjects = Subjects(
            subjects=sorted({subject for specimen, subject in pairs if specimen in specimens})
        )
        return {
            "disclosure": seal_file(sheet, study_id=study.id, kind="disclosure"),
            "subjects": seal_file(subjects, study_id=study.id, kind="subjects"),
            **releases.seal_preview(study, [describe_sheet("What this person gets", sheet)]),
        }

    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        person, _ = _get_recipient(study, entry.header.facts["member"])
        files = entry.header.files
        subjects = SealedFile.objects.get(id=files["subjects"].id)
        record_exposure(study, person, Exposure.Extent.NAMED, subjects, "an emergency unblinding")
        Release.objects.create(study=study, person=person, file_id=files["disclosure"].id, entry=entry)
        return {}


def build_corrections(job: Job, study: Study, manifest: Manifest) -> Files:
    """Rebuild each emergency unblinding for an amended `manifest`, since someone may be acting on the old value.

    It is issued whether or not it changed: every member sees which files an entry names.
    """
    files: Files = {}
    disclosures = study.releases.filter(entry__event="specimens.disclosed").select_related("entry")
    for index, release in enumerate(disclosures):
        member = study.members.filter(user=release.person, left_at=None).first()
        if member is not None:
            key = gate.load_document(CodeKey, job, _get_recipient(study, member.id)[1], "amend")
            request_id = release.entry.header.files[_REQUEST_FILE].id
            request = gate.load_document(DisclosureRequest, job, request_id, "amend")
            sheet = sheets.build_disclosure_sheet(manifest, key, set(request.specimens))
            files[f"disclosure/{release.person_id}/{index}"] = seal_file(
                sheet, study_id=study.id, kind="disclosure"
            )
    return files


def release_corrections(study: Study, entry: Entry) -> None:
    for name, file in entry.header.files.items():
        if name.startswith("disclosure/"):
            Release.objects.create(study=study, person_id=name.split("/")[1], file_id=file.id, entry=entry)


@action("propose_disclosure")
def propose_disclosure(
    *, user: User, study: Study, member: Member, specimens: Sequence[str], reason: str
) -> Proposal:
    """`specimens` are source IDs, or codes of the person's team."""
    require_member(user, study, Role.COORDINATOR)
    person, key_file = _get_recipient(study, member.id)
    assert study.manifest is not None
    source_ids = gate.load_document(Identities, user, study.manifest.identities, "disclose").source_ids
    key = gate.load_document(CodeKey, user, key_file, "disclose")
    specimens_by_source_id = {source_id: specimen for specimen, source_id in source_ids.items()}
    specimens_by_code = {
        codes.simplify_label(code): specimen
        for code, specimen in key.aliquots.items()
        if specimen in source_ids
    }
    specimens_by_name = {
        name: specimens_by_source_id.get(name) or specimens_by_code.get(codes.simplify_label(name))
        for name in map(str.strip, specimens)
        if name
    }
    if unknown_names := [name for name, specimen in specimens_by_name.items() if specimen is None]:
        raise BadInput(
            Problem(f"“{name}” is neither a source ID nor the code of one of this team's specimens.")
            for name in unknown_names
        )
    if not specimens_by_name:
        raise Refusal("Name at least one specimen.", code="specimens_required")
    request = DisclosureRequest(specimens=sorted(set(filter(None, specimens_by_name.values()))))
    files = {
        _REQUEST_FILE: seal_file(request, study_id=study.id, kind="subjects"),
        "note": seal_file(Note(reason=require_reason(reason)), study_id=study.id, kind="note"),
    }
    facts = {"member": member.id, "person": person.id}
    return open_proposal(Disclosure(), user, study, lambda: ("specimens.disclosed", facts), files)


def _get_recipient(study: Study, member_id: str) -> tuple[User, SealedFile]:
    member = study.members.filter(id=member_id, role=Role.INVESTIGATOR, left_at=None).first()
    if member is None or member.user is None or member.team is None:
        raise Refusal("An emergency unblinding is for a current investigator.", code="not_investigator")
    if member.team.key is None:
        raise Refusal("The team has no codes yet, so there is nothing to unblind.", code="no_codes")
    return member.user, member.team.key
