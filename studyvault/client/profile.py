"""The file that stores a user's API tokens. It never contains a password."""

import os
from pathlib import Path
from typing import Self

import click
from pydantic import BaseModel, ValidationError

from studyvault.client.files import write_atomically
from studyvault.errors import Refusal


class StoredToken(BaseModel):
    """An API token. `study` is empty for a site administrator's token."""

    url: str
    id: str
    secret: str
    study: str
    name: str


class Profile(BaseModel):
    email: str = ""
    tokens: list[StoredToken] = []
    chosen: str = ""

    @staticmethod
    def get_path() -> Path:
        return Path(
            os.environ.get("STUDYVAULT_PROFILE") or Path(click.get_app_dir("studyvault"), "profile.json")
        )

    @classmethod
    def load(cls) -> Self:
        try:
            return cls.model_validate_json(cls.get_path().read_bytes())
        except FileNotFoundError:
            return cls()
        except OSError, ValidationError:
            raise Refusal(
                f"{cls.get_path()} cannot be read. Delete it, and run `studyvault login`.",
                code="profile_unreadable",
                path=cls.get_path(),
            ) from None

    def save(self) -> None:
        self.get_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically([self.model_dump_json(indent=2).encode()], self.get_path(), replace=True)

    def get_study_token(self, study: str | None) -> StoredToken:
        """Return the token for `study` (a name or ID), else for `chosen`, else the only one. Refuses if ambiguous."""
        study_tokens = [token for token in self.tokens if token.study]
        if not study_tokens:
            raise Refusal(
                "You are not signed in to a study. Run `studyvault login URL`.", code="not_signed_in"
            )
        name = (study or self.chosen).casefold()
        matches = [
            token for token in study_tokens if not name or name in (token.study, token.name.casefold())
        ]
        if len(matches) != 1:
            choices = ", ".join(f"“{token.name}” ({token.study})" for token in study_tokens)
            raise Refusal(
                f"Say which study, with --study or `studyvault use`: {choices}.", code="study_ambiguous"
            )
        return matches[0]

    def get_admin_token(self) -> StoredToken:
        for token in self.tokens:
            if not token.study:
                return token
        raise Refusal(
            "You are not signed in as the site's administrator. Run `studyvault login URL`.",
            code="not_signed_in_as_admin",
        )
