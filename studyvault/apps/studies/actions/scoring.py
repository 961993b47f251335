"""Queues scoring runs: planned ones, unplanned ones, and repeats under a later method version."""

from typing import Any

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import hooks, tranches
from studyvault.apps.studies.analyses import (
    build_scored_lock,
    has_unapplied_packages,
    list_planned_steps,
    list_plans_in_force,
)
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.models import Lock, Result, Role, Study
from studyvault.apps.studies.permissions import require_member, require_not_closed, require_signed_plan
from studyvault.apps.studies.selectors.design import read_outline
from studyvault.apps.studies.selectors.rescoring import list_outdated_results
from studyvault.errors import Refusal
from studyvault.evaluation.results import METHOD_VERSION
from studyvault.protocol.scoring import ScoredLock, ScoringRequest
from studyvault.protocol.shared_comparator import list_measurement_ids
from studyvault.records.plan import Plan, check_plan


def score_closed_steps(study: Study) -> None:
    """Queue each missing run that the current manifest and plans require. Call it inside `lock_study`."""
    for basis, plan in list_plans_in_force(study):
        for step in list_planned_steps(plan):
            if study.has_closed(step) and not has_unapplied_packages(study, step):
                _get_or_enqueue_result(study, basis, step, plan, _list_scored_locks(study, step))
    for lock in study.locks.filter(step=3):
        score_new_model(study, lock)


def score_new_model(study: Study, lock: Lock) -> None:
    _get_or_enqueue_result(
        study, Result.Basis.NEW_MODEL, 3, require_signed_plan(study), [build_scored_lock(lock)]
    )


@action("explore")
def explore_step(*, user: User, study: Study, step: int, plan: Plan) -> Result:
    """An unplanned analysis of a closed step. It is recorded, and labelled exploratory."""
    require_member(user, study, Role.STATISTICIAN)
    check_plan(plan, read_outline(user, study))
    with lock_study(study):
        require_not_closed(study)
        signed_plan = require_signed_plan(study)
        if (
            step not in list_planned_steps(signed_plan)
            or not study.has_closed(step)
            or has_unapplied_packages(study, step)
        ):
            raise Refusal(
                f"Step {step} has no results to explore at this stage.", code="nothing_to_explore", step=step
            )
        plan = plan.model_copy(
            update={"step1": signed_plan.step1, "step2": signed_plan.step2} | signed_plan.get_split_settings()
        )
        result = _get_or_enqueue_result(
            study, Result.Basis.UNPLANNED, step, plan, _list_scored_locks(study, step)
        )
        if result.has_earlier_method:
            result = start_rescoring(user, study, result)
        append_ledger_entry(study, "staff", "analysis.requested", user, {"result": result.id})
        return result


@action("rescore_results")
def rescore_results(*, user: User, study: Study) -> list[Result]:
    """Score every outdated result again, in a closed study too.

    The caller cannot select results, since the selection could depend on their verdicts.
    """
    with lock_study(study):
        require_member(user, study, Role.STATISTICIAN)
        if outdated := list(list_outdated_results(study)):
            return [start_rescoring(user, study, original) for original in outdated]
        # A repeated request returns the runs that are still unfinished.
        if unfinished := list(study.results.filter(original__isnull=False, file=None)):
            return unfinished
        raise Refusal(
            f"No result needs scoring again with version {METHOD_VERSION} of the scoring method.",
            code="nothing_to_rescore",
            method_version=METHOD_VERSION,
        )


def start_rescoring(user: User, study: Study, original: Result) -> Result:
    """Queue `original.request` under the current method, beside `original`. Call it inside `lock_study`."""
    request = _normalize_request(original.request)
    result = _enqueue_result(study, original.basis, request, original)
    append_ledger_entry(
        study, "staff", "rescoring.requested", user, {"result": result.id, "rescores": original.id}
    )
    return result


def get_scoring_seed(study: Study) -> int:
    """Fixed when the plan was first signed, so that nobody can retry for a more favourable resampling."""
    return int(study.plans.earliest("number").entry.hash[:8], 16)


def _list_scored_locks(study: Study, step: int) -> list[ScoredLock]:
    locks = [lock for lock in tranches.list_scored_locks(study) if lock.step <= step]
    entrants = (entrant for hook in hooks.ENTRANTS for entrant in hook(study, step))
    return [*map(build_scored_lock, locks), *entrants]


def _get_or_enqueue_result(
    study: Study, basis: Result.Basis, step: int, plan: Plan, locks: list[ScoredLock]
) -> Result:
    assert study.manifest is not None
    public_entries = Entry.objects.filter(study_id=study.id, chain="public").order_by("position")
    request = ScoringRequest(
        step=step,
        plan=plan,
        planned=basis == Result.Basis.PLANNED,
        manifest=study.manifest.file_id,
        split=tranches.get_split_id(study) if plan.step2 or plan.tranche_fractions else None,
        seed=get_scoring_seed(study),
        locks=locks,
        measurements=list_measurement_ids(plan, step, (entry.header for entry in public_entries)),
    ).model_dump(mode="json")
    for result in study.results.filter(basis=basis, step=step, manifest=study.manifest, rescoring=None):
        if _normalize_request(result.request) == request:
            return result
    return _enqueue_result(study, basis, request)


def _normalize_request(request: dict[str, Any]) -> dict[str, Any]:
    """A request that an earlier release stored lacks the fields that have since been added with defaults."""
    return ScoringRequest.model_validate(request).model_dump(mode="json")


def _enqueue_result(
    study: Study, basis: str, request: dict[str, Any], original: Result | None = None
) -> Result:
    assert study.manifest is not None
    result = Result(
        study=study,
        step=request["step"],
        basis=basis,
        manifest=study.manifest,
        request=request,
        original=original,
    )
    result.job = enqueue_job("score", study_id=study.id, subject_id=result.id)
    result.save()
    return result
