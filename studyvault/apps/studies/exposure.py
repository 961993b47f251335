"""Who may know which outcomes. Exposure is permanent, and follows a person across studies of the same subjects."""

from django.db.models import QuerySet

from studyvault.apps.accounts.models import User
from studyvault.apps.studies.audit import append_ledger_entry
from studyvault.apps.studies.models import Exposure, Member, Read, Role, Study, Team
from studyvault.apps.studies.restores import list_unaccounted_studies
from studyvault.apps.vault.models import SealedFile
from studyvault.errors import Refusal
from studyvault.protocol.scoring import LockExposure


class ExposureNotAccepted(Refusal):
    """The request would be the user's first exposure. It succeeds once they have called `accept_exposure`."""

    # It asks a question and denies nothing, so the ledger does not list it among the refusals.
    recorded = True

    def __init__(self) -> None:
        super().__init__(
            "This shows outcomes or results, and you have seen none yet. Seeing them is recorded and cannot be "
            "undone. Once a statistician has seen them, any plan that is signed later is exploratory.",
            code="exposure_not_accepted",
        )


def record_exposure(study: Study, user: User, extent: Exposure.Extent, file: SealedFile, reason: str) -> None:
    """Record the exposure unless it exists. Call it inside `lock_study`, before `user` can see anything."""
    existing = Exposure.objects.filter(study=study, user=user, extent=extent)
    if extent != Exposure.Extent.ALL:
        existing = existing.filter(file=file)
    if not existing.exists():
        facts = {"person": user.id, "extent": extent.value, "reason": reason}
        entry = append_ledger_entry(study, "staff", "exposed", user, facts, {"subjects": file})
        Exposure.objects.create(study=study, user=user, extent=extent, file=file, reason=reason, entry=entry)


def list_family_exposures(study: Study) -> QuerySet[Exposure]:
    return Exposure.objects.filter(study__family=study.family)


def list_user_exposures(family: str, user_id: str) -> QuerySet[Exposure]:
    return Exposure.objects.filter(study__family=family, user=user_id)


def list_member_exposures(study: Study) -> QuerySet[Exposure]:
    exposures = list_family_exposures(study).filter(user__in=study.members.values("user"))
    return exposures.select_related("user", "entry", "study")


def list_source_file_ids(user: User, study: Study) -> list[str]:
    """The files that `user` is exposed to. Their work may derive from these, so its readers must be exposed too."""
    return [exposure.file_id for exposure in list_user_exposures(study.family, user.id)]


def list_team_exposures(team: Team) -> list[LockExposure]:
    """The exposures of everyone who has ever been on the team.

    A lost period with no account counts as an exposure to every subject. It has no file.
    """
    investigator_ids = _list_all_investigator_ids(team)
    exposures = list_family_exposures(team.study).filter(user__in=investigator_ids)
    return [
        LockExposure.model_validate(
            {
                "person": exposure.user_id,
                "study": exposure.study_id,
                "extent": exposure.extent if exposure.study_id == team.study_id else "carried",
                "file": exposure.file_id,
            }
        )
        for exposure in exposures.order_by("user_id", "file_id")
    ] + [
        LockExposure(person=person, study=study.id, extent="carried", file="")
        for study in list_unaccounted_studies(team.study.family)
        for person in sorted(set(investigator_ids))
    ]


def list_summary_reads(team: Team) -> list[dict[str, str]]:
    """Who on the team has read the summary of another study of the same subjects."""
    other_studies = Study.objects.filter(family=team.study.family).exclude(id=team.study_id).values("id")
    reads = Read.objects.filter(
        user__in=_list_all_investigator_ids(team), file__kind="summary", file__study_id__in=other_studies
    )
    pairs = sorted(set(reads.values_list("user_id", "file__study_id")))
    return [{"person": person, "study": study} for person, study in pairs]


def list_exposed_statisticians(study: Study) -> list[str]:
    """The IDs of those who are or were the study's statistician and have seen an outcome or a result."""
    statisticians = Member.objects.filter(study=study, role=Role.STATISTICIAN).values("user")
    if list_unaccounted_studies(study.family):
        return sorted(set(statisticians.exclude(user=None).values_list("user_id", flat=True)))
    exposures = list_family_exposures(study).filter(user__in=statisticians)
    return sorted(set(exposures.values_list("user_id", flat=True)))


def _list_all_investigator_ids(team: Team) -> list[str]:
    """Includes those who have left."""
    members = Member.objects.filter(team=team, role=Role.INVESTIGATOR, user__isnull=False)
    return list(members.values_list("user_id", flat=True))
