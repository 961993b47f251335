"""The `studyvault` command. It imports a subcommand's module only when that subcommand is needed."""

from pkgutil import resolve_name
from typing import Any

import click

from studyvault.cli.registry import COMMANDS_BY_HEADING
from studyvault.errors import Refusal
lazy from studyvault.records.option_names import replace_labels_with_flags

_COMMAND_PATHS = {name: path for paths in COMMANDS_BY_HEADING.values() for name, path in paths.items()}
# The width of the help's column of command names, with its margins.
_NAME_COLUMN_WIDTH = 18


class CommandRefusedError(click.ClickException):
    exit_code = 2


def _load_command(name: str) -> click.Command:
    return resolve_name(f"{__name__}.{_COMMAND_PATHS[name]}")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMAND_PATHS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load_command(cmd_name) if cmd_name in _COMMAND_PATHS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = formatter.width - _NAME_COLUMN_WIDTH
        for heading, names in COMMANDS_BY_HEADING.items():
            with formatter.section(heading):
                formatter.write_dl([(name, _load_command(name).get_short_help_str(width)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise CommandRefusedError(replace_labels_with_flags(str(refusal))) from None


@click.group(cls=LazyGroup)
@click.version_option(package_name="studyvault")
def main() -> None:
    """Blinded biomarker validation studies."""
