"""Drives a study through the same actions that pages call, as its users. The demo and the tests share it."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from studyvault.apps.accounts import actions as accounts_actions
from studyvault.apps.accounts.credentials import Credentials
from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.scans import actions as scans_actions
from studyvault.apps.scans.selectors import responses
from studyvault.apps.studies import stages
from studyvault.apps.studies.actions import locks, manifests, members, plans, proposals, unblinding
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.models import Draft, Lock, Proposal, Role, Stage, Study, Team
from studyvault.apps.studies.selectors import design, drafts, exports, statements, submissions
from studyvault.apps.studies.signatures import Signature, Statement
from studyvault.demo import DOMAIN, PASSWORD
from studyvault.errors import BadInput, Refusal
from studyvault.records.drafts import DraftRequest
from studyvault.records.drafts import Mapping as ColumnMapping
from studyvault.records.model import Model
from studyvault.tables import Table, read_table


def get_email(name: str) -> str:
    return f"{name.lower().replace(' ', '-')}@{DOMAIN}"


def accept_invitation(link: str, name: str) -> User:
    existing_user = User.objects.filter(email=get_email(name)).first()
    return accounts_actions.accept_invitation(
        link.split("/")[-2], user=existing_user, name=name, password=PASSWORD, email=get_email(name)
    )


def get_administrator() -> User:
    """Return the site's administrator, creating the account on the first call."""
    if link := accounts_actions.create_first_admin_link():
        return accept_invitation(link, "Administrator")
    return User.objects.get(email=get_email("Administrator"))


def sign_statement(statement: Statement) -> Signature:
    return Signature(statement.digest, Credentials(PASSWORD))


def wait_for_workers(timeout: float = 120) -> None:
    deadline = time.monotonic() + timeout
    while Job.objects.filter(state__in=[Job.State.WAITING, Job.State.RUNNING]).exists():
        if time.monotonic() > deadline:
            raise Refusal("The workers have not finished. Try again in a moment.", code="workers_busy")
        time.sleep(0.05)


