"""Bio-Plex and Biocrates exports: plain tables, whose own columns describe the well and are no features."""

import re
from collections.abc import Sequence

from studyvault.errors import Refusal
from studyvault.records.read_options import ReadOptions
from studyvault.tables.declarations import Declarations, DeclaredRole
from studyvault.tables.formatting import format_list, format_option

_BIOPLEX_NAMES = {"Analyte", "Type", "Well", "Description"}
# These allow the full stops that R puts for spaces and signs.
_BIOPLEX_QUANTITY = re.compile(r"FI|FI\W+Bkgd|Obs\WConc|Conc\Win\WRange")
_BIOPLEX_WELL_DETAIL = re.compile(
    r"Type|Well|Outlier|Group|Ratio|Dilution|Exp\WConc|Sampling\WErrors|Bead\W.*"
)
_BIOCRATES_NAMES = {"Sample Bar Code", "Sample Type", "Sample Identification", "Measurement Time"}


def resolve_bioplex_options(names: Sequence[str], options: ReadOptions) -> ReadOptions:
    """Return `options` with the long layout of a Bio-Plex export, unless the user's options describe its rows."""
    quantities = [name for name in names if _BIOPLEX_QUANTITY.fullmatch(name)]
    if not (quantities and set(names) >= _BIOPLEX_NAMES) or options.layout not in (None, "long"):
        return options
    if not options.long_value and len(quantities) > 1:
        raise Refusal(
            f"The Bio-Plex export holds {format_list(quantities)}. Choose one with {format_option('long_value')}.",
            code="ambiguous_quantity",
            quantities=quantities,
        )
    defaults = {
        "layout": "long",
        "long_id": "Description",
        "long_name": "Analyte",
        "long_value": quantities[0],
    }
    return options.model_copy(update={key: getattr(options, key) or value for key, value in defaults.items()})


def declare_kit_columns(names: Sequence[str], columns: Sequence[str]) -> Declarations | None:
    """`names` is the file's header, and `columns` are those of its table with one row a specimen."""
    roles: dict[str, DeclaredRole]
    if set(names) >= _BIOPLEX_NAMES:
        roles = dict.fromkeys(filter(_BIOPLEX_WELL_DETAIL.fullmatch, columns), "bookkeeping")
        return Declarations("Bio-Plex export", roles)
    if set(columns) >= _BIOCRATES_NAMES:
        # The metabolites follow the time. Before it are the sample's details, such as its numbered group.
        roles = dict.fromkeys(columns[: columns.index("Measurement Time") + 1], "annotation")
        return Declarations("Biocrates export", roles)
    return None
