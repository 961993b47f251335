"""`studyvault backup`, `restore` and `prepare-move`."""

import os
from pathlib import Path

import click

from studyvault.cli.operations.reporting import exit_on_problems, refuse_on_outage
from studyvault.cli.operations.site import data_dir_option, load_settings, require_site
from studyvault.cli.options import INPUT_FILE, OUTPUT_FILE
from studyvault.datadir.layout import DEMO_MARKER_FILENAME
from studyvault.errors import Refusal
lazy from studyvault.apps.operations import startup
lazy from studyvault.apps.operations.backup import create_backup
lazy from studyvault.apps.operations.restore import open_backup, restore_backup
lazy from studyvault.apps.studies.models import Study
lazy from studyvault.apps.studies.restores import needs_account
lazy from studyvault.apps.vault import keys
lazy from studyvault.datadir import keyfiles, move_secrets
lazy from studyvault.records.restores import compute_move_code, is_move_code


@click.command("backup")
@click.argument("file", type=OUTPUT_FILE)
@data_dir_option
@click.option(
    "--move",
    "move_code",
    metavar="CODE",
    help="Stop this site for good, for the new one whose `studyvault prepare-move` printed CODE.",
)
def back_up_site(file: Path, data_dir: Path, move_code: str | None) -> None:
    """Back up a site to one file, without its keys.

    The site can go on running. Exits 1 if the site is damaged, having still written the backup.
    """
    require_site(data_dir)
    if (data_dir / DEMO_MARKER_FILENAME).exists():
        raise Refusal(
            f"{data_dir} holds the demo, which `studyvault demo` can make again.",
            code="demo_directory",
            data_dir=data_dir,
        )
    if move_code is not None and not is_move_code(move_code):
        raise Refusal(
            "That is not a code from `studyvault prepare-move`. Copy it again. The site was not stopped.",
            code="move_code_invalid",
        )
    load_settings(data_dir)

    with refuse_on_outage("No backup was written"):
        summary = create_backup(file, move_code=move_code)
    click.echo(f"Wrote {file} ({summary}).")
    click.echo(f"It opens only with the site key whose fingerprint starts {summary.index.keys['site'][:12]}.")
    click.echo("The keys are not in it. Keep a copy of them somewhere else.")
    if move_code:
        click.echo("This site is stopped for good. Restore the backup into the folder that printed the code.")
    exit_on_problems(summary.problems)


@click.command("restore")
@click.argument("file", type=INPUT_FILE)
@data_dir_option
@click.option(
    "--keys",
    "key_copy",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A copy of the site's key folder, unless the keys are already in place.",
)
@click.option("--despite-damage", is_flag=True, help="Restore what is sound, and name what is not.")
def restore_site(file: Path, data_dir: Path, key_copy: Path | None, despite_damage: bool) -> None:
    """Check a backup, and restore it into an empty site.

    The environment chooses the database and the storage, so this also moves a site. Unless the backup
    was made with --move, each open study then waits for its staff's account of the period that was lost.
    """

    key_directory, imported_keys = keyfiles.get_key_directory(data_dir), {}
    for name in keyfiles.KEY_NAMES:
        existing_key, copied_key = (
            keyfiles.load_key(key_directory, name),
            keyfiles.read_key_file(key_copy / f"{name}.key") if key_copy else None,
        )
        if existing_key and copied_key and existing_key != copied_key:
            raise Refusal(
                f"This site already has another {name} key. Restore into a new folder.",
                code="key_conflict",
                name=name,
            )
        if copied_key and not existing_key:
            imported_keys[name] = os.environ[keyfiles.get_variable_name(name)] = copied_key
        elif not existing_key:
            raise Refusal(
                f"The {name} key is missing. Name a folder that has {name}.key with --keys.",
                code="key_missing",
                name=name,
            )
    load_settings(data_dir)

    with refuse_on_outage("Nothing was restored"):
        zip_file, index = open_backup(file)
        for name, key in imported_keys.items():
            keyfiles.get_or_create_key(key_directory / f"{name}.key", key)
        with zip_file:
            summary = restore_backup(zip_file, index, despite_damage=despite_damage)
    click.echo(f"Restored {file} ({summary}).")
    if names := [study.name for study in Study.objects.order_by("name") if needs_account(study)]:
        click.echo(
            f"Whatever happened after {index.time} is lost, and each ledger now says so. The coordinator and the "
            "statistician of these studies must sign an account of that period, on the study's Restore page:"
        )
        click.echo("\n".join(f"  {name}" for name in names))
        click.echo(
            "Disable again any account, and revoke any token, that was disabled or revoked since then."
        )
    else:
        click.echo("No study needs an account of a lost period.")
    exit_on_problems(
        summary.problems
        + [startup.describe_key_mismatch(key.name, key.fingerprint) for key in keys.get_missing_keys()]
    )


@click.command("prepare-move")
@data_dir_option
def prepare_move(data_dir: Path) -> None:
    """Print the code for a planned move into this folder.

    A move that uses it provably loses nothing, so no study needs an account.
    """
    with refuse_on_outage("The move could not be prepared"):
        code = compute_move_code(move_secrets.get_or_create_secret(data_dir))
    click.echo(f"Stop the old site, and run this there:\n  studyvault backup FILE --move {code}")
    click.echo(f"Then restore FILE into {data_dir}. The code serves for one restore.")
