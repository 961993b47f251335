"""Plain-text formatting of API responses."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

lazy from studyvault.display import Section
lazy from studyvault.display.text import render


def strip_control_characters(text: object) -> str:
    """Replace control characters with spaces, so that users' text cannot inject escape sequences."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))


def format_sections(sections: Iterable[Mapping[str, Any]]) -> str:

    return render(Section.model_validate(section) for section in sections)


def format_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    table_block = {"kind": "table", "caption": "", "columns": columns, "rows": cells}
    return format_sections(
        [{"title": title, "blocks": [table_block if cells else {"kind": "paragraph", "text": "None."}]}]
    )


def format_links(response: Mapping[str, Any]) -> str:
    """Describe the invitations in `response`, which has the fields of the API's `Links`."""
    lines = [f"The invitation was e-mailed to {email}." for email in response["emailed"]]
    lines += [
        f"The e-mail to {email} could not be sent. Check the address." for email in response["email_failed"]
    ]
    if links := response["links"]:
        lines += [f"{email}: {link}" for email, link in links.items()]
        lines.append("Pass each link to its person alone. It works once, and is not shown again.")
    return "\n".join(lines)
