"""Run on a restored site: the statistician is told of the new scoring method, scores again, and exports bundles.

It writes the two bundles into the directory in its argument, and what it observed to standard output, as JSON.
"""

import json
import sys
from pathlib import Path

import django


def main():
    django.setup()
    from studyvault.apps.bundles.archive import build_archive
    from studyvault.apps.jobs.runner import run_waiting_jobs
    from studyvault.apps.studies import analyses, restores
    from studyvault.apps.studies.actions import scoring
    from studyvault.apps.studies.entitlement import Viewer
    from studyvault.apps.studies.models import Study
    from studyvault.apps.studies.presenters import status
    from studyvault.apps.studies.selectors import rescoring
    from studyvault.apps.studies.tasks import comparisons
    from studyvault.demo.driver import StudyDriver

    study = Study.objects.latest("stage")
    statistician, old_runs = StudyDriver(study).statistician, analyses.list_main_results(study)

    def export_bundle(name):
        (Path(sys.argv[1]) / name).write_bytes(b"".join(build_archive(statistician, study, outcomes=True)))

    # What any later change of stage, manifest or plan does.
    scoring.score_closed_steps(study)
    comparisons.start_comparisons()
    run_waiting_jobs()
    observed = {
        "versions_before": [run.method_version for run in study.results.all()],
        "needs_account": restores.needs_account(study),
        "tasks": [task.text for task in status.list_user_tasks(Viewer(statistician, study.id))],
        "predicted_changes": [rescoring.read_changes(statistician, run) for run in old_runs],
    }
    export_bundle("before.zip")
    if rescoring.list_outdated_results(study):
        scoring.rescore_results(user=statistician, study=study)
    run_waiting_jobs()
    export_bundle("after.zip")
    observed["main_versions_after"] = [run.method_version for run in analyses.list_main_results(study)]
    observed["changes"] = [rescoring.read_changes(statistician, run) for run in old_runs]
    print(json.dumps(observed))


if __name__ == "__main__":
    main()
