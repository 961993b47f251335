"""Random sequences of actions never break promises 1 to 3.

The machine keeps its own account of who was told which outcomes, and never reads the product's exposures.
"""

from collections import defaultdict
from contextlib import ExitStack, suppress

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import gate, stages
from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.actions.changes.amendment import propose_manifest, propose_plan
from studyvault.apps.studies.actions.changes.disclosure import propose_disclosure
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors import results
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.unseal import unseal_file
from studyvault.demo.driver import accept_invitation, get_email
from studyvault.errors import Refusal
from studyvault.records.manifest import Identities
from studyvault.records.release import CodeKey, Sheet, Split
from tests.blinding.determinism import create_deterministic_site
from tests.support.world import MAPPING, World, simulate_specimens, write_manifest_csv

ROWS = simulate_specimens(14, 26)
OUTCOME_KINDS = {
    "manifest",
    "release",
    "disclosure",
    "preview",
    "full_data",
    "result",
    "summary",
    "leak_check",
    "note",
}
INDICES = st.integers(0, 59)


def select_item(options, index):
    options = list(options)
    return options[index % len(options)]


def load_document(kind, file):
    return kind.model_validate_json(unseal_file(file)[1])


@seed(0)
class StudyMachine(RuleBasedStateMachine):
    @initialize(stage=st.sampled_from([1, 0, 3, 5]))
    def set_up(self, stage):
        self.stack = ExitStack()
        self.source = self.stack.enter_context(create_deterministic_site())
        world = self.world = World.build(dict(ROWS))
        world.run_jobs = lambda: (run_waiting_jobs(), self.source.tick())
        world.sign_plan(resamples=200, models_per_team=2, require_registration=False, pooled_model=False)
        self.source_ids = load_document(Identities, world.study.manifest.identities).source_ids
        self.training = {self.source_ids[name] for name in load_document(Split, world.study.split).specimens}
        self.teams = {world.ada: world.alpha, world.alan: world.alpha, world.bea: world.beta}
        self.known_outcomes, self.former_members, self.declared = defaultdict(set), set(), set()
        self.locks, self.known_outcomes_by_file = {}, {}
        self.statistician_exposed, self.blind_target = False, world.study.plan.settings.target_specificity
        for _ in range(stage):
            self.advance_stage(True)

    def _try_action(self, action):
        """A refusal must leave the public record as it was."""
        study = self.world.study
        public = Entry.objects.filter(study_id=study.id, chain="public")
        before = public.count()
        try:
            return action() or True
        except Refusal:
            assert public.count() == before
            for proposal in study.proposals.filter(state="open"):
                proposals.withdraw_proposal(
                    **self.world.get_action_kwargs(self.world.coordinator), proposal=proposal
                )
            return False

    @rule(wait=st.booleans())
    def advance_stage(self, wait):
        world = self.world
        transition = stages.get_next_transition(world.study)
        for team in (
            stages.list_teams_without_lock(world.study, transition and transition.closed_step) if wait else []
        ):
            self.lock_predictions(
                next(index for index, member_team in enumerate(self.teams.values()) if member_team == team),
                False,
            )
        absent = stages.list_teams_without_lock(world.study, transition and transition.closed_step)
        if self._try_action(
            lambda: world.advance_stage({team.id: "No word" for team in absent}, reason="Harmless")
        ):
            self.statistician_exposed = True
            for user in (
                self.teams.keys() - self.former_members if world.study.stage == Stage.STEP2_OPEN else []
            ):
                self.known_outcomes[user] |= self.training

    @rule(person=INDICES, declares=st.sampled_from([False] * 5 + [True]))
    def lock_predictions(self, person, declares):
        world, user = self.world, select_item(self.teams, person)
        if user in self.former_members or world.study.stage == Stage.SETUP:
            return
        lock = self._try_action(
            lambda: world.lock_default_model(user, outside_knowledge="A rumour" * declares)
        )
        if not lock:
            return
        assert world.study.stage in (Stage.STEP1_OPEN, Stage.STEP2_OPEN)
        self.declared |= {user} if declares else set()
        scored = ROWS.keys() - (self.training if lock.step == 2 else set())
        team = [member for member in self.teams if self.teams[member] == lock.team]
        blind = not any(self.known_outcomes[member] & scored or member in self.declared for member in team)
        first = not any(old[:2] == (lock.team_id, lock.step) for old, _ in self.locks.values())
        self.locks[lock.id] = (self._get_immutable_fields(lock), blind and first)
        self.known_outcomes_by_file[lock.file_id] = set(self.known_outcomes[user])

    @rule(person=INDICES, specimen=INDICES)
    def disclose_specimen(self, person, specimen):
        world, user = self.world, select_item(self.teams, person)
        source_id = select_item(world.rows, specimen)
        disclosure = {
            "member": world.study.members.get(user=user),
            "specimens": [source_id],
            "reason": "Safety",
        }
        if self._try_action(
            lambda: world.approve_proposal(
                propose_disclosure(**world.get_action_kwargs(world.coordinator), **disclosure)
            )
        ):
            self.known_outcomes[user].add(source_id)

    @rule(person=INDICES)
    def unblind_user(self, person):
        user = select_item(self.teams, person)
        if self._try_action(lambda: self.world.unblind_user(user)):
            assert self.world.study.stage >= Stage.STEP3 and user not in self.former_members
            self.known_outcomes[user] = set(ROWS) | {"everything"}

    @rule(person=INDICES)
    def replace_investigator(self, person):
        world, user, name = self.world, select_item(self.teams, person), f"Newcomer {len(self.teams)}"
        change = {
            "email": get_email(name),
            "role": Role.INVESTIGATOR,
            "team": self.teams[user],
            "reason": "Moved",
        }
        change |= world.get_action_kwargs(world.coordinator) | {"remove": world.study.members.get(user=user)}
        if links := self._try_action(lambda: world.approve_proposal(propose_membership(**change))):
            newcomer = accept_invitation(links[get_email(name)], name)
            self.teams[newcomer] = self.teams[user]
            self.former_members.add(user)
            self.known_outcomes[newcomer] = (
                set(self.training) if world.study.stage >= Stage.STEP2_OPEN else set()
            )

    @rule(target_specificity=st.sampled_from([0.8, 0.9]))
    def amend_plan(self, target_specificity):
        world = self.world
        plan = world.study.plan.settings.model_copy(update={"target_specificity": target_specificity})
        if self._try_action(
            lambda: world.approve_proposal(
                propose_plan(**world.get_action_kwargs(world.statistician), plan=plan, reason="Why")
            )
        ):
            self.blind_target = self.blind_target if self.statistician_exposed else target_specificity

    @rule(specimen=INDICES)
    def amend_manifest(self, specimen):
        world, source_id = self.world, select_item(self.world.rows, specimen)
        rows = world.rows | {
            source_id: world.rows[source_id] | {"status": "malignant", "days": 99, "group": None}
        }

        def amend():
            draft = world.check_manifest(write_manifest_csv(rows), MAPPING)
            world.approve_proposal(
                propose_manifest(**world.get_action_kwargs(world.coordinator), draft=draft, reason="Review")
            )

        if self._try_action(amend):
            world.rows, self.statistician_exposed = rows, True

    @rule(file=INDICES)
    def read_file_as_statistician(self, file):
        sealed_file = select_item(SealedFile.objects.order_by("created_at", "id"), file)
        with suppress(Refusal):
            gate.read_file(self.world.statistician, sealed_file, "view")
            self.statistician_exposed |= sealed_file.kind in OUTCOME_KINDS

    @invariant()
    def check_file_access(self):
        study, files = self.world.study, list(SealedFile.objects.all())
        for user, team in self.teams.items():
            viewer, known_outcomes = Viewer(user, study.id), self.known_outcomes[user]
            for file in filter(viewer.can_open, files):
                assert user not in self.former_members
                assert file.team_id in ("", team.id)
                if "everything" in known_outcomes:
                    continue
                if file.kind in ("release", "disclosure"):
                    key, sheet = load_document(CodeKey, viewer.team.key), load_document(Sheet, file)
                    source_ids = dict(zip(key.codes, map(self.source_ids.get, key.specimens), strict=True))
                    shown = zip(sheet.codes, sheet.columns.get("outcome", []), strict=False)
                    assert {source_ids[code] for code, outcome in shown if outcome} <= known_outcomes
                elif file.kind == "summary":
                    assert study.stage >= Stage.RESULTS_RELEASED
                else:
                    assert (
                        file.kind == "team_work"
                        and self.known_outcomes_by_file.get(file.id, set()) <= known_outcomes
                    )

    @invariant()
    def check_locks_immutable_and_ordered(self):
        study = self.world.study
        assert {
            lock.id: self._get_immutable_fields(lock) for lock in study.locks.select_related("entry", "file")
        } == {name: fields for name, (fields, _) in self.locks.items()}
        for step, position in study.releases.filter(person=None).values_list("step", "entry__position"):
            assert all(fields[2] < position for fields, _ in self.locks.values() if fields[1] < (step or 3))

    def _get_immutable_fields(self, lock):
        return lock.team_id, lock.step, lock.entry.position, lock.entry.hash, unseal_file(lock.file)

    def teardown(self):
        """Reading results exposes the statistician, so promise 3 is checked once every step is scored."""
        with getattr(self, "stack", ExitStack()):
            if hasattr(self, "blind_target"):
                self._check_confirmatory_results()

    def _check_confirmatory_results(self):
        world, confirmed = self.world, set()
        for _ in range(world.study.stage, Stage.STEP2_CLOSED):
            self.advance_stage(True)
        for run in world.study.results.all():
            result = results.read_result(world.statistician, run)
            marked = {model.id for model in result.models if model.confirmatory} & self.locks.keys()
            assert not marked or result.plan.target_specificity == self.blind_target
            confirmed |= marked
        assert confirmed == {name for name, (_, is_confirmatory) in self.locks.items() if is_confirmatory}


