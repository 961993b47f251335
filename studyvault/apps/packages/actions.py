"""Uploading a package, entering an earlier lock's model again, and queueing the site's applications."""

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.packages.selectors import find_earlier_locks
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import locks
from studyvault.apps.studies.actions.uploads import Content
from studyvault.apps.studies.audit import action
from studyvault.apps.studies.models import Draft, Study
from studyvault.apps.studies.selectors.locks import read_lock_request
from studyvault.apps.studies.selectors.submissions import get_current_sheet_id
from studyvault.errors import Forbidden, Refusal
from studyvault.protocol.model_to_data import APPLICATION_JOB
from studyvault.protocol.shared_comparator import SCORING_START_EVENTS
from studyvault.records.drafts import DraftRequest
from studyvault.records.model import Predictions
from studyvault.records.packages import Provenance
lazy from studyvault.discovery.reproduction import ATTACHMENT_NAMES
lazy from studyvault.packages.reentry import compute_model_digest

PACKAGE_NAME = "model-package.zip"


@action("upload_package")
def upload_package(
    *, user: User, study: Study, request: DraftRequest, content: Content, package: Content
) -> Draft:
    """`content` has the marker values: those of the codes to predict or, under model to data, of trial rows."""
    request = request.model_copy(update={"has_package": True, "attachment_names": [PACKAGE_NAME]})
    return locks.upload_predictions(
        user=user, study=study, request=request, content=content, attachments=[package]
    )


@action("reenter_model")
def reenter_model(
    *, user: User, study: Study, lock_id: str, request: DraftRequest, content: Content
) -> Draft:
    """Draft the model of `lock_id`, from another study, for the marker values in `content`. `request` has no model."""
    get_current_sheet_id(user, study)
    lock = next((lock for lock in find_earlier_locks(user, study) if lock.id == lock_id), None)
    if lock is None:
        raise Forbidden("That is not a lock of yours in another study.", code="earlier_lock_forbidden")
    earlier = read_lock_request(user, lock)
    assert earlier.model is not None
    is_reproduced = gate.load_document(Predictions, user, lock.file, "reenter").reproduced
    if is_reproduced is False or not (is_reproduced or earlier.has_package):
        raise Refusal(
            "That lock has no package, formula or workbench model that gave its predictions, so there is nothing "
            "to enter unchanged.",
            code="earlier_lock_not_runnable",
        )
    names = [PACKAGE_NAME] if earlier.has_package else [] if earlier.model.formula else list(ATTACHMENT_NAMES)
    # A workbench model's other attachments hold the earlier study's data. The check writes new ones.
    file_ids = [
        lock.entry.header.files[f"attachment/{earlier.attachment_names.index(name)}"].id for name in names[:1]
    ]
    provenance = Provenance(
        study=lock.study_id,
        study_name=lock.study.name,
        lock=lock.id,
        position=lock.entry.position,
        entry_hash=lock.entry.hash,
        locked_at=f"{lock.created_at:%Y-%m-%d}",
        model_digest=compute_model_digest(earlier.model),
    )
    fields = {"model": earlier.model, "has_package": earlier.has_package, "attachment_names": names}
    return locks.upload_predictions(
        user=user,
        study=study,
        request=request.model_copy(update=fields | {"provenance": provenance}),
        content=content,
        attachments=[gate.read_file(user, file_id, "reenter") for file_id in file_ids],
    )


def enqueue_applications(study: Study, entry: Entry) -> None:
    """Ledger listener: when a model-to-data step closes, queue a job for each of its locks. No team owns one."""
    for step in (1, 2):
        if (
            entry.event == SCORING_START_EVENTS[step]
            and study.signed_plan
            and study.signed_plan.model_to_data
        ):
            for lock in study.locks.filter(step=step):
                enqueue_job(APPLICATION_JOB, study_id=study.id, subject_id=lock.id)
