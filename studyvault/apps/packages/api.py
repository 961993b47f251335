"""The API routes for model packages, and for entering an earlier model again."""

from django.conf import settings as site_settings
from ninja import File, Router, UploadedFile

from studyvault.apps.packages import actions, presenters, selectors
from studyvault.apps.studies.models import Role
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.records.drafts import DraftRequest, PredictionColumns
from studyvault.records.model import Model
from studyvault.tables import ReadOptions
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.drafts import DraftOut, create_draft_idempotently

router = Router()


class PackagesOut(Record):
    """`features` are the shared measurements that a package can use under model to data."""

    enabled: bool
    features: list[str]
    locks: list[selectors.LockedPackage]
    earlier_locks: list[selectors.EarlierLock]
    sections: list[Section]


class PackageIn(Record):
    model: Model
    columns: PredictionColumns = PredictionColumns()
    options: ReadOptions = ReadOptions()


class ReentryIn(Record):
    lock: str
    columns: PredictionColumns = PredictionColumns()
    options: ReadOptions = ReadOptions()


@router.get("/packages", operation_id="packages.list", response=PackagesOut)
def list_packages(request: ApiRequest) -> PackagesOut:
    """The locked packages that are open to you, and your locks in other studies."""
    viewer = get_viewer(request)
    return PackagesOut(
        enabled=bool(site_settings.PACKAGE_RUNTIMES_FILE),
        features=selectors.read_feature_names(viewer),
        locks=list(selectors.iter_locked_packages(viewer)),
        earlier_locks=selectors.list_earlier_locks(viewer),
        sections=[*presenters.describe_model_to_data(viewer), *presenters.describe_packages(viewer)],
    )


@router.post("/packages", operation_id="packages.upload", response=DraftOut)
def upload_package(
    request: ApiRequest, package: File[UploadedFile], file: File[UploadedFile], settings: PackageIn
) -> DraftOut:
    """Upload a zipped package for checking. `file` has your codes and markers or, under model to data, trial rows."""
    action_kwargs = get_action_kwargs(request, Role.INVESTIGATOR)
    draft_request = DraftRequest(file_name=file.name or "", **dict(settings))
    return create_draft_idempotently(
        request,
        lambda: actions.upload_package(
            **action_kwargs, request=draft_request, content=file.chunks(), package=package.chunks()
        ),
    )


@router.post("/reentries", operation_id="packages.reenter", response=DraftOut)
def reenter_model(request: ApiRequest, file: File[UploadedFile], settings: ReentryIn) -> DraftOut:
    """Draft the package, formula or workbench model of your lock in another study, for the markers in `file`."""
    action_kwargs = get_action_kwargs(request, Role.INVESTIGATOR)
    draft_request = DraftRequest(
        file_name=file.name or "", columns=settings.columns, options=settings.options
    )
    return create_draft_idempotently(
        request,
        lambda: actions.reenter_model(
            **action_kwargs, lock_id=settings.lock, request=draft_request, content=file.chunks()
        ),
    )
