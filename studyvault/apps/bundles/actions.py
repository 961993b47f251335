"""Requests a bundle, or a check of one by the verifier."""

from studyvault.apps.accounts.models import User
from studyvault.apps.bundles.models import Bundle
from studyvault.apps.bundles.selectors import is_blind_staff, list_own_bundles
from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.actions import unblinding
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.permissions import OVERSIGHT_ROLES, require_member


@action("request_bundle", allow_auditor=True)
def request_bundle(*, user: User, study: Study, check: bool = False, accept_exposure: bool = False) -> Bundle:
    """Queue a bundle, or return an identical pending one. With `check`, only the verifier's report is stored.

    A statistician who is still blind gets no outcome or result, unless `accept_exposure` is set.
    """
    with lock_study(study):
        require_member(user, study, *(OVERSIGHT_ROLES if check else ()))
        viewer = Viewer(user, study.id)
        includes_outcomes = not is_blind_staff(viewer) or (accept_exposure and viewer.holds_outcomes)
        if accept_exposure and viewer.holds_outcomes and viewer.must_accept_exposure:
            unblinding.accept_exposure(user=user, study=study)
        pending = list_own_bundles(viewer).filter(job__state__in=[Job.State.WAITING, Job.State.RUNNING])
        if pending_bundle := pending.filter(is_check=check, outcomes=includes_outcomes).first():
            return pending_bundle
        bundle = Bundle(study=study, owner=user, is_check=check, outcomes=includes_outcomes)
        bundle.job = enqueue_job("bundle", study_id=study.id, subject_id=bundle.id, owner_id=user.id)
        bundle.save()
        append_ledger_entry(study, "staff", "bundle.requested", user, {"bundle": bundle.id, "check": check})
        return bundle
