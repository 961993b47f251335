"""Options and Django set-up that the operations commands share."""

import os
from collections.abc import Callable
from pathlib import Path

import click
lazy import django

from studyvault.cli.options import CommandFunction
from studyvault.datadir.layout import DATABASE_FILENAME, DEFAULT_DATA_DIR
from studyvault.errors import Refusal
lazy from studyvault.apps.operations.startup import prepare_site
lazy from studyvault.apps.recovery.actions.moves import require_not_moved


def build_data_dir_option(default: str) -> Callable[[CommandFunction], CommandFunction]:
    return click.option(
        "--data-dir",
        type=click.Path(file_okay=False, path_type=Path),
        default=default,
        show_default=True,
        help="The folder for the database and the sealed files.",
        envvar="STUDYVAULT_DATA_DIR" if default == DEFAULT_DATA_DIR else None,
    )


data_dir_option = build_data_dir_option(DEFAULT_DATA_DIR)
port_option = click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)


def open_site(data_dir: Path, *, port: int | None = None, migrate: bool = False) -> None:
    """Set up Django and run the start-up checks. A new site is created only with `migrate`."""
    if not migrate:
        require_site(data_dir)
    load_settings(data_dir, port=port)

    prepare_site(migrate=migrate)
    require_not_moved()


def require_site(data_dir: Path) -> None:
    if not os.environ.get("STUDYVAULT_DATABASE_URL") and not (data_dir / DATABASE_FILENAME).exists():
        raise Refusal(
            f"There is no site in {data_dir}. Name its folder with --data-dir.",
            code="site_not_found",
            data_dir=data_dir,
        )


def load_settings(data_dir: Path, *, port: int | None = None) -> None:
    """Set up Django. `data_dir` and `port` go into the environment, which child processes inherit."""

    os.environ["DJANGO_SETTINGS_MODULE"] = "studyvault.settings"
    os.environ["STUDYVAULT_DATA_DIR"] = str(data_dir.resolve())
    if port:
        os.environ.setdefault("STUDYVAULT_URL", f"http://127.0.0.1:{port}")
    django.setup()
