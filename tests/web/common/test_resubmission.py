"""Forms that are sent twice, or from a stale tab."""

import io
import re
from contextvars import Context
from copy import copy
from datetime import timedelta
from pathlib import Path

import pytest
from django import forms
from django.conf import settings
from django.db.models import F
from django.urls import resolve
from django.utils import timezone

from studyvault.apps.accounts.models import User
from studyvault.apps.preparation.actions import shipments
from studyvault.apps.studies.actions import corrections, members
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.selectors.design import read_outline
from studyvault.apps.tokens.models import IdempotencyRecord
from studyvault.demo import PASSWORD
from studyvault.web.common import middleware
from studyvault.web.common.forms.base import Form
from tests.apps.preparation.helpers import approve_layout, read_release_rows
from tests.blinding.crawler import list_all_routes
from tests.support.html_forms import create_client, find_form, open_form
from tests.support.world import MAPPING, write_manifest_csv

NEW_STUDY = {"name": "Twice", "coordinator": "c@example.org", "statistician": "s@example.org"}


def find_invitation_paths(response):
    return re.findall(r"/invitations/[^/<]+/", response.text)


def open_study_form():
    client = create_client(User.objects.get(is_site_admin=True))
    return find_form(client.get("/studies/new/"), "Create and invite")


def list_subclasses(cls):
    return {descendant for child in cls.__subclasses__() for descendant in {child, *list_subclasses(child)}}


def test_no_form_is_outside_the_mechanism():
    post_forms = [
        (path, form)
        for path in Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html")
        for form in re.findall(r'(?is)<form[^>]*method="?post.*?</form>', path.read_text())
    ]
    assert len(post_forms) > 30
    assert not [path for path, form in post_forms if "{% csrf_token %}" not in form]

    page_routes = [route for route in list_all_routes() if not route.template.startswith("/api/")]
    paths = [route.template % dict.fromkeys(route.parameters, "1") for route in page_routes]
    assert not [path for path in paths if getattr(resolve(path).func, "csrf_exempt", False)]

    # Account forms are below `web.common`, and edit nothing that two people share.
    own_forms = {
        cls
        for cls in list_subclasses(forms.Form)
        if re.match(r"studyvault\.(?!apps\.accounts)", cls.__module__)
    }
    assert own_forms - list_subclasses(Form) == {Form}


def test_repeated_form_creates_one_study_and_shows_the_same_links(world):
    form = open_study_form()
    first, second = form.submit(**NEW_STUDY), form.submit(**NEW_STUDY)
    assert first.content == second.content
    assert first["Content-Security-Policy"] == second["Content-Security-Policy"]
    assert Study.objects.filter(name="Twice").count() == 1
    paths = find_invitation_paths(second)
    assert [create_client().get(path).status_code for path in paths] == [200, 200]
    stored = bytes(IdempotencyRecord.objects.get().response)
    for text in (paths[0], "Twice", "status"):
        assert text.encode() not in stored and text.encode().hex().encode() not in stored

    # Another session cannot fetch the links with the same request, nor can this one once it has ended.
    other_session = copy(form)
    other_session.client = create_client(world.ada)
    assert not find_invitation_paths(other_session.submit(**NEW_STUDY))
    form.client.session.delete()
    assert not find_invitation_paths(form.submit(**NEW_STUDY))

    # The same values on a new copy of the page are a new request.
    open_study_form().submit(**NEW_STUDY)
    assert Study.objects.filter(name="Twice").count() == 2


def test_reload_keeps_a_renewed_link_and_repeats_no_upload(world):
    members.invite_investigator(
        **world.get_action_kwargs(world.coordinator), team=world.beta, email="n@example.org"
    )
    form = open_form(world.coordinator, world.study, "members/", "New link")
    (path,) = find_invitation_paths(form.submit())
    assert find_invitation_paths(form.submit()) == [path]

    # The browser of a double click never receives the first response's cookies.
    form = find_form(create_client().get(path), "Create account")
    old_cookies = form.client.cookies.output(header="", sep=";")
    for _ in range(2):
        form.client.cookies.clear()
        form.client.cookies["csrftoken"] = re.search(r"csrftoken=(\w+)", old_cookies)[1]
        assert form.submit(name="Nia", password=PASSWORD, again=PASSWORD)["Location"] == "/"
    assert "Nia" in form.client.get("/").text

    form, draft_count = (
        open_form(world.coordinator, world.study, "manifest/", "Upload"),
        world.study.drafts.count(),
    )
    content = write_manifest_csv(world.rows)
    first, second, third = (
        form.submit(file=io.BytesIO(data))["Location"] for data in (content, content, content + b"\n")
    )
    assert first == second != third
    assert world.study.drafts.count() == draft_count + 2


