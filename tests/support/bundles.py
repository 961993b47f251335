"""Exports bundles from a `World`, and amends its manifest."""

from django.db.models import QuerySet

from studyvault.apps.accounts.models import User
from studyvault.apps.bundles import actions, selectors
from studyvault.apps.studies.actions.changes.amendment import propose_manifest
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.vault.models import SealedFile
from tests.support.forgery import read_zip
from tests.support.world import MAPPING, ManifestRows, World, write_manifest_csv


def export_bundle(world: World, user: User, **options: bool) -> bytes:
    bundle = actions.request_bundle(**world.get_action_kwargs(user), **options)
    world.run_jobs()
    bundle.refresh_from_db()
    return selectors.get_bundle_download(Viewer(user, world.study.id), bundle).content


def list_bundle_files(content: bytes) -> QuerySet[SealedFile]:
    file_ids = [path.removeprefix("files/") for path in read_zip(content) if path.startswith("files/")]
    return SealedFile.objects.filter(id__in=file_ids)


def amend_manifest(world: World, rows: ManifestRows) -> None:
    draft = world.check_manifest(write_manifest_csv(rows), MAPPING)
    world.approve_proposal(
        propose_manifest(**world.get_action_kwargs(world.coordinator), draft=draft, reason="Review")
    )
    world.rows = rows


def withdraw_specimens(world: World, *source_ids: str) -> None:
    amend_manifest(
        world, {source_id: row for source_id, row in world.rows.items() if source_id not in source_ids}
    )
