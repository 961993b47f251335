from importlib import import_module
from pkgutil import walk_packages

import click

from studyvault import cli


def test_the_table_has_every_top_level_command_under_its_own_name():
    modules = [import_module(module.name) for module in walk_packages(cli.__path__, f"{cli.__name__}.")]
    commands = {
        value for module in modules for value in vars(module).values() if isinstance(value, click.Command)
    }
    subcommands = {
        command for group in commands if isinstance(group, click.Group) for command in group.commands.values()
    }
    context = click.Context(cli.main)
    registered = {name: cli.main.get_command(context, name) for name in cli.main.list_commands(context)}
    assert registered == {command.name: command for command in commands - subcommands}
