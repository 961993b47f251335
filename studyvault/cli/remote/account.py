"""Joining, signing in and out, and tokens."""

from contextlib import suppress
from typing import Any

import click

from studyvault.cli.remote.formatting import format_table
from studyvault.cli.remote.terminal import Terminal, pass_study_terminal, pass_terminal
from studyvault.errors import Refusal
lazy from studyvault.client import ApiError, Client
lazy from studyvault.client.profile import Profile, StoredToken

TOKEN_LABEL = "Command line"
CODE_PROMPT = "Code from your authenticator app"
days_option = click.option(
    "--days", type=click.IntRange(1, 365), default=30, show_default=True, help="How long it lasts."
)


@click.command("login")
@click.argument("url", required=False)
@click.option("--email", help="Your account's address.")
@days_option
@pass_terminal
def log_in(terminal: Terminal, url: str | None, email: str | None, days: int) -> None:
    """Sign in to a server.

    Without URL, it is the server that you last used.
    """
    profile = Profile.load()
    if not (url or profile.tokens):
        raise Refusal(
            "Give the server's address: studyvault login https://studies.example.org",
            code="server_url_required",
        )
    with Client(url or profile.tokens[0].url) as terminal.client:
        email = email or ("" if url else profile.email) or terminal.prompt("E-mail address")
        credentials = {"email": email, "password": terminal.prompt("Password", hidden=True)}
        issued_tokens = _request_tokens(terminal, "/tokens", credentials, label=TOKEN_LABEL, days=days)
        _save_tokens(terminal, email, issued_tokens, profile.chosen)


@click.command("join")
@click.argument("link")
@click.option("--name", help="Your full name, as signatures will show it.")
@click.option("--email", help="Only for the site's first administrator.")
@pass_terminal
def accept_invitation(terminal: Terminal, link: str, name: str | None, email: str | None) -> None:
    """Accept an invitation, and sign in."""
    # An unreadable profile must be refused before the invitation is consumed.
    Profile.load()
    with Client(link) as terminal.client:
        invitation = terminal.client.post("/invitations/read", {"link": link})
        terminal.print_message(invitation["description"])
        email = invitation["email"] or email or terminal.prompt("E-mail address")
        if invitation["has_account"]:
            password = terminal.prompt(f"Password of {email}", hidden=True)
        else:
            name = name or terminal.prompt("Your full name")
            password = terminal.prompt(
                "Choose a password, of at least 12 characters", hidden=True, confirmation_prompt=True
            )
        credentials = {"email": email, "password": password}
        issued_tokens = _request_tokens(
            terminal, "/invitations/accept", credentials, link=link, name=name or "", label=TOKEN_LABEL
        )
        issued_tokens = issued_tokens or _request_tokens(terminal, "/tokens", credentials, label=TOKEN_LABEL)
        _save_tokens(terminal, email, issued_tokens, chosen="")


@click.command("logout")
@pass_terminal
def log_out(terminal: Terminal) -> None:
    """Revoke this machine's tokens, and forget them."""
    profile = Profile.load()
    for token in profile.tokens:
        _revoke_stored_token(token)
    profile.get_path().unlink(missing_ok=True)
    terminal.print_result({"signed_in": False}, "You are signed out.")


@click.command("use")
@click.argument("study")
@pass_terminal
def select_study(terminal: Terminal, study: str) -> None:
    """Choose the study that later commands are about."""
    profile = Profile.load()
    token = profile.get_study_token(study)
    profile.chosen = token.study
    profile.save()
    terminal.print_result({"id": token.study, "name": token.name}, f"Commands are now about “{token.name}”.")


@click.group()
def tokens() -> None:
    """List, create and revoke tokens for scripts."""


@tokens.command("list")
@pass_study_terminal
def list_tokens(terminal: Terminal) -> None:
    """Your working tokens for the study."""
    tokens = terminal.client.items("/tokens")
    rows = [(token["id"], token["label"], token["expires_at"][:10]) for token in tokens]
    terminal.print_result(tokens, format_table("Tokens", ["ID", "For", "Expires"], rows))


@tokens.command("create")
@click.argument("label")
@days_option
@pass_study_terminal
def create_token(terminal: Terminal, label: str, days: int) -> None:
    """Print a new token for the study."""
    credentials = {"email": Profile.load().email, "password": terminal.prompt("Password", hidden=True)}
    (token,) = _request_tokens(
        terminal, "/tokens", credentials, label=label, days=days, study=terminal.client.study
    )
    terminal.print_result(token, token["secret"])


@tokens.command("revoke")
@click.argument("token_id")
@pass_study_terminal
def revoke_token(terminal: Terminal, token_id: str) -> None:
    """Stop a token from working."""
    terminal.client.delete(f"/tokens/{token_id}")
    terminal.print_result({"revoked": token_id}, "The token is revoked.")


def _request_tokens(
    terminal: Terminal, path: str, credentials: dict[str, str], **extra_fields: Any
) -> list[Any]:
    """Return the tokens that `path` issues, prompting for a code or for enrolment if the server requires it."""
    try:
        return terminal.client.post(path, credentials | extra_fields)["tokens"]
    except ApiError as error:
        if error.code not in ("code_required", "enrolment_required"):
            raise
        code = (
            terminal.prompt(CODE_PROMPT)
            if error.code == "code_required"
            else _enrol_second_factor(terminal, credentials)
        )
    return terminal.client.post(path, credentials | extra_fields | {"code": code})["tokens"]


def _enrol_second_factor(terminal: Terminal, credentials: dict[str, str]) -> str:
    key = terminal.client.post("/second-factor/key", credentials)["key"]
    terminal.print_message(f"Your role needs a second factor. Add this key to an authenticator app: {key}")
    code = terminal.prompt(CODE_PROMPT)
    codes = terminal.client.post("/second-factor", credentials | {"key": key, "code": code})["recovery_codes"]
    terminal.print_message(
        f"Keep these recovery codes somewhere safe. Each works once, in place of the app:\n{' '.join(codes)}"
    )
    return code


def _save_tokens(terminal: Terminal, email: str, issued_tokens: list[Any], chosen: str) -> None:
    url, previous_tokens = terminal.client.url, Profile.load().tokens
    stored_tokens = [
        StoredToken(
            url=url,
            id=token["id"],
            secret=token.pop("secret"),
            study=token["study"] or "",
            name=token["study_name"] or "",
        )
        for token in issued_tokens
    ]
    Profile(
        email=email,
        tokens=stored_tokens,
        chosen=chosen if chosen in (token.study for token in stored_tokens) else "",
    ).save()
    for token in previous_tokens:
        with suppress(Refusal):
            if token.url == url:
                _revoke_stored_token(token)
    rows = [
        (token["study_name"] or "The site", token["role"], token["expires_at"][:10])
        for token in issued_tokens
    ]
    terminal.print_result(
        {"email": email, "tokens": issued_tokens},
        format_table(f"Signed in as {email}", ["Study", "Role", "Until"], rows),
    )


def _revoke_stored_token(token: StoredToken) -> None:
    try:
        with Client(token.url, token.secret) as client:
            client.delete(f"/tokens/{token.id}")
    except ApiError as error:
        if error.status != 401:
            raise
