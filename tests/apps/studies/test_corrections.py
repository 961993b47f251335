"""Mistakes that are corrected, or caught, before they take effect."""

import pytest

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.actions import corrections, plans
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import design
from studyvault.demo import PASSWORD
from studyvault.protocol.registration import unquote_markers
from studyvault.tables import write_csv
from tests.support.bundles import export_bundle
from tests.support.forgery import Forgery, get_failures
from tests.support.html_forms import create_client, find_form, open_form
from tests.support.refusals import raises_refusal
from tests.support.world import MODEL


def test_corrected_study_is_scored_under_its_corrections_and_verifies(world):
    coordinator = world.get_action_kwargs(world.coordinator)
    with raises_refusal("team_not_empty"):
        corrections.remove_team(**coordinator, team=world.beta)
    corrections.remove_team(**coordinator, team=world.add_team("Gama"))
    assert [team.name for team in world.study.teams.all()] == ["Alpha", "Beta"]
    world.add_team("Gama", "Gil")
    corrections.rename_study(**coordinator, name="Corrected")
    world.sign_plan(resamples=200)
    with raises_refusal("study_in_use"):
        corrections.discard_study(**coordinator)

    world.register_model(world.ada, MODEL.model_copy(update={"cutoff": 9.0}))
    form = open_form(world.alan, world.study, "team/register/", "Sign and register")
    assert form.values["cutoff"] == ["9.0"]
    assert "as one marker" in form.submit(markers="HE4, CA125", password=PASSWORD).text
    assert form.submit(cutoff="1", password=PASSWORD).status_code == 302

    world.advance_to(Stage.STEP1_OPEN)
    with raises_refusal("duplicate_team_name"):
        corrections.rename_team(**coordinator, team=world.beta, name="alpha")
    corrections.rename_team(**coordinator, team=world.beta, name="Bravo")
    world.advance_to(Stage.STEP1_CLOSED)
    with raises_refusal("team_name_in_results"):
        corrections.rename_team(**coordinator, team=world.beta, name="Beta")

    world.accept_exposure(world.statistician)
    bundle = export_bundle(world, world.statistician)
    assert get_failures(bundle) == ""
    forgery = Forgery(bundle)
    models = forgery.read_document(forgery.get_entry("result.stored")["files"]["result"])["models"]
    assert [(model["team"], model["departures"]) for model in models if model["team"]] == [
        ("Alpha", []),
        ("Bravo", []),
        ("Gama", []),
    ]

    bundle = export_bundle(world, world.ada)
    for event, index, finding in [
        ("team.renamed", 0, "had already taken effect"),
        ("team.removed", 0, "had already taken effect"),
        ("model.registered", 1, "after the team's first registration"),
    ]:
        forgery = Forgery(bundle)
        entry = forgery.get_entry(event, index)
        forgery.public.remove(entry)
        later_event = "stage.step1_closed" if event == "team.renamed" else "stage.step1_opened"
        forgery.public.insert(forgery.public.index(forgery.get_entry(later_event)) + 1, entry)
        assert finding in get_failures(forgery.rewrite_ledger())
    forgery = Forgery(bundle)
    forgery.get_entry("team.removed")["facts"]["team"] = world.beta.id
    assert "a team that is in use" in get_failures(forgery.rewrite_ledger())
    for index, finding in [(0, "plan was signed afterwards"), (1, "had already taken effect")]:
        forgery = Forgery(bundle)
        entry = forgery.get_entry("study.renamed")
        forgery.public.remove(entry)
        forgery.public.insert(forgery.public.index(forgery.get_entry("plan.signed")) + index, entry)
        entry.update(event="study.discarded", facts={})
        assert finding in get_failures(forgery.rewrite_ledger())