@pytest.mark.long
def test_no_sequence_of_actions_breaks_a_promise(db):
    budget = {"max_examples": 6, "stateful_step_count": 20, "phases": [Phase.generate], "deadline": None}
    options = settings(**budget, database=None, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(StudyMachine, settings=options)


def run_fixed_sequence():
    machine = StudyMachine()
    try:
        machine.set_up(0)
        machine.amend_plan(0.9)
        machine.advance_stage(True)
        machine.amend_plan(0.8)
        machine.disclose_specimen(1, 0)
        machine.lock_predictions(1, False)
        machine.check_file_access()
        machine.replace_investigator(1)
        for _ in range(5):
            machine.advance_stage(True)
        machine.unblind_user(0)
        machine.check_file_access()
        machine.check_locks_immutable_and_ordered()
    finally:
        machine.teardown()
    return machine


def test_a_sequence_with_a_late_plan_and_an_exposed_lock_keeps_the_promises(db):
    machine = run_fixed_sequence()
    assert machine.blind_target == 0.9
    assert {is_confirmatory for _, is_confirmatory in machine.locks.values()} == {True, False}


@pytest.mark.parametrize(
    ("target", "return_value"),
    [
        ("studyvault.apps.studies.entitlement.Viewer._is_exposed_to", True),
        ("studyvault.protocol.scoring.is_blind", True),
        ("studyvault.apps.studies.exposure.list_exposed_statisticians", []),
    ],
)
def test_the_machine_notices_a_broken_rule(db, monkeypatch, target, return_value):
    monkeypatch.setattr(target, lambda *_: return_value)
    with pytest.raises(AssertionError):
        run_fixed_sequence()
