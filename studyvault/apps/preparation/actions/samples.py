"""Draw samples from a cohort. The system generates each draw's seed, and every draw is recorded."""

from studyvault import entropy
from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.preparation.computations.cohort import build_manifest_mapping
from studyvault.apps.preparation.documents.samples import SampleDesign, SampleRequest
from studyvault.apps.preparation.models import Sample
from studyvault.apps.preparation.selectors.samples import read_request, read_summary, require_drawn_sample
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import manifests, uploads
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.models import Draft, Role, Study
from studyvault.apps.studies.permissions import require_member, require_not_closed
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.selectors import get_file_ids, get_sealed_files
from studyvault.errors import Refusal
from studyvault.records.drafts import DraftRequest, Mapping
from studyvault.tables import ReadOptions


@action("draw_sample")
def draw_sample(
    *,
    user: User,
    study: Study,
    content: uploads.Content | Sample,
    file_name: str = "",
    options: ReadOptions | None = None,
    design: SampleDesign | None = None,
) -> Sample:
    """Queue a draw. `content` is a cohort file, or an earlier sample whose file is reused.

    With no `design`, the job only reads and previews the file.
    """
    _require_unsigned_plan(user, study)
    if isinstance(content, Sample):
        earlier_request = read_request(user, study, content)
        file_name, options = earlier_request.file_name, options or earlier_request.options
        files = get_sealed_files({"upload": content.files["upload"]})
    else:
        files = {"upload": seal_file(content, study_id=study.id, kind="cohort", uploader_id=user.id)}
    seed = entropy.random_bytes(16).hex()
    request = SampleRequest(file_name=file_name, options=options or ReadOptions(), design=design, seed=seed)
    return _enqueue_sample(
        Sample(study=study, author=user),
        files | {"request": seal_file(request, study_id=study.id, kind="cohort")},
    )


@action("repeat_sample")
def repeat_sample(*, user: User, study: Study, sample: Sample) -> Sample:
    """Queue a draw with the recorded seed. Its summary says whether the manifest is identical."""
    sample = require_drawn_sample(user, study, sample)
    files = get_sealed_files({name: sample.files[name] for name in ("upload", "request")})
    return _enqueue_sample(Sample(study=study, author=user, repeats=sample.repeats or sample), files)


@action("use_sample")
def use_sample(*, user: User, study: Study, sample: Sample, mapping: Mapping | None = None) -> Draft:
    """Create a manifest draft from `sample`, which the coordinator maps and adopts like any other."""
    _require_unsigned_plan(user, study)
    sample = require_drawn_sample(user, study, sample)
    if sample.draft and mapping is None:
        return sample.draft
    design = read_summary(user, sample).design
    request = DraftRequest(file_name="sample.csv", mapping=mapping or build_manifest_mapping(design))
    content = sample.draft or gate.read_file(user, sample.files["manifest"], "sample")
    draft = manifests.upload_manifest(user=user, study=study, request=request, content=content)
    with lock_study(study):
        if Sample.objects.filter(id=sample.id, draft=None).update(draft=draft):
            append_ledger_entry(study, "staff", "sample.used", user, {"sample": sample.id, "draft": draft.id})
    sample.refresh_from_db()
    assert sample.draft is not None
    return draft if mapping else sample.draft


def _enqueue_sample(sample: Sample, files: dict[str, SealedFile]) -> Sample:
    study = sample.study
    with lock_study(study):
        require_not_closed(study)
        save_sealed_files(*files.values())
        sample.files = get_file_ids(files)
        sample.job = enqueue_job("sample", study_id=study.id, subject_id=sample.id, owner_id=sample.author_id)
        sample.save()
        append_ledger_entry(study, "staff", "sample.requested", sample.author, {"sample": sample.id})
    return sample


def _require_unsigned_plan(user: User, study: Study) -> None:
    require_member(user, study, Role.COORDINATOR)
    if study.plan:
        raise Refusal("The plan is signed, so no specimen can join the study.", code="plan_already_signed")
