"""Model packages, which the scenario's site has not enabled. tests/apps/packages compares twins under model to data."""

from studyvault.apps.studies.models import Stage
from tests.blinding.rules import INVESTIGATORS, MEMBERS, STAFF, allow

_SUBMITTERS = (
    allow(INVESTIGATORS, Stage.STEP1_OPEN, Stage.STEP1_OPEN)
    | allow(INVESTIGATORS, Stage.STEP2_OPEN, Stage.STEP2_OPEN)
    | allow("teammate", Stage.STEP3, Stage.STEP3)
)
ROUTES = {
    "study:packages": allow(MEMBERS),
    "study:upload_package": _SUBMITTERS,
    "study:reenter_model": _SUBMITTERS,
    "api:packages.list": allow(MEMBERS),
    "api:packages.upload": allow(INVESTIGATORS),
    "api:packages.reenter": allow(INVESTIGATORS),
}
KINDS = {
    "feature_names": allow(f"{STAFF} {INVESTIGATORS}", since=Stage.STEP1_OPEN),
    "package_application": allow("statistician", since=Stage.STEP1_CLOSED)
    | allow("coordinator", since=Stage.RESULTS_RELEASED)
    | allow("teammate", since=Stage.STEP3),
}