def test_lock_page_shows_departures_and_asks_yes_or_no(world):
    world.skip_to(Stage.STEP1_OPEN)
    content = write_csv(["code", "score", "m"], world.build_predictions(world.ada))
    pages = [
        create_client(world.ada).get(
            f"/studies/{world.study.id}/drafts/{world.check_predictions(world.ada, model, content).id}/lock/"
        )
        for model in (MODEL, MODEL.model_copy(update={"cutoff": 2.5}))
    ]
    assert ["differs from your registration" in page.text for page in pages] == [False, True]

    form = find_form(pages[0], "Sign and lock")
    for answer, details, error in [
        ("no", "None", "You answered no"),
        ("yes", "", "You answered yes"),
        *(("yes", text, "declare nothing") for text in ("None.", "n/a", "-", "None that I know of")),
    ]:
        assert error in form.submit(knows_outcomes=answer, outside_knowledge=details, password=PASSWORD).text
    assert not world.study.locks.exists()
    form.submit(password=PASSWORD)
    assert world.study.locks.get().entry.header.facts["exposures"] == []
    lock = world.lock_default_model(world.bea, outside_knowledge="None except my own patient")
    assert "declaration" in lock.entry.header.files


@pytest.mark.parametrize("marker", ["HE4, CA125", "HE4,CA125", "HE4; CA125", "HE4 and CA125"])
def test_marker_that_reads_as_a_list_must_be_quoted(marker):
    with raises_refusal("marker_list_in_name"):
        unquote_markers(MODEL.model_copy(update={"markers": [marker]}))
    model = MODEL.model_copy(update={"markers": [f"`{marker}`", "1,25-dihydroxyvitamin D"]})
    assert unquote_markers(model).markers == [marker, "1,25-dihydroxyvitamin D"]


def test_split_must_leave_both_parts_usable(world):
    statistician = world.get_action_kwargs(world.statistician)
    plan = design.get_working_plan(**statistician).model_copy(update={"time_windows": []})
    # Of 40 cases, these fractions leave 0 and 2 for validation, and 0 for training.
    for fraction, part, size in [(0.999, "validation", 0), (0.95, "validation", 2), (0.001, "training", 0)]:
        with raises_refusal("split_part_too_small", part=part, size=size):
            plans.save_plan(**statistician, plan=plan.model_copy(update={"training_fraction": fraction}))
    plans.save_plan(**statistician, plan=plan.model_copy(update={"training_fraction": 0.9}))
    plans.save_plan(**statistician, plan=plan.model_copy(update={"training_fraction": 0.999, "step2": False}))


def test_corrections_through_pages_and_commands(world, run_command):
    coordinator, study = world.coordinator, world.study
    open_form(coordinator, study, "edit/", "Rename").submit(name="By page")
    team = world.add_team("Gama")
    open_form(coordinator, study, f"teams/{team.id}/edit/", "Rename").submit(name="Gamma")
    run_command(coordinator, "people rename-team Gamma Delta")
    assert (
        "not empty"
        in open_form(coordinator, study, f"teams/{world.beta.id}/edit/", "Remove the team")
        .submit(remove="1")
        .text
    )
    run_command(coordinator, "people remove-team Delta")
    run_command(coordinator, "rename-study 'By command'")
    assert "coordinator" in run_command(world.statistician, "discard-study --yes", 2)
    administrator = User.objects.get(is_site_admin=True)
    run_command(administrator, "admin rename-study 'By command' Final")
    entries = Entry.objects.filter(event__endswith=".renamed").order_by("position")
    assert [entry.header.facts["name"] for entry in entries] == [
        "By page",
        "Gamma",
        "Delta",
        "By command",
        "Final",
    ]
    assert [team.name for team in study.teams.all()] == ["Alpha", "Beta"]

    form = open_form(coordinator, study, "edit/", "Discard the study")
    assert form.submit(remove="1").status_code == 200
    assert form.submit(remove="1", confirmed="on")["Location"] == "/"
    assert create_client(world.ada).get(f"/studies/{study.id}/").status_code == 404
    assert run_command(administrator, "admin studies --json") == []
    assert "Final" not in create_client(administrator).get("/").text
