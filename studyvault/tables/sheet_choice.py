"""The choice among the tables of one file, such as a workbook's sheets or an R workspace's objects."""

from collections.abc import Sequence

from studyvault.errors import Refusal
from studyvault.tables.formatting import format_list, format_option, quote_text
from studyvault.tables.normalization import normalize_text


class SheetChoiceError(Refusal):
    """The user must choose one of `sheets`."""

    def __init__(self, cause: str, sheets: list[str], *, code: str, **values: object) -> None:
        self.sheets = sheets
        message = f"{cause} Choose among {format_list(sheets, 30)} with {format_option('sheet')}."
        super().__init__(message, code=code, sheets=sheets, **values)


def require_sheet(name: str, sheet_names: Sequence[str]) -> str:
    """The file's spelling of the sheet `name`, ignoring letter case and spacing."""
    if name in sheet_names:
        return name
    for sheet_name in sheet_names:
        if normalize_text(sheet_name) == normalize_text(name):
            return sheet_name
    raise SheetChoiceError(
        f"The file has no sheet {quote_text(name)}.", list(sheet_names), code="sheet_not_found", sheet=name
    )


def select_sheet(name: str | None, sheet_names: Sequence[str], cause: str) -> str:
    """The sheet `name`, or else the only sheet. `cause` starts the message that asks for a choice."""
    if name:
        return require_sheet(name, sheet_names)
    if len(sheet_names) > 1:
        raise SheetChoiceError(cause, list(sheet_names), code="ambiguous_sheet")
    return sheet_names[0]
