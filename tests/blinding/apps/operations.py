"""Running the site, which knows nothing of any study's content."""

from studyvault.apps.studies.models import Stage
from tests.blinding.rules import MEMBERS, STAFF, allow

FIELDS = {"vault.Key": {"digest": "fingerprint", "state": "name", "time": "since until"}}
# The job in these routes is the investigator's.
ROUTES = {
    **dict.fromkeys(["study:jobs", "api:queue"], allow(MEMBERS)),
    **dict.fromkeys(["study:dismiss_job", "api:dismiss_job"], allow("investigator", Stage.STEP1_OPEN)),
    **dict.fromkeys(["study:cancel_job", "api:cancel_job"], allow(f"{STAFF} investigator", Stage.STEP1_OPEN)),
    **dict.fromkeys(
        ["site_queue", "cancel_site_job", "api:site_queue", "api:cancel_site_job"], allow("administrator")
    ),
}
