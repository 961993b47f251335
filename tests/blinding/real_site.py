"""A script that drives a study on a real server and worker, provokes failures, and prints the secret values."""

import json
import os
import sys

import django
import httpx


def main(url):
    from studyvault.apps.jobs import actions
    from studyvault.apps.jobs.models import Job
    from studyvault.apps.studies import analyses
    from studyvault.apps.studies.actions.changes.disclosure import propose_disclosure
    from studyvault.apps.studies.models import Stage
    from studyvault.apps.studies.selectors import results
    from studyvault.apps.vault.actions import save_sealed_files, seal_file
    from studyvault.apps.vault.unseal import unseal_file
    from studyvault.demo import PASSWORD
    from studyvault.demo.driver import wait_for_workers
    from tests.support.world import MODEL, World, write_manifest_csv

    class WorkerWorld(World):
        def _run_jobs_and_refresh(self):
            wait_for_workers()
            self.study.refresh_from_db()

    world = WorkerWorld.build().advance_to(Stage.STEP1_OPEN, pooled_model=False)
    study, source_ids = world.study, list(world.rows)
    disclosure = {
        "member": study.members.get(user=world.alan),
        "specimens": source_ids[:2],
        "reason": "A worrying scan",
    }
    world.approve_proposal(propose_disclosure(**world.get_action_kwargs(world.coordinator), **disclosure))
    world.advance_to(Stage.STEP3).unblind_user(world.ada)

    with httpx.Client(base_url=url, trust_env=False, timeout=60) as browser:

        def post(path, data, **options):
            browser.get(path)
            return browser.post(
                path, data=data | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}, **options
            )

        home = f"/studies/{study.id}"
        post("/accounts/login/", {"login": world.coordinator.email, "password": PASSWORD})
        # Larger than the size at which Django would spool it to disk, and with a repeated ID.
        repeated = write_manifest_csv(
            {source_id: row | {"notes": "long " * 5_000} for source_id, row in world.rows.items()}
        )
        repeated += repeated.splitlines(True)[1]
        page = post(f"{home}/manifest/", {}, files={"file": ("malignant-first.csv", repeated)}).headers[
            "Location"
        ]
        wait_for_workers()
        assert source_ids[0] in browser.get(page).text
        refused = post(
            f"{home}/emergency/", disclosure | {"member": disclosure["member"].id, "specimens": "SRC-9999"}
        )
        assert "neither a source ID" in refused.text
        run = analyses.list_main_results(study)[0]
        assert browser.get(f"{home}/results/{run.id}/").status_code == 200

        # A document of the wrong shape makes the libraries raise errors that quote it.
        draft = study.drafts.filter(team=None).last()
        draft.request = seal_file(
            json.dumps({source_ids[0]: "malignant"}).encode(), study_id=study.id, kind="manifest_draft"
        )
        save_sealed_files(draft.request)
        draft.save()
        assert browser.get(page).status_code == 500
        job = actions.enqueue_job("check_manifest", study_id=study.id, subject_id=draft.id)
        wait_for_workers()
        assert b"malignant" in unseal_file(Job.objects.get(id=job.id).error)[1]

    stored = unseal_file(run.file)[1].decode()
    auc = results.read_result(world.statistician, run).models[0].binary.primary.measure("auc")
    figures = [auc.value, auc.low, auc.high]
    assert all(repr(figure) in stored for figure in figures)
    key = json.loads(unseal_file(study.teams.first().key)[1])
    secrets = {
        "outcome": ["malignant", "healthy", '"case"', '"control"'],
        "source ID": ["SRC-", "WHO-"],
        "code": key["codes"][:5] + key["specimens"][:5],
        "prediction": [
            MODEL.description,
            MODEL.formula,
            *(2 * row["m"] for row in list(world.rows.values())[:20]),
        ],
        "result": figures,
        "reason": [disclosure["reason"]],
    }
    print(json.dumps({"secrets": secrets, "job": job.id}))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "studyvault.settings"
    django.setup()
    main(sys.argv[1])
