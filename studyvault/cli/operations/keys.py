"""`studyvault make-keys`, `move-keys`, `confirm-keys` and `rotate-keys`."""

import os
from pathlib import Path

import click

from studyvault.cli.operations.reporting import refuse_on_outage
from studyvault.cli.operations.site import data_dir_option, load_settings, open_site, require_site
from studyvault.datadir.layout import INNER_KEY_DIRNAME
from studyvault.errors import Refusal
lazy from studyvault.apps.operations import rotation, startup
lazy from studyvault.apps.recovery.actions.key_copies import check_key_copy, confirm_key_copy
lazy from studyvault.datadir import keyfiles

FOLLOW_UP_ADVICE = {
    "site": "Make a new backup. Earlier ones open only with the old key.",
    "signing": "Tell the teams the new fingerprint. Their receipts stay valid.",
    "session": "Everyone is signed out, and needs a new API token.",
}


@click.command("make-keys")
@data_dir_option
def make_keys(data_dir: Path) -> None:
    """Make the keys that a new site lacks. None is ever replaced."""

    key_directory = keyfiles.get_key_directory(data_dir)
    with refuse_on_outage("The keys could not be written"):
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in keyfiles.KEY_NAMES:
            if keyfiles.load_key(key_directory, name):
                click.echo(f"There is already a {name} key.")
            else:
                keyfiles.get_or_create_key(key_directory / f"{name}.key")
                click.echo(f"Made {key_directory / name}.key")
    click.echo("Keep a copy, apart from the backups. Without the site key, no study can be opened again.")


@click.command("move-keys")
@data_dir_option
def move_keys(data_dir: Path) -> None:
    """Move a stopped site's keys out of its data folder."""
    require_site(data_dir)
    if os.environ.get("STUDYVAULT_KEY_DIR"):
        raise Refusal(
            "STUDYVAULT_KEY_DIR names the keys' folder. Move that folder, and change the variable.",
            code="key_directory_configured",
        )
    if not (data_dir / INNER_KEY_DIRNAME).exists():
        raise Refusal(f"{data_dir} holds no keys.", code="no_inner_keys", data_dir=data_dir)
    with refuse_on_outage("The move stopped. Run it again"):
        click.echo(f"The keys are now in {keyfiles.move_keys_out(data_dir)}.")
    click.echo("Earlier copies of the data folder still hold them. `studyvault rotate-keys` replaces them.")


@click.command("confirm-keys")
@click.argument("copy", type=click.Path(exists=True, file_okay=False, path_type=Path))
@data_dir_option
def confirm_keys(copy: Path, data_dir: Path) -> None:
    """Check that the folder COPY has this site's keys, and record that they have a safe copy."""
    open_site(data_dir)
    check_key_copy(copy)
    confirm_key_copy()
    click.echo(f"{copy} has all of this site's keys. Keep it away from this machine and from the backups.")


@click.command("rotate-keys")
@click.argument("names", nargs=-1, required=True, type=click.Choice(list(FOLLOW_UP_ADVICE)))
@data_dir_option
def rotate_keys(names: tuple[str, ...], data_dir: Path) -> None:
    """Replace the named keys. If it is interrupted, run it again."""
    require_site(data_dir)
    load_settings(data_dir)

    startup.connect_to_database()
    startup.require_migrated()
    # The site key is rotated last, since every rotation is authorised by the site key that is loaded.
    for name in sorted(set(names), key=lambda name: name == "site"):
        with refuse_on_outage("The rotation stopped. Run it again"):
            result = rotation.rotate_key(name)
        location_note = (
            f"The old one is in {result.retired_path}."
            if result.retired_path
            else f"Put it in {keyfiles.get_variable_name(name)}."
        )
        click.echo(
            f"The new {name} key has the fingerprint {result.fingerprint}. {location_note} {FOLLOW_UP_ADVICE[name]}"
        )
    click.echo("Copy the keys to every machine and to safe keeping, then restart every process.")
