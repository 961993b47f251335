"""An investigator's registration, predictions and unblinding."""

from django.http import HttpResponse
from ninja import File, Router, UploadedFile

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.actions import locks, unblinding
from studyvault.apps.studies.models import Registration, Role
from studyvault.apps.studies.selectors import drafts, exports, history, statements, submissions
from studyvault.apps.studies.selectors.locks import get_submission_refusal, read_registered_model
from studyvault.protocol.registration import unquote_markers
from studyvault.records.base import Record
from studyvault.records.drafts import DraftRequest, PredictionColumns
from studyvault.records.model import Model
from studyvault.tables import ReadOptions
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.drafts import DraftOut, create_draft_idempotently, get_own_draft
from studyvault.web.common.api.idempotency import get_or_run, has_signature
from studyvault.web.common.api.schemas import FILE_RESPONSE, Entered, SignatureIn, StatementOut
from studyvault.web.common.responses import build_download_response
from studyvault.web.common.statements import describe_registration_statement, describe_unblinding_statement

router = Router()


class OwnTeamOut(Record):
    """`obstacle` says why predictions are not now taken."""

    name: str
    may_register: bool
    registered: Model | None
    obstacle: str


class RegistrationIn(SignatureIn):
    model: Model


class PredictionsIn(Record):
    model: Model
    columns: PredictionColumns = PredictionColumns()
    options: ReadOptions = ReadOptions()


@router.get("/team", operation_id="own_team", response=OwnTeamOut)
def get_own_team(request: ApiRequest) -> OwnTeamOut:
    """Where your team stands in the open step."""
    viewer = get_viewer(request, Role.INVESTIGATOR)
    return OwnTeamOut(
        name=submissions.get_own_team(viewer.user, viewer.study).name,
        may_register=statements.can_register(viewer.user, viewer.study),
        registered=read_registered_model(viewer),
        obstacle=get_submission_refusal(viewer),
    )


@router.post("/registration/statement", operation_id="registration_statement", response=StatementOut)
def build_registration_statement(request: ApiRequest, model: Model) -> StatementOut:
    """What registering this model would commit to. Nothing is stored."""
    statement = statements.build_registration_statement(**get_action_kwargs(request, Role.INVESTIGATOR))
    sections = describe_registration_statement(request.viewer, unquote_markers(model))
    return StatementOut.from_statement(request.viewer, statement, sections)


@router.post("/registration", operation_id="register", response=Entered)
def register_model(request: ApiRequest, payload: RegistrationIn) -> Entered:
    """Sign your team's Step 1 model, before it gets its codes. During set-up, it replaces any earlier one."""
    viewer = get_viewer(request, Role.INVESTIGATOR)

    def get_signed_registration() -> Registration | None:
        registration = Registration.objects.filter(team=viewer.team).last()
        if registration is None or registration.entry.actor_id != viewer.user.id:
            return None
        return registration if read_registered_model(viewer) == unquote_markers(payload.model) else None

    def create_registration() -> Registration:
        return locks.register_model(
            **get_action_kwargs(request), model=payload.model, signature=payload.signature
        )

    return Entered.from_entry(get_or_run(get_signed_registration, create_registration).entry)


@router.get("/predictions/template", operation_id="template", openapi_extra=FILE_RESPONSE)
def download_predictions_template(request: ApiRequest) -> HttpResponse:
    """A predictions file that already holds the codes to predict."""
    action_kwargs = get_action_kwargs(request, Role.INVESTIGATOR)
    return build_download_response(exports.export_predictions_template(**action_kwargs))


@router.post("/predictions", operation_id="upload_predictions", response=DraftOut)
def upload_predictions(
    request: ApiRequest,
    file: File[UploadedFile],
    settings: PredictionsIn,
    attachments: File[list[UploadedFile]] = [],  # noqa: B006 (never mutated)
) -> DraftOut:
    """Upload predictions for checking, as often as you like. The check opens no outcome."""
    action_kwargs = get_action_kwargs(request, Role.INVESTIGATOR)
    attachment_names = [attachment.name or "" for attachment in attachments]
    draft_request = DraftRequest(
        file_name=file.name or "", attachment_names=attachment_names, **dict(settings)
    )
    return create_draft_idempotently(
        request,
        lambda: locks.upload_predictions(
            **action_kwargs,
            request=draft_request,
            content=file.chunks(),
            attachments=[attachment.chunks() for attachment in attachments],
        ),
    )


@router.post("/predictions/{draft_id}/recheck", operation_id="recheck_predictions", response=DraftOut)
def recheck_predictions(request: ApiRequest, draft_id: str, payload: PredictionsIn) -> DraftOut:
    """Read the same upload another way, or with another model, as a new draft."""
    draft = get_own_draft(request, draft_id, Role.INVESTIGATOR)
    action_kwargs = get_action_kwargs(request)
    previous_request, _ = drafts.read_draft(**action_kwargs, draft=draft)
    draft_request = previous_request.model_copy(update=dict(payload))
    return create_draft_idempotently(
        request, lambda: locks.upload_predictions(**action_kwargs, request=draft_request, content=draft)
    )


@router.get("/unblinding/statement", operation_id="unblinding_statement", response=StatementOut)
def get_unblinding_statement(request: ApiRequest) -> StatementOut:
    """What unblinding would mean for you."""
    statement = statements.build_unblinding_statement(**get_action_kwargs(request))
    return StatementOut.from_statement(
        request.viewer, statement, describe_unblinding_statement(request.viewer)
    )


@router.post("/unblinding", operation_id="unblind", response=Entered)
def unblind_user(request: ApiRequest, payload: SignatureIn) -> Entered:
    """Choose, at Step 3, to see everything."""
    user_id = request.auth.user_id

    def get_signed_entry() -> Entry | None:
        entry = history.list_entries(request.viewer, "public", "person.unblinded", user_id).first()
        return entry if has_signature(entry, user_id, payload.digest) else None

    def create_entry() -> Entry:
        return unblinding.unblind_user(**get_action_kwargs(request), signature=payload.signature)

    return Entered.from_entry(get_or_run(get_signed_entry, create_entry))
