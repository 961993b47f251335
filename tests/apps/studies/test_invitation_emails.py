"""What an invitation says, and who sees its link, with a real SMTP server."""

import re

import pytest
from django.db import transaction

from studyvault.apps.notifications.selectors import list_user_notifications
from studyvault.demo.driver import accept_invitation, get_administrator, get_email
from tests.support.mail import REFUSED_DOMAIN

LINK = re.compile(r"/invitations/\w+/")


@pytest.fixture(autouse=True)
def _run_commit_callbacks_at_once(monkeypatch):
    """As in production, the e-mail is then sent before the response is built."""
    monkeypatch.setattr(transaction, "on_commit", lambda callback: callback())


def test_the_inviter_gets_a_link_only_if_its_email_failed(world, client, smtp_server, run_command):
    client.force_login(world.coordinator)
    url = f"/studies/{world.study.id}/members/"
    html = client.post(url, {"email": "new@example.org", "team": world.beta.id}).text
    assert "e-mailed to new@example.org" in html and not LINK.search(html)
    body = smtp_server.messages[0].get_content()
    description = (
        f"Coordinator ({world.coordinator.email}) invites you to the study “Test study”, "
        "as investigator for the team “Beta”."
    )
    assert description in body and description in client.get(LINK.search(body)[0]).text
    response = run_command(world.coordinator, "people renew new@example.org --json")
    assert response == {"links": {}, "emailed": ["new@example.org"], "email_failed": []}

    html = client.post(url, {"email": f"typo@{REFUSED_DOMAIN}", "team": world.beta.id}).text
    assert f"The e-mail to typo@{REFUSED_DOMAIN} could not be sent" in html
    assert client.get(LINK.search(html)[0]).status_code == 200
    assert client.get(url).text.count("Invited, but the e-mail could not be sent") == 1

    admin = get_administrator()
    output = run_command(
        admin, f"admin create-study S --coordinator c@example.org --statistician s@{REFUSED_DOMAIN}"
    )
    assert "e-mailed to c@example.org" in output and len(LINK.findall(output)) == 1
    assert [item.kind for item in list_user_notifications(admin)] == ["invitation"]


def test_an_administrator_who_coordinates_replaces_the_statistician_with_a_second_one(
    world, smtp_server, run_command
):
    def accept_emailed_invitation(name):
        assert smtp_server.messages[-1]["To"] == get_email(name)
        return accept_invitation(LINK.search(smtp_server.messages[-1].get_content())[0], name)

    run_command(get_administrator(), f"admin invite-administrator {world.coordinator.email}")
    coordinator = accept_emailed_invitation("Coordinator")
    run_command(coordinator, f"admin remove-administrator {get_email('Administrator')}")
    command = f"propose members --invite {get_email('Stella')} --role statistician --remove Statistician --reason Left"
    assert "invite a second administrator" in run_command(coordinator, command)
    proposal = world.study.proposals.get()

    run_command(coordinator, f"admin invite-administrator {get_email('Deputy')}")
    deputy = accept_emailed_invitation("Deputy")
    assert f"studyvault admin countersign {world.study.id} {proposal.id}" in run_command(deputy, "inbox")
    assert not LINK.search(run_command(deputy, f"admin countersign {world.study.id} {proposal.id}"))
    assert smtp_server.messages[-1].get_content().startswith("Coordinator (")
    assert accept_emailed_invitation("Stella") == world.statistician
