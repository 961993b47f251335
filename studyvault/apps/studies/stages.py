"""The transition table: each change of stage, with its guards and its ledger event."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from studyvault.apps.studies import hooks, tranches
from studyvault.apps.studies.analyses import list_main_results
from studyvault.apps.studies.models import Role, Stage, Study, Team
from studyvault.apps.studies.permissions import require_not_closed
from studyvault.errors import Refusal
from studyvault.records.plan import Plan

# A guard yields one message for each unmet precondition. Only staff may see the messages.
Guard = Callable[[Study], Iterator[str]]


def check_setup_complete(study: Study) -> Iterator[str]:
    if study.manifest is None:
        yield "The coordinator has not yet supplied a manifest."
    if study.plan is None:
        yield "The statistician has not yet signed the plan."
    elif study.split is None:
        yield "A worker has not yet drawn the split."
    if not study.teams.exists():
        yield "The study has no team yet."
    elif (
        study.stage == Stage.SETUP and not study.members.filter(role=Role.INVESTIGATOR, left_at=None).exists()
    ):
        yield "No investigator has been invited yet."


def check_results_stored(study: Study) -> Iterator[str]:
    for result in list_main_results(study):
        if result.file is None:
            yield f"The results of Step {result.step} have not yet been computed."


def check_method_current(study: Study) -> Iterator[str]:
    """Ignores whether a result would change: that depends on outcomes, and the coordinator reads the message."""
    for result in list_main_results(study):
        if result.has_earlier_method:
            yield (
                f"The results of Step {result.step} are from version {result.method_version} of the scoring "
                "method, and the statistician must score them again first."
            )


@dataclass(frozen=True)
class Transition:
    """`event` is its ledger event. `effect` tells the signers who will learn what."""

    target_stage: Stage
    event: str
    title: str
    effect: str
    guards: tuple[Guard, ...] = ()
    opened_step: int | None = None
    closed_step: int | None = None

    def is_planned(self, plan: Plan | None) -> bool:
        return plan is None or {1: plan.step1, 2: plan.step2}.get(
            self.opened_step or self.closed_step or 0, True
        )


TRANSITIONS = [
    Transition(
        Stage.STEP1_OPEN,
        "stage.step1_opened",
        "Open Step 1",
        "Each team gets its own codes and the Step 1 columns. No team learns any outcome.",
        (check_setup_complete,),
        opened_step=1,
    ),
    Transition(
        Stage.STEP1_CLOSED,
        "stage.step1_closed",
        "Close Step 1",
        "No team can lock another Step 1 model. Only the statistician and any unblinded auditor see the "
        "locks and their results.",
        closed_step=1,
    ),
    Transition(
        Stage.STEP2_OPEN,
        "stage.step2_opened",
        "Open Step 2",
        "Every investigator learns the outcomes of the training part, for good. "
        "They get the Step 2 columns for all specimens, and stay blind to the validation part.",
        (check_setup_complete,),
        opened_step=2,
    ),
    Transition(
        Stage.STEP2_CLOSED,
        "stage.step2_closed",
        "Close Step 2",
        "No team can lock another Step 2 model. Only the statistician and any unblinded auditor see the "
        "locks and their results.",
        closed_step=2,
    ),
    Transition(
        Stage.RESULTS_RELEASED,
        "stage.results_released",
        "Release the results",
        "Every team sees the blind-safe summary of every team's model. The coordinator sees all locks and results.",
        (check_results_stored, check_method_current),
    ),
    Transition(
        Stage.STEP3,
        "stage.step3_opened",
        "Open Step 3",
        "Each investigator and analyst may sign to see every outcome, every releasable column, all teams' "
        "marker values and the full results. Whoever does not sign stays blind.",
        (check_method_current,),
        opened_step=3,
    ),
    Transition(
        Stage.CLOSED,
        "stage.closed",
        "Close the study",
        "Nothing in the study can change again. People can still read and unblind, and that is still recorded. "
        "If the scoring method is later corrected, the statistician can add its results beside the stored ones.",
        (check_results_stored,),
    ),
]
TRANSITIONS_BY_EVENT = {transition.event: transition for transition in TRANSITIONS}


def list_planned_transitions(study: Study) -> list[Transition]:
    """The transitions that this study's plan calls for."""
    return [transition for transition in TRANSITIONS if transition.is_planned(study.signed_plan)]


def get_next_transition(study: Study) -> Transition | None:
    transitions = list_planned_transitions(study)
    return next((transition for transition in transitions if transition.target_stage > study.stage), None)


def get_guard_failures(study: Study, transition: Transition) -> list[str]:
    guards = (*transition.guards, *hooks.GUARDS[transition.target_stage])
    return [failure for guard in guards for failure in guard(study)]


def list_teams_without_lock(study: Study, step: int | None) -> list[Team]:
    """The teams that closing this step, or a look in it, would have to record as absent."""
    if not step:
        return []
    locked_team_ids = study.locks.filter(step=step, number=len(tranches.list_looks(study)) + 1).values_list(
        "team", flat=True
    )
    return [team for team in tranches.list_active_teams(study) if team.id not in locked_team_ids]


def require_next_transition(study: Study) -> Transition:
    """The next transition. Refuses if the study is closed or a guard fails."""
    require_not_closed(study)
    transition = get_next_transition(study)
    assert transition is not None
    if failures := get_guard_failures(study, transition):
        raise Refusal(" ".join(failures), code="transition_blocked", failures=failures)
    return transition


def get_deadline(study: Study) -> date | None:
    """The day on which the open step's locks are due. A late lock is still accepted until the step closes."""
    plan = study.signed_plan
    return {1: plan.step1_deadline, 2: plan.step2_deadline}.get(study.open_step or 0) if plan else None
