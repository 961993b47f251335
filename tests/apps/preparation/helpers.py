"""Helpers that lay out plates and put sizes in the plan, through the app's actions."""

from studyvault.apps.preparation.actions import layouts, sizes
from studyvault.apps.preparation.documents.layouts import LayoutSettings
from studyvault.apps.preparation.models import Layout
from studyvault.apps.preparation.selectors.downloads import build_layout_file
from studyvault.apps.studies.actions import plans
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.selectors import design
from tests.support.csv_files import parse_csv_rows


def propose_layout(world, team, labels=None, **settings):
    if world.study.plan is None:
        world.sign_plan(resamples=200)
    arguments = {"teams": [team], "settings": LayoutSettings(**settings), "labels": labels}
    return layouts.propose_layout(**world.get_action_kwargs(world.coordinator), **arguments)


def approve_layout(world, team, labels=None, **settings):
    """Propose and sign a layout, and return the rows of its pick list by code."""
    world.approve_proposal(propose_layout(world, team, labels, **settings))
    return {
        row["code"]: row
        for row in parse_csv_rows(download_layout_file(world, world.coordinator, team, "pick-list.csv"))
    }


def download_layout_file(world, user, team, name):
    return build_layout_file(Viewer(user, world.study.id), Layout.objects.get(team=team), name).content


def read_release_rows(world, user):
    table = world.read_release(user)
    return {row[0]: dict(zip(table.columns, row, strict=True)) for row in table.get_first_rows(len(table))}


def put_size_in_plan(world, question):
    action_kwargs = world.get_action_kwargs(world.statistician)
    size = sizes.request_size(**action_kwargs, question=question)
    world.run_jobs()
    return sizes.apply_size_to_plan(**action_kwargs, sizing=size)


def edit_draft_plan(world, **changes):
    action_kwargs = world.get_action_kwargs(world.statistician)
    plans.save_plan(**action_kwargs, plan=design.get_working_plan(**action_kwargs).model_copy(update=changes))