@dataclass
class StudyDriver:
    """Performs each user's actions in `study`. `run_jobs` must return only when all waiting jobs have finished."""

    study: Study
    run_jobs: Callable[[], None] = run_waiting_jobs

    @classmethod
    def create(
        cls, name: str, staff: Sequence[str] = ("Coordinator", "Statistician"), earlier: Study | None = None
    ) -> StudyDriver:
        coordinator, statistician = map(get_email, staff)
        study, links = members.create_study(
            user=get_administrator(),
            name=name,
            coordinator=coordinator,
            statistician=statistician,
            earlier=earlier,
        )
        for person in staff:
            accept_invitation(links[get_email(person)], person)
        return cls(study)

    @property
    def coordinator(self) -> User:
        return self._get_first_user(role=Role.COORDINATOR)

    @property
    def statistician(self) -> User:
        return self._get_first_user(role=Role.STATISTICIAN)

    def get_investigator(self, team: Team) -> User:
        return self._get_first_user(role=Role.INVESTIGATOR, team=team)

    def get_action_kwargs(self, user: User, **extra: Any) -> dict[str, Any]:
        return {"user": user, "study": self.study, **extra}

    def add_team(self, name: str, *people: str) -> Team:
        action_kwargs = self.get_action_kwargs(self.coordinator)
        team = members.add_team(**action_kwargs, name=name)
        for person in people:
            link = members.invite_investigator(**action_kwargs, team=team, email=get_email(person))
            accept_invitation(link, person)
        return team

    def check_manifest(self, content: bytes, mapping: ColumnMapping) -> Draft:
        request = DraftRequest(file_name="manifest.csv", mapping=mapping)
        return self._require_valid_draft(
            manifests.upload_manifest(
                **self.get_action_kwargs(self.coordinator), request=request, content=content
            )
        )

    def supply_manifest(self, content: bytes, mapping: ColumnMapping) -> None:
        manifests.adopt_manifest(
            **self.get_action_kwargs(self.coordinator), draft=self.check_manifest(content, mapping)
        )
        self._run_jobs_and_refresh()

    def sign_plan(self, **changes: Any) -> None:
        action_kwargs = self.get_action_kwargs(self.statistician)
        plan = design.get_working_plan(**action_kwargs)
        plans.save_plan(**action_kwargs, plan=plan.model_validate(plan.model_dump() | changes))
        plans.sign_plan(
            **action_kwargs, signature=sign_statement(statements.build_plan_statement(**action_kwargs))
        )
        self._run_jobs_and_refresh()

    def respond_to_findings(self, text: str = "Noted. Read the results with this finding in mind.") -> None:
        self._run_jobs_and_refresh()
        for scan, number in responses.list_outstanding_responses(self.study):
            self.accept_exposure(self.statistician)
            action_kwargs = self.get_action_kwargs(self.statistician, scan=scan, number=number)
            scans_actions.sign_response(
                **action_kwargs,
                text=text,
                signature=sign_statement(responses.build_response_statement(**action_kwargs)),
            )

    def advance_stage(
        self, absent: Mapping[str, str] | None = None, withheld: Sequence[str] = (), reason: str = ""
    ) -> None:
        transition = stages.get_next_transition(self.study)
        if transition and transition.target_stage in (Stage.RESULTS_RELEASED, Stage.CLOSED):
            self.respond_to_findings()
        self.approve_proposal(
            propose_stage(**self.get_action_kwargs(self.coordinator), absent=absent, withheld=withheld),
            reason=reason,
        )

    def approve_proposal(
        self, proposal: Proposal, countersigner: User | None = None, reason: str = ""
    ) -> dict[str, str]:
        """Sign and countersign `proposal`. Return any invitation links, by e-mail address.

        The countersigner first accepts the exposure, unless the proposal changes the members or the plan.
        """
        self._run_jobs_and_refresh()
        action_kwargs = self.get_action_kwargs(proposal.proposer, proposal=proposal)
        proposals.sign_proposal(
            **action_kwargs, signature=sign_statement(statements.build_proposal_statement(**action_kwargs))
        )
        action_kwargs["user"] = countersigner or (
            self.coordinator if proposal.proposer == self.statistician else self.statistician
        )
        if proposal.kind not in ("membership", "plan") and self.study.plan:
            self.accept_exposure(action_kwargs["user"])
        _, links = proposals.countersign_proposal(
            **action_kwargs,
            signature=sign_statement(statements.build_proposal_statement(**action_kwargs)),
            reason=reason,
        )
        self._run_jobs_and_refresh()
        return links

    def register_model(self, user: User, model: Model) -> None:
        action_kwargs = self.get_action_kwargs(user)
        locks.register_model(
            **action_kwargs,
            model=model,
            signature=sign_statement(statements.build_registration_statement(**action_kwargs)),
        )

    def get_source_ids(self, team: Team) -> dict[str, str]:
        """Map each of a team's codes to its specimen's source ID."""
        team.refresh_from_db()
        key = read_table(exports.export_code_key(self.coordinator, self.study, team).content)
        return dict(zip(key.text("code"), key.text("source_id"), strict=True))

    def read_release(self, user: User) -> Table:
        """Return the open step's release, as `user` would download it."""
        sheet_id = submissions.get_current_sheet_id(user, self.study)
        file = self.study.releases.filter(file=sheet_id).latest("created_at").file
        return read_table(exports.export_sealed_file(user, self.study, file).content)

    def check_predictions(self, user: User, model: Model, content: bytes) -> Draft:
        request = DraftRequest(file_name="predictions.csv", model=model)
        return self._require_valid_draft(
            locks.upload_predictions(**self.get_action_kwargs(user), request=request, content=content)
        )

    def lock_predictions(self, user: User, model: Model, content: bytes, outside_knowledge: str = "") -> Lock:
        action_kwargs = self.get_action_kwargs(user, draft=self.check_predictions(user, model, content))
        lock = locks.sign_lock(
            **action_kwargs,
            signature=sign_statement(statements.build_lock_statement(**action_kwargs)),
            outside_knowledge=outside_knowledge,
        )
        self._run_jobs_and_refresh()
        return lock

    def accept_exposure(self, user: User) -> None:
        unblinding.accept_exposure(**self.get_action_kwargs(user))

    def unblind_user(self, user: User) -> None:
        action_kwargs = self.get_action_kwargs(user)
        unblinding.unblind_user(
            **action_kwargs, signature=sign_statement(statements.build_unblinding_statement(**action_kwargs))
        )

    def _get_first_user(self, **filters: Any) -> User:
        user = (
            self.study.members.filter(left_at=None, user__isnull=False, **filters)
            .earliest("created_at", "id")
            .user
        )
        assert user is not None
        return user

    def _run_jobs_and_refresh(self) -> None:
        self.run_jobs()
        self.study.refresh_from_db()

    def _require_valid_draft(self, draft: Draft) -> Draft:
        self._run_jobs_and_refresh()
        draft.refresh_from_db()
        _, report = drafts.read_draft(draft.author, self.study, draft)
        if report and report.problems:
            raise BadInput(report.problems)
        return draft
