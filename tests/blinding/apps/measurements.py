"""Shared spectra, a team's own, and those of a teammate who has unblinded."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile

from studyvault.apps.measurements.models import Share
from studyvault.apps.studies.models import Stage
from tests.blinding.apps.core import OUTCOME_HOLDERS, UNBLINDED
from tests.blinding.crawler import UNKNOWN_ID
from tests.blinding.rules import INVESTIGATORS, MEMBERS, TEAM, allow, get_latest_ids
from tests.support import measurements

ORDER = 20
STEP1_OPEN = Stage.STEP1_OPEN


def _simulate_spectra(world):
    """The same in both runs. m/z 300 follows age, so that only the second has a finding there."""
    values = measurements.simulate_spectra(world.rows)
    for source_id, row in values.items():
        row[10] += world.rows[source_id].get("age", 0)
    return values


def _get_spectra_by_code(world, user):
    values = _simulate_spectra(world)
    return {
        code: values.get(source_id, next(iter(values.values())))
        for code, source_id in world.get_source_ids(world.get_team(user)).items()
    }


def share_spectra(world):
    """The files' names and order, and their batches, give the outcomes away."""
    outcome = {source_id: str(row[world.scenario.hidden_columns[0]]) for source_id, row in world.rows.items()}
    values, source_ids = _simulate_spectra(world), sorted(outcome, key=outcome.get)
    sheet = measurements.write_csv(
        ["id", "plate"], [[source_id, outcome[source_id]] for source_id in source_ids]
    )
    archive = measurements.write_spectra_archive(
        {f"{outcome[source_id]}/{source_id}.csv": values[source_id] for source_id in source_ids}
    )
    world.source_upload = measurements.share_measurements(world, archive, sheet=sheet, batch_column="plate")


def upload_team_spectra(world):
    world.own_upload = measurements.upload_measurements(
        world, measurements.write_spectra_table(_get_spectra_by_code(world, world.ada), "code"), world.ada
    )


def upload_with_known_outcomes(world):
    outcomes_text = "".join(str(row[world.scenario.hidden_columns[0]])[0] for row in world.rows.values())
    measurements.upload_measurements(
        world,
        measurements.write_spectra_table(_get_spectra_by_code(world, world.alan), "code"),
        world.alan,
        title=outcomes_text[:60],
    )


STEPS = {STEP1_OPEN: [share_spectra, upload_team_spectra], Stage.STEP3: [upload_with_known_outcomes]}


def _list_upload_ids(world):
    own = [world.own_upload.id] if hasattr(world, "own_upload") else []
    return own + get_latest_ids(world.study.measurement_uploads.all(), lambda upload: upload.author_id)


def _list_source_upload_ids(world):
    return [world.source_upload.id] if hasattr(world, "source_upload") else []


def _list_pseudonym_set_ids(world):
    return [share.id for share in Share.objects.filter(upload__study=world.study, team=None)][-1:]


def _list_set_ids(world):
    shares = Share.objects.filter(upload__study=world.study)
    ids = [share.id for team in (world.alpha, world.beta, None) for share in shares.filter(team=team)]
    return ids + _list_upload_ids(world)[-1:] or [UNKNOWN_ID]


UPLOAD_ROUTES = ["study:measurement_upload", "study:measurement_problems", "api:measurements.upload"]
SHARING_ROUTES = ["study:share_measurements", "api:measurements.share"]
DOWNLOAD_ROUTES = ["study:measurement_table", "study:measurement_archive"]
DOWNLOAD_ROUTES += ["api:measurements.table", "api:measurements.archive"]
UPLOADERS = allow("coordinator", until=Stage.STEP3) | allow(INVESTIGATORS, STEP1_OPEN, Stage.STEP3)
RETIRING_ROUTES = ["study:retire_measurements", "api:measurements.retire"]
PARAMETERS = {
    **{f"{route} set_id": _list_pseudonym_set_ids for route in RETIRING_ROUTES},
    **{f"{route} upload_id": _list_upload_ids for route in UPLOAD_ROUTES},
    **{f"{route} upload_id": _list_source_upload_ids for route in SHARING_ROUTES},
    **{f"{route} set_id": _list_set_ids for route in DOWNLOAD_ROUTES},
}
ROUTES = {
    **dict.fromkeys(["study:measurements", "api:measurements.measurement_sets"], allow(MEMBERS)),
    **dict.fromkeys(["study:upload_measurements", "api:measurements.add_upload"], UPLOADERS),
    **dict.fromkeys(UPLOAD_ROUTES + DOWNLOAD_ROUTES, allow(TEAM, STEP1_OPEN)),
    **dict.fromkeys(RETIRING_ROUTES, allow("coordinator", STEP1_OPEN)),
    **dict.fromkeys(SHARING_ROUTES, allow("coordinator", STEP1_OPEN, Stage.STEP3)),
}


def _create_request_builder(fields):
    def build_requests(world, user):
        if world.study.stage != Stage.STEP2_OPEN:
            return []
        guesses = measurements.write_csv(["code", "x"], [[source_id, 1] for source_id in world.rows])
        incomplete = measurements.write_csv(
            ["code", "x"], [[code, 1] for code in list(_get_spectra_by_code(world, user))[9:]]
        )
        files = [SimpleUploadedFile("try.csv", content) for content in (guesses, incomplete)]
        return [{"method": "POST", "data": fields | {"file": file}} for file in files]

    return build_requests


REQUESTS = {
    "study:upload_measurements": _create_request_builder({"title": "A try"}),
    "api:measurements.add_upload": _create_request_builder({"settings": json.dumps({"title": "A try"})}),
}
RECEIVERS = OUTCOME_HOLDERS | UNBLINDED | allow(TEAM, STEP1_OPEN)
KINDS = {
    "source_measurements": allow("coordinator"),
    "team_measurements": allow(TEAM, STEP1_OPEN),
    "measurements": RECEIVERS,
    "measurement_label": RECEIVERS | allow("rival", STEP1_OPEN),
}
FIELDS = {
    "measurements.Upload": {"id": "id study team author request files job", "time": "created_at"},
    "measurements.Retirement": {"id": "id share entry", "time": "created_at"},
    "measurements.Share": {"id": "id upload team file label entry", "time": "created_at"},
}
