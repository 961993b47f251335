"""`studyvault check-packages`."""

from pathlib import Path

import click

from studyvault.cli.operations.site import data_dir_option, open_site
lazy from studyvault.apps.packages.runtimes import load_site_runtimes
lazy from studyvault.packages.self_test import GUARDS


@click.command("check-packages")
@data_dir_option
def check_packages(data_dir: Path) -> None:
    """Test the isolation of model packages on this machine, and start each runtime."""
    open_site(data_dir)

    runtimes = load_site_runtimes()
    click.echo(f"The sandbox passed its self-test: {', '.join(GUARDS)}.")
    for name in runtimes.runtimes:
        versions = runtimes.read_versions(name)
        click.echo(f"Runtime “{name}”: {versions.language}, with {len(versions.libraries):,} libraries.")
