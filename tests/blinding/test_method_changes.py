"""Two upgrades differ only in whether a result changes. Under embargo, only the statistician can tell them apart."""

import re

import pytest
from django.core import mail
from django.test import Client

from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.studies.actions import scoring
from studyvault.apps.studies.models import MethodComparison, Stage
from studyvault.apps.studies.tasks import comparisons
from tests.blinding.determinism import create_deterministic_site
from tests.support.api import create_api_client
from tests.support.earlier_method import advance_with_earlier_method
from tests.support.transactions import run_commit_callbacks
from tests.support.world import World

PAGE_PATHS = ("", "results/", "results/rescore/", "stage/", "ledger/public/", "ledger/staff/entries.csv")
API_PATHS = ("status", "jobs", "results", "rescoring", "ledger/public", "ledger/staff")
# Hashes, salts and signatures. IDs have 20 digits, and are compared.
DIGEST = re.compile(r"\b(?:[0-9a-f]{32,}|[0-9a-f]{8,16})\b")


def get_responses(world, user):
    client, api = Client(), create_api_client(user, world.study)
    client.force_login(user)
    file_paths = [f"files/{row.file_id}" for row in MethodComparison.objects.exclude(file=None)]
    responses = [client.get(f"/studies/{world.study.id}/{path}") for path in PAGE_PATHS]
    responses += [api.get(path) for path in (*API_PATHS, *file_paths)]
    messages = [message.body for message in mail.outbox if user.email in message.to]
    return [(response.status_code, DIGEST.sub("", response.text)) for response in responses] + messages


def run_upgrade(changed_steps, call_sites):
    """Each person's responses while the comparisons wait, once they are stored, and after scoring again."""
    with create_deterministic_site(call_sites) as source, run_commit_callbacks():
        world = World.build()

        def run_jobs():
            run_waiting_jobs()
            source.tick()

        world.run_jobs = run_jobs
        advance_with_earlier_method(world, Stage.STEP2_CLOSED, changed_steps).respond_to_findings()
        people = {"statistician": world.statistician, "coordinator": world.coordinator, "ada": world.ada}
        responses = {name: [] for name in people}

        def rescore():
            scoring.rescore_results(**world.get_action_kwargs(world.statistician))
            run_jobs()

        for step in (comparisons.start_comparisons, run_jobs, rescore):
            step()
            for name, user in people.items():
                responses[name].append(get_responses(world, user))
        return responses


@pytest.mark.long
def test_whether_a_result_changes_reaches_only_the_statistician(db):
    call_sites = {}
    unchanged, changed = run_upgrade((), call_sites), run_upgrade((1,), call_sites)
    assert unchanged["statistician"] != changed["statistician"]
    assert unchanged["coordinator"] == changed["coordinator"]
    assert unchanged["ada"] == changed["ada"]
    assert "result.compared" in str(changed["coordinator"]) and "score them again" in str(
        changed["coordinator"]
    )
