import io

import pytest
from django.test import Client
from sklearn.metrics import roc_auc_score

from studyvault.apps.preparation.actions.layouts import propose_layout
from studyvault.apps.preparation.documents.layouts import LayoutSettings
from studyvault.apps.preparation.models import Layout
from studyvault.apps.preparation.selectors.downloads import build_layout_file
from studyvault.apps.reports.presenters.report import compose_report
from studyvault.apps.scans.tasks.inputs import load_inputs
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.analyses import list_main_results
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors.reviews import read_review
from studyvault.apps.studies.selectors.statements import build_proposal_statement
from studyvault.apps.tranches import presenters, selectors
from studyvault.apps.tranches.actions import propose_look
from studyvault.demo.driver import sign_statement
from studyvault.errors import BadInput
from studyvault.evaluation import Results, blind_safe_summary
from studyvault.evaluation.presenters import describe
from studyvault.evaluation.results import Decision
from studyvault.tables import read_table
from studyvault.verify.verifier import verify_bundle
from tests.support.bundles import amend_manifest, export_bundle, withdraw_specimens
from tests.support.refusals import raises_refusal
from tests.support.studies import admit_member
from tests.support.tranches import TRANCHE_PLAN, lock_tranche, take_look, write_predictions
from tests.support.world import MODEL, simulate_specimens


def load_results(world):
    return gate.load_document(Results, world.statistician, list_main_results(world.study)[0].file, "test")


def get_model(results, team):
    return next(model for model in results.models if model.team == team)


def verify_study(world, user=None):
    return verify_bundle(io.BytesIO(export_bundle(world, user or world.statistician)))


def list_failures(report):
    return [finding.text for finding in report.findings if finding.status == "fails"]


def read_pick_list(world, team):
    viewer, layout = Viewer(world.coordinator, world.study.id), Layout.objects.get(team=team)
    return read_table(build_layout_file(viewer, layout, "pick-list.csv").content)


def test_a_useless_model_stops_and_a_good_one_gets_the_next_tranche(world):
    world.sign_plan(**TRANCHE_PLAN)
    coordinator = world.get_action_kwargs(world.coordinator)
    world.approve_proposal(propose_layout(**coordinator, teams=[world.alpha], settings=LayoutSettings()))
    world.advance_stage()
    first_ids = set(world.get_source_ids(world.beta).values())
    assert [world.rows[source_id]["status"] for source_id in first_ids].count("malignant") == 20
    assert len(first_ids) == len(world.read_release(world.bea)) == 60
    assert set(read_pick_list(world, world.alpha).text("code")) == set(
        world.read_release(world.ada).text("code")
    )
    assert set(read_pick_list(world, world.alpha).text("plate")) == {"1"}
    lock_tranche(world, world.ada)
    with raises_refusal("tranche_locked", tranche=1):
        lock_tranche(world, world.ada)
    with raises_refusal("teams_not_locked", team_names=["Beta"]):
        propose_look(**coordinator)
    lock_tranche(world, world.bea, sign=-1)
    with raises_refusal("transition_blocked"):
        world.advance_stage()

    proposal = take_look(world)
    (words,) = read_review(world.coordinator, world.study.proposals.get(id=proposal.id)).sections
    assert words.blocks[0].rows == [["Alpha", "continue"], ["Beta", "stop"]]
    for user in (world.coordinator, world.ada):
        with raises_refusal("figures_forbidden"):
            selectors.read_looks(Viewer(user, world.study.id))
    (look,) = selectors.read_looks(Viewer(world.statistician, world.study.id))
    first_rows = [world.rows[name] for name in first_ids if world.rows[name]["group"] != "family"]
    first_auc = roc_auc_score(
        [row["status"] == "malignant" for row in first_rows], [row["m"] for row in first_rows]
    )
    assert [item.futility[0].estimate.value for item in look.decisions] == pytest.approx(
        [first_auc, 1 - first_auc]
    )
    assert set(world.get_source_ids(world.beta).values()) == first_ids
    pick_list = read_pick_list(world, world.alpha)
    assert set(pick_list.text("code")) == set(world.read_release(world.ada).text("code"))
    plates = dict(zip(pick_list.text("source_id"), pick_list.text("plate"), strict=True))
    assert all(plates[source_id] == ("1" if source_id in first_ids else "2") for source_id in world.rows)
    with raises_refusal("team_stopped"):
        lock_tranche(world, world.bea, sign=-1)
    with pytest.raises(BadInput, match="cannot change"):
        lock_tranche(world, world.ada, sign=-1)
    with pytest.raises(BadInput, match="fixed at the first lock, so “Description”"):
        changed_model = MODEL.model_copy(update={"description": "Refitted."})
        world.lock_predictions(world.ada, changed_model, write_predictions(world, world.ada))
    with raises_refusal("teams_not_locked", team_names=["Alpha"]):
        world.advance_stage()
    lock_tranche(world, world.ada)
    world.advance_stage()

    results = load_results(world)
    alpha, beta = get_model(results, "Alpha"), get_model(results, "Beta")
    assert (alpha.binary.primary.cases, alpha.binary.success, alpha.confirmatory) == (40, True, True)
    assert (beta.binary.primary.cases, beta.binary.success, beta.binary.imputation) == (20, False, None)
    assert (
        results.get_finding(next(item for item in results.comparisons if item.a == beta.id)) == "inconclusive"
    )
    assert alpha.tranches.conditional[0].unadjusted == pytest.approx(alpha.binary.primary.auc.value)
    assert "Step 1: tranches" in [section.title for section in describe(results)]
    summary_rows = {row.name: row for row in blind_safe_summary([results]).steps[0].rows}
    assert all(figure.state != "shown" for figure in summary_rows["Beta"].figures)
    for user, has_savings, has_figures in (
        (world.statistician, True, True),
        (world.coordinator, True, False),
        (world.ada, False, False),
    ):
        report = str(compose_report(Viewer(user, world.study.id)))
        assert "After tranche 1" in report
        assert ("saved 60 aliquots, or 6.00 ml" in report) == has_savings
        assert ("stop for futility" in report) == has_figures
    scan = world.study.scans.get(lock__team=world.alpha)
    assert set(load_inputs(scan.job, scan)[0].samples.batch) == {"tranche 1", "tranche 2"}
    verification = verify_study(world)
    assert not list_failures(verification)
    assert any("signed rule gives (1 recomputed)" in finding.text for finding in verification.findings)


