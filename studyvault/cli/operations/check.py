"""`studyvault check-site`."""

from pathlib import Path

import click
lazy from django.apps import apps
lazy from django.conf import settings
lazy from django.core import checks

from studyvault.cli.operations.reporting import exit_on_problems, refuse_on_outage
from studyvault.cli.operations.site import data_dir_option, open_site
lazy from studyvault.apps.bundles.selectors import list_overdue_heads
lazy from studyvault.apps.jobs.models import Job
lazy from studyvault.apps.operations import integrity, snapshots
lazy from studyvault.apps.vault import keys


@click.command("check-site")
@data_dir_option
def check_site(data_dir: Path) -> None:
    """Check a site's settings, keys, ledgers and sealed files.

    The site can go on running. Exits 1 if anything is damaged.
    """
    open_site(data_dir)

    settings_messages = checks.run_checks(include_deployment_checks=settings.SITE_URL.startswith("https://"))
    problems = [f"Settings: {message.msg}" for message in settings_messages if not message.is_silenced()]
    with refuse_on_outage("The check could not finish"):
        with snapshots.open_snapshot():
            problems += integrity.find_record_problems(apps)
            files, entry_count = (
                integrity.list_sealed_files(apps),
                integrity.get_rows(apps, "ledger.Entry").count(),
            )
        problems += integrity.find_file_problems(files)
    problems += [
        f"Study {head.study_id}: public entry {head.position} has no time-stamp. "
        "Check that a worker is running, and that STUDYVAULT_TSA_URL answers."
        for head in list_overdue_heads()
    ]
    for name, fingerprint in keys.get_fingerprints().items():
        click.echo(f"The {name} key's fingerprint: {fingerprint}")
    states = (Job.State.WAITING, Job.State.RUNNING, Job.State.FAILED)
    click.echo(
        "Jobs: " + ", ".join(f"{Job.objects.filter(state=state).count():,} {state}" for state in states)
    )
    click.echo(f"Checked {entry_count:,} ledger entries and {len(files):,} sealed files.")
    exit_on_problems(problems)
