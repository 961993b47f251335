"""The files of a sharing under model to data, where a team gets only the training rows."""

from studyvault.apps.jobs.models import Job
from studyvault.apps.measurements.transforms import take_rows
from studyvault.apps.studies import gate
from studyvault.apps.studies.changes import Files
from studyvault.apps.studies.models import Study, Team
from studyvault.apps.studies.permissions import require_signed_plan
from studyvault.apps.vault.actions import seal_file
from studyvault.protocol.model_to_data import FEATURE_NAMES_FILE, get_withheld_file_name
from studyvault.records.measurements import Measurements
from studyvault.records.packages import FeatureNames
from studyvault.records.release import CodeKey, Split

SHARING_EFFECT = (
    "The plan is model to data, so the preview shows what the teams' packages will be applied to. Teams get the "
    "features' names now, and the rows of the training part once Step 2 has opened. They get no other row."
)


def seal_feature_names(study: Study, measurements: Measurements) -> Files:
    names = FeatureNames(names=measurements.features)
    return {FEATURE_NAMES_FILE: seal_file(names, study_id=study.id, kind="feature_names")}


def seal_team_copies(job: Job, team: Team, team_copy: Measurements) -> Files:
    """Seal `team_copy` for the team's packages, and its training rows for the team. Only the second becomes a share."""
    study, copies = team.study, {get_withheld_file_name(team.id): team_copy}
    if require_signed_plan(study).step2:
        training = set(gate.load_document(Split, job, study.split_id or "", "release").specimens)
        specimens = gate.load_document(CodeKey, job, team.key_id or "", "release").displayed_specimens
        if rows := [row for row, code in enumerate(team_copy.keys) if specimens[code] in training]:
            copies[f"measurements/{team.id}"] = take_rows(
                team_copy, rows, [team_copy.keys[row] for row in rows]
            )
    return {
        name: seal_file(copy.chunks(), study_id=study.id, kind="measurements", team_id=team.id)
        for name, copy in copies.items()
    }