@pytest.mark.long
def test_the_verifier_rejects_a_decision_that_the_rule_does_not_give(world, monkeypatch):
    world.advance_to(Stage.STEP1_OPEN, **TRANCHE_PLAN)
    lock_tranche(world, world.ada, sign=-1)
    with monkeypatch.context() as patch:
        patch.setattr(Decision, "continues", True)
        take_look(world, absent={world.beta.id: "No reply"})
    with raises_refusal("team_stopped"):
        lock_tranche(world, world.bea)
    world.advance_stage(absent={world.alpha.id: "No reply"})
    assert list_failures(verify_study(world)) == [
        "The look after tranche 1 is wrong: the teams that continued are not those that the signed rule gives."
    ]


@pytest.mark.long
def test_a_blind_statistician_must_consent_and_cannot_retune_the_rule(world):
    def sign(action, user, proposal):
        action_kwargs = world.get_action_kwargs(user, proposal=proposal)
        action(**action_kwargs, signature=sign_statement(build_proposal_statement(**action_kwargs)))

    world.sign_plan(**TRANCHE_PLAN)
    opening = propose_stage(**world.get_action_kwargs(world.coordinator))
    world.run_jobs()
    sign(proposals.sign_proposal, world.coordinator, opening)
    sign(proposals.countersign_proposal, world.statistician, opening)
    world.study.refresh_from_db()
    lock_tranche(world, world.ada)
    client = Client()
    client.force_login(world.coordinator)
    home = f"/studies/{world.study.id}/"
    assert "Propose the next look" in client.get(f"{home}tranches/").text
    proposal_url = client.post(f"{home}tranches/look/", {world.beta.id: "No reply"}).url
    world.run_jobs()
    page = client.get(proposal_url).text
    assert "continue" in page and "planned information" not in page
    proposal = world.study.proposals.get(kind="look")
    sign(proposals.sign_proposal, world.coordinator, proposal)
    with raises_refusal("exposure_not_accepted"):
        sign(proposals.countersign_proposal, world.statistician, proposal)
    with raises_refusal("confirmatory_plan_scored"):
        plan = world.study.signed_plan.model_copy(update={"hoped_auc": 0.65})
        propose_plan(**world.get_action_kwargs(world.statistician), plan=plan, reason="Lower")
    world.accept_exposure(world.statistician)
    sign(proposals.countersign_proposal, world.statistician, proposal)
    for role, status_code in ((Role.UNBLINDED_AUDITOR, 200), (Role.BLIND_AUDITOR, 403)):
        client.force_login(admit_member(world, f"Auditor {status_code}", role))
        assert client.get(f"{home}tranches/figures/").status_code == status_code


@pytest.mark.long
def test_arriving_tranches_keep_the_split_and_can_stop_for_efficacy(world):
    settings = {"step1": False, "step2": True, "tranche_source": "arriving", "efficacy_spending": "pocock"}
    world.advance_to(
        Stage.STEP2_OPEN, **TRANCHE_PLAN | settings | {"tranche_fractions": [0.3, 0.65], "minimum_auc": 0.8}
    )
    first_release = world.read_release(world.ada)
    lock_tranche(world, world.ada)
    lock_tranche(world, world.bea, sign=-1)
    with raises_refusal("tranche_not_arrived"):
        take_look(world)

    def add_tranche(prefix, marker_shift):
        arrivals = {
            f"{prefix}-{source_id}": row
            | {
                "person": f"{prefix}-{row['person']}",
                "m": row["m"] + marker_shift * (row["status"] == "malignant"),
            }
            for source_id, row in simulate_specimens(25, 50).items()
        }
        amend_manifest(world, world.rows | arrivals)

    with pytest.raises(BadInput, match="subject and matched set must be new"):
        amend_manifest(world, world.rows | {"LATE": world.rows["SRC-0001"]})
    add_tranche("B", 3)
    assert world.study.releases.count() == 2
    take_look(world)
    release = world.read_release(world.ada)
    parts = dict(zip(release.text("code"), release.text("part"), strict=True))
    assert [parts.pop(code) for code in first_release.text("code")] == first_release.text("part")
    assert list(parts.values()) == ["validation"] * 75
    lock_tranche(world, world.ada)
    add_tranche("C", 3)
    take_look(world)
    assert presenters.describe_progress(world.study)[0].blocks[1].rows == [
        ["Alpha", "continue", "stop"],
        ["Beta", "stop", ""],
    ]
    world.advance_stage()
    alpha = get_model(load_results(world), "Alpha")
    assert (alpha.tranches.tranche_count, alpha.binary.primary.cases, alpha.binary.success) == (2, 45, True)
    assert alpha.binary.criteria[0].level > 0.9875
    assert not list_failures(verify_study(world))

    withdraw_specimens(world, "B-SRC-0003", "SRC-0002")
    world.advance_to(Stage.STEP3)
    for user in (world.statistician, world.ada):
        assert not list_failures(verify_study(world, user))
