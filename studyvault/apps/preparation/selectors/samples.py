"""Read samples and their files."""

from studyvault.apps.accounts.models import User
from studyvault.apps.preparation.documents.samples import SampleRequest, SampleSummary
from studyvault.apps.preparation.models import Sample
from studyvault.apps.studies import gate
from studyvault.apps.studies.models import Role, Study
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.studies.selectors.exports import Download
from studyvault.errors import Refusal
from studyvault.records.drafts import DraftReport


def read_check(user: User, study: Study, sample: Sample) -> tuple[SampleRequest, DraftReport | None]:
    """Return the request of `sample`, and the report on its file once the job has run."""
    report = (
        gate.load_document(DraftReport, user, sample.files["report"], "view")
        if "report" in sample.files
        else None
    )
    return read_request(user, study, sample), report


def read_summary(user: User, sample: Sample) -> SampleSummary:
    return gate.load_document(SampleSummary, user, sample.files["summary"], "view")


def read_sample_file(user: User, study: Study, sample: Sample) -> Download:
    return Download(
        "sample.csv",
        gate.read_file(user, require_drawn_sample(user, study, sample).files["manifest"], "download"),
    )


def list_draws(study: Study) -> list[Sample]:
    """Return every draw that is not a repeat, oldest first."""
    return [sample for sample in study.samples.filter(repeats=None) if sample.drawn]


def get_adopted_sample(study: Study) -> Sample | None:
    """Return the sample whose file is the manifest that the plan was signed on, under any mapping."""
    signed_plan = study.plans.first()
    version = (
        study.manifests.filter(file=signed_plan.entry.header.files["manifest"].id).last()
        if signed_plan
        else study.manifest
    )
    if version is None:
        return None
    return study.samples.filter(draft__files__upload=version.entry.header.files["upload"].id).first()


def list_matching_columns(user: User, study: Study) -> list[str]:
    """Return the columns on which the manifest's controls were matched, if the manifest is a sample."""
    sample = get_adopted_sample(study)
    return [matching.column for matching in read_summary(user, sample).design.match] if sample else []


def read_request(user: User, study: Study, sample: Sample) -> SampleRequest:
    return gate.load_document(SampleRequest, user, study.samples.get(id=sample.id).files["request"], "sample")


def require_drawn_sample(user: User, study: Study, sample: Sample) -> Sample:
    require_member(user, study, Role.COORDINATOR)
    sample = study.samples.get(id=sample.id)
    if not sample.drawn:
        raise Refusal("No sample has been drawn from this upload.", code="sample_not_drawn")
    return sample