def test_repeat_waits_for_the_first_response(world, monkeypatch):
    form = open_study_form()
    first = form.submit(**NEW_STUDY)
    stored = IdempotencyRecord.objects.get().response
    IdempotencyRecord.objects.update(response=b"", lease_expires_at=F("lease_expires_at") + timedelta(days=1))
    monkeypatch.setattr(middleware.time, "sleep", lambda _: IdempotencyRecord.objects.update(response=stored))
    assert form.submit(**NEW_STUDY).content == first.content


@pytest.mark.parametrize("commits_before_repeat", [True, False])
def test_first_submission_without_a_response_takes_effect_once(world, monkeypatch, commits_before_repeat):
    form = open_study_form()
    form.submit(**NEW_STUDY)
    IdempotencyRecord.objects.update(response=b"", lease_expires_at=timezone.now())
    if not commits_before_repeat:
        monkeypatch.setattr(middleware.Submission, "wait_for_earlier_record", lambda _: IdempotencyRecord())
    assert "already sent" in form.submit(**NEW_STUDY).text
    assert Study.objects.filter(name="Twice").count() == 1


def test_form_that_failed_can_be_sent_again(world, monkeypatch):
    form = open_study_form()
    form.client.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.setattr(members, "invite_member", lambda *args: 1 / 0)
        assert form.submit(**NEW_STUDY).status_code == 500
    assert len(find_invitation_paths(form.submit(**NEW_STUDY))) == 2


def test_stale_tab_neither_overwrites_nor_acts_in_another_stage(world):
    world.sign_plan(require_registration=False)
    approve_layout(world, world.alpha)
    approve_layout(world, world.beta)
    stage_form = open_form(world.coordinator, world.study, "stage/", "Prepare the preview")
    world.advance_stage()
    response = stage_form.submit(password="typed secret")
    assert "moved to “Step 1 open”" in response.text and "typed secret" not in response.text
    assert not world.study.proposals.filter(state="open").exists()
    assert "Why is it absent?" in find_form(response, "Send it anyway").submit().text

    button = "Record that the rest arrived"
    stale_form = open_form(world.ada, world.study, "shipment/", button)
    first, second = list(read_release_rows(world, world.ada))[:2]
    shipments.record_arrivals(**world.get_action_kwargs(world.alan), missing=[first])
    response = stale_form.submit(failed=second)
    assert f"is now: {first}" in response.text
    assert open_form(world.ada, world.study, "shipment/", button).values["missing"] == [first]
    assert find_form(response, button).submit(missing=first).status_code == 302
    values = open_form(world.ada, world.study, "shipment/", button).values
    assert (values["missing"], values["failed"]) == ([first], [second])


def test_using_a_manifest_keeps_unchecked_mapping_edits(world):
    old_version = world.study.manifest
    draft = world.check_manifest(write_manifest_csv(world.rows), MAPPING)
    form = open_form(world.coordinator, world.study, f"manifest/{draft.id}/", "Check the manifest")
    (age_field,) = [name for name, value in form.values.items() if value == ["step1"]]
    path = form.submit(use="1", **{age_field: "never"})["Location"]
    world.run_jobs()
    world.study.refresh_from_db()
    assert world.study.manifest == old_version
    find_form(form.client.get(path), "Check the manifest").submit(use="1")
    world.study.refresh_from_db()
    outline = read_outline(world.coordinator, world.study)
    assert {column.name: column.release for column in outline.columns}["age"] == "never"


def test_value_that_changes_between_the_check_and_the_write_is_not_overwritten(world, monkeypatch):
    form = open_form(world.coordinator, world.study, "edit/", "Rename")
    rename_study = corrections.rename_study

    def rename_after_concurrent_request(**kwargs):
        monkeypatch.undo()
        Context().run(rename_study, **world.get_action_kwargs(world.coordinator), name="First")
        rename_study(**kwargs)

    monkeypatch.setattr(corrections, "rename_study", rename_after_concurrent_request)
    assert "is now: First" in form.submit(name="Second").text
    assert Study.objects.get().name == "First"


def test_response_is_not_replayed_to_a_member_who_has_left(world):
    coordinator = world.get_action_kwargs(world.coordinator)
    members.invite_investigator(**coordinator, team=world.beta, email="n@example.org")
    form = open_form(world.coordinator, world.study, "members/", "New link")
    assert find_invitation_paths(form.submit())
    corrections.discard_study(**coordinator)
    assert "n@example.org" not in form.submit().text
