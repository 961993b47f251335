"""Checks a registered model's marker names, which no file's header can yet confirm."""

import re

from studyvault.errors import Refusal
from studyvault.records.model import Model

# A comma between digits is part of a chemical name, as in 1,25-dihydroxyvitamin D.
_SEPARATOR_PATTERN = re.compile(r"[;\t]|(?<!\d),|,(?!\d)|\s(and|&)\s")


def unquote_markers(model: Model) -> Model:
    """Return `model` without backticks around its markers. Refuse an unquoted marker that reads as a list."""
    markers = []
    for marker in model.markers:
        if quoted := re.fullmatch("`([^`]+)`", marker):
            marker = quoted[1]
        elif _SEPARATOR_PATTERN.search(marker):
            raise Refusal(
                f"“{marker}” would be registered as one marker. Give each marker separately: one a line, or one "
                f"an option. If it is one name, write it as `{marker}`.",
                code="marker_list_in_name",
                marker=marker,
            )
        markers.append(marker)
    return model.model_copy(update={"markers": markers})
