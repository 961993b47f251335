"""`studyvault reset-account`."""

from pathlib import Path

import click

from studyvault.cli.operations.site import data_dir_option, open_site
from studyvault.cli.remote.terminal import Terminal
from studyvault.errors import Refusal
lazy from studyvault.apps.accounts import actions, selectors


@click.command("reset-account")
@click.argument("email")
@click.option("--password", is_flag=True, help="Ask for a new password, or read it from standard input.")
@click.option("--second-factor", is_flag=True, help="Remove the authenticator app and the recovery codes.")
@click.option("--administrator", is_flag=True, help="Make it an administrator, if the others have left.")
@data_dir_option
def reset_account(
    email: str, password: bool, second_factor: bool, administrator: bool, data_dir: Path
) -> None:
    """Restore a person's access to their account.

    Check who is asking first. The account's sessions and tokens end.
    """
    if not (password or second_factor or administrator):
        raise Refusal(
            "Say what to reset, with --password, --second-factor or --administrator.", code="reset_empty"
        )
    open_site(data_dir)

    user = selectors.get_user_by_email(email)
    new_password = None
    if password:
        new_password = Terminal(as_json=False).prompt(
            f"New password for {user.email}", hidden=True, confirmation_prompt=True
        )
    changes = actions.reset_account(
        user, password=new_password, second_factor=second_factor, administrator=administrator
    )
    click.echo(f"{user.email}: {changes}")
    if not user.is_active:
        click.echo("The account is still disabled. A site administrator can enable it.")
