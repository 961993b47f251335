"""Who is told what, on the home page, by the command line and by e-mail."""

import re

from django.core import mail
from django.core.cache import cache

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.notifications.tasks import send_notifications
from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors import statements
from studyvault.apps.vault.models import SealedFile
from studyvault.demo.driver import sign_statement
from tests.support.mail import REFUSED_DOMAIN
from tests.support.study_pages import get_page


def collect_emails():
    """Run the periodic task, and return the sentences of the new messages, by the recipient's name."""
    mail.outbox.clear()
    send_notifications()
    return {
        User.objects.get(email=message.to[0]).name: message.body.split("\n\n")[0] for message in mail.outbox
    }


def get_home_links(client, user):
    client.force_login(user)
    card = re.search(r'id="notifications".*?</section>', client.get("/").text, re.S)
    return {text: path for path, text in re.findall(r'<a href="(.*?)">(.*?)</a>', card[0] if card else "")}


def sign_proposal(world, proposal):
    action_kwargs = world.get_action_kwargs(proposal.proposer, proposal=proposal)
    signature = sign_statement(statements.build_proposal_statement(**action_kwargs))
    proposals.sign_proposal(**action_kwargs, signature=signature)


def test_a_release_a_signature_and_a_rejection_each_reach_their_person_once(
    world, client, run_command, settings
):
    world.skip_to(Stage.STEP2_OPEN)
    assert collect_emails() == dict.fromkeys(["Ada", "Alan", "Bea"], "A release is open to you.")
    assert mail.outbox[0].body.endswith(f"\n\nSign in for the details: {settings.SITE_URL}/\n")
    assert list(get_home_links(client, world.ada)) == ["Download: Step 2 codes and columns"]
    world.read_release(world.ada)
    assert not get_home_links(client, world.ada) and get_home_links(client, world.alan)

    analyst = {"email": "ann@example.org", "role": Role.ANALYST, "team": world.alpha, "reason": "For Step 3"}
    proposal = propose_membership(**world.get_action_kwargs(world.ada), **analyst)
    assert collect_emails() == {}
    sign_proposal(world, proposal)
    assert collect_emails() == dict.fromkeys(["Coordinator", "Statistician"], "Your signature is due.")
    assert f"studyvault review {proposal.id} --study {world.study.id}" in run_command(
        world.coordinator, "inbox"
    )

    (path,) = get_home_links(client, world.coordinator).values()
    assert "Turn the proposal down" in client.get(path).text
    assert "is required" in client.post(f"{path}withdraw/").text
    html = client.post(f"{path}withdraw/", {"rejection-reason": "She handled SRC-0007"}).text
    assert "is a source ID" in html and "She handled" in html
    client.post(f"{path}withdraw/", {"rejection-reason": "Ann works in <Beta's> lab"})
    assert collect_emails() == {"Ada": "Your proposal was turned down."}
    assert not any(word in mail.outbox[0].message().as_string() for word in ("Beta", "Ann", "Test study"))
    assert not get_home_links(client, world.coordinator)

    assert list(get_home_links(client, world.ada).values()) == [path]
    assert "Coordinator turned this proposal down. Reason: Ann works in &lt;Beta" in client.get(path).text
    assert not get_home_links(client, world.ada)
    assert not Viewer(world.alan, world.study.id).can_open(SealedFile.objects.get(kind="rejection"))

    proposal = propose_membership(**world.get_action_kwargs(world.ada), **analyst)
    run_command(world.statistician, f"withdraw {proposal.id} --reason 'Too late'")
    assert "Reason: Too late" in run_command(world.ada, f"review {proposal.id}")
    cache.clear()
    assert collect_emails() == {}


def test_a_failed_job_reaches_its_owner_or_staff_but_no_blind_statistician(world, client):
    world.sign_plan()
    collect_emails()
    assert not world.statistician.exposures.exists()
    failed = {"study_id": world.study.id, "subject_id": "0", "state": Job.State.FAILED, "attempt": 1}
    Job.objects.create(kind="scan", **failed)
    own_job = Job.objects.create(kind="check_predictions", owner_id=world.bea.id, **failed)
    assert collect_emails() == dict.fromkeys(["Coordinator", "Bea"], "A job has failed or was cancelled.")
    assert not get_home_links(client, world.statistician)
    job_page = get_page(client, world.study, world.bea, f"jobs/{own_job.id}/")
    assert job_page.request["PATH_INFO"] in get_home_links(client, world.bea).values()

    Job.objects.filter(id=own_job.id).update(attempt=2)
    assert list(collect_emails()) == ["Bea"]


def test_a_refused_mailbox_delays_only_its_own_message(world, smtp_server):
    world.skip_to(Stage.STEP2_OPEN)
    User.objects.filter(id=world.ada.id).update(email=f"ada@{REFUSED_DOMAIN}")
    send_notifications()
    send_notifications()
    assert {message["To"] for message in smtp_server.messages} == {world.alan.email, world.bea.email}
    assert smtp_server.refusal_count == 1

    User.objects.filter(id=world.ada.id).update(email=world.ada.email)
    cache.clear()
    send_notifications()
    assert [message["To"] for message in smtp_server.messages[2:]] == [world.ada.email]
