"""Each person chooses whether to see everything: staff by accepting the exposure, teams by a signature at Step 3."""

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.audit import action, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.exposure import record_exposure
from studyvault.apps.studies.models import Exposure, Study
from studyvault.apps.studies.permissions import STAFF_ROLES, require_member, require_signed_plan
from studyvault.apps.studies.selectors.statements import build_unblinding_statement
from studyvault.apps.studies.signatures import Signature, Signer


@action("accept_exposure")
def accept_exposure(*, user: User, study: Study) -> None:
    """Record that `user` chooses to see outcomes and results, which the gate requires before their first exposure."""
    with lock_study(study):
        require_member(user, study, *STAFF_ROLES)
        if Viewer(user, study.id).must_accept_exposure:
            require_signed_plan(study)
            record_exposure(
                study, user, Exposure.Extent.ALL, study.secret, "chose to see outcomes and results"
            )


@action("unblind")
def unblind_user(*, user: User, study: Study, signature: Signature) -> Entry:
    build_unblinding_statement(user, study)
    signer = Signer(user, signature)
    with lock_study(study):
        statement = build_unblinding_statement(user, study)
        entry = statement.append_to_ledger(user, [signer.sign(statement)])
        record_exposure(study, user, Exposure.Extent.ALL, statement.files["data"], "unblinded at Step 3")
        return entry
