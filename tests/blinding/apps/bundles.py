"""Bundles. Each blind person exports one at every stage, and the crawl downloads it."""

import json

from studyvault.apps.bundles import actions
from studyvault.apps.bundles.models import Bundle
from studyvault.apps.studies.models import Stage
from studyvault.apps.vault.unseal import unseal_file
from tests.blinding.rules import MEMBERS, allow, get_latest_ids
from tests.support.forgery import get_failures, read_zip

ORDER = 90


def request_blind_bundles(world):
    for name in ("investigator", "rival", "analyst"):
        actions.request_bundle(**world.get_action_kwargs(world.people[name]))


def verify_all_bundles(world):
    """With every app's events and files in the record."""
    for name in ("teammate", "statistician", "coordinator"):
        actions.request_bundle(**world.get_action_kwargs(world.people[name]))
    world.run_jobs()
    for bundle in [] if world.is_second else _list_latest_bundles(world):
        assert not (failures := get_failures(unseal_file(bundle.file)[1])), failures


LAST = {stage: [request_blind_bundles] for stage in Stage} | {
    Stage.CLOSED: [request_blind_bundles, verify_all_bundles]
}


def _list_latest_bundles(world):
    bundles = Bundle.objects.filter(study=world.study, is_check=False)
    return Bundle.objects.filter(id__in=get_latest_ids(bundles, lambda bundle: bundle.owner_id))


def get_masks(world):
    """The index is signed over the hashes of the ledger."""
    exported = Bundle.objects.filter(study=world.study, is_check=False, file__isnull=False)
    return {
        f"signature of bundle {bundle.id}": json.loads(read_zip(unseal_file(bundle.file)[1])["index.json"])[
            "signature"
        ]
        for bundle in exported.filter(owner__in=[world.ada, world.bea, world.people["analyst"]])
    }


PARAMETERS = {
    "bundle_id": lambda world: [
        bundle.id
        for bundle in sorted(
            _list_latest_bundles(world), key=lambda bundle: (bundle.owner != world.ada, bundle.owner.name)
        )
    ]
}
ROUTES = {
    "study:export_bundle": allow(MEMBERS),
    "study:bundle": allow("investigator"),
    "api:bundles.request_bundle": allow(MEMBERS),
    "api:bundles.bundles": allow(MEMBERS),
    "api:bundles.bundle": allow("investigator"),
    "api:bundles.bundle_file": allow("investigator"),
}
REQUESTS = {
    "study:export_bundle": lambda world, user: [
        {"method": "POST", "data": {"check": ""}},
        {"method": "POST", "data": {"accept_exposure": "on"}},
    ]
}
FIELDS = {
    "bundles.Bundle": {
        "id": "id study owner job manifest file",
        "time": "created_at",
        "state": "is_check outcomes",
    },
    "bundles.Timestamp": {"id": "entry", "digest": "response"},
}
UNRECORDED = {
    "bundles.Timestamp": "It is evidence about an entry. An entry for it would need a time-stamp in turn."
}
