"""Resolving a name that the user typed to an ID."""

from collections.abc import Mapping, Sequence
from typing import Any

from studyvault.cli.remote.terminal import Terminal
from studyvault.errors import Refusal


def find_item(items: Sequence[Mapping[str, Any]], name_or_id: str, noun: str, key: str = "name") -> Any:
    """Return the only item whose ID or `key` is `name_or_id`. `noun` names the item type in the refusal."""
    matches = [item for item in items if name_or_id.casefold() in (item["id"], item[key].casefold())]
    if len(matches) != 1:
        choices = ", ".join(f"“{item[key]}” ({item['id']})" for item in matches or items) or "none"
        raise Refusal(
            f"“{name_or_id}” is not the name or ID of exactly one {noun}. There are: {choices}.",
            code="no_unique_match",
            name_or_id=name_or_id,
            noun=noun,
        )
    return matches[0]


def get_team_id(terminal: Terminal, name: str) -> str:
    return find_item(terminal.client.items("teams"), name, "team")["id"]


def get_member_id(terminal: Terminal, name: str) -> str:
    current_members = [member for member in terminal.client.items("members") if member["state"] != "left"]
    return find_item(current_members, name, "member")["id"]
