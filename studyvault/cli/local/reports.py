"""Writing a command's HTML report."""

from collections.abc import Sequence
from pathlib import Path

from studyvault.display import Section, html
from studyvault.errors import Refusal


def write_html_report(path: Path, title: str, sections: Sequence[Section]) -> None:
    try:
        path.write_text(html.render(title, sections), encoding="utf-8")
    except OSError as error:
        raise Refusal(
            f"The report cannot be written: {error.strerror}.", code="report_unwritable", path=path
        ) from None
