"""Render plate maps as a PDF, with one landscape page a plate."""

import json
from collections.abc import Sequence
from importlib.resources import files
from itertools import batched

lazy import typst

from studyvault.display import Table

# In points. The grid fills a landscape A4 page inside its margins, below the title and the column headings.
_GRID_WIDTH, _GRID_HEIGHT, _TITLE_HEIGHT, _HEADING_HEIGHT, _LABEL_WIDTH = 785, 485, 30, 16, 44
_MIN_ROW_HEIGHT, _MAX_ROW_HEIGHT, _MAX_FONT_SIZE, _CELL_PADDING = 9, 60, 9, 2
# In em, for the template's monospaced font.
_CHARACTER_WIDTH, _LINE_HEIGHT = 0.61, 1.15


def render_plate_maps(team_name: str, grids: Sequence[Table]) -> bytes:
    """`grids` have one shape, and their first column names the rows. The font is sized to fit a well."""
    cell_width = (_GRID_WIDTH - _LABEL_WIDTH) / (len(grids[0].columns) - 1)
    row_height = min(max(_GRID_HEIGHT / len(grids[0].rows), _MIN_ROW_HEIGHT), _MAX_ROW_HEIGHT)
    code_length = max(len(cell) for grid in grids for row in grid.rows for cell in row[1:])

    def get_font_size(line_length: int) -> float:
        line_count = -(-code_length // line_length)
        return min(
            _MAX_FONT_SIZE,
            max(cell_width - _CELL_PADDING, cell_width / 2) / (_CHARACTER_WIDTH * line_length),
            (row_height - _CELL_PADDING) / (_LINE_HEIGHT * line_count),
        )

    # A slightly smaller font is preferred to another line break within a code.
    font_sizes = {length: get_font_size(length) for length in range(1, code_length + 1)}
    line_length = max(
        length for length, size in font_sizes.items() if size >= 0.85 * max(font_sizes.values())
    )

    def wrap_code(code: str) -> str:
        return "\n".join(map("".join, batched(code, line_length, strict=False)))

    plates = [
        {
            "caption": f"{team_name} · {grid.caption}",
            "columns": grid.columns,
            "rows": [[label, *map(wrap_code, codes)] for label, *codes in grid.rows],
        }
        for grid in grids
    ]
    settings = {
        "font_size": get_font_size(line_length),
        "label_width": _LABEL_WIDTH,
        "title_height": _TITLE_HEIGHT,
        "heading_height": _HEADING_HEIGHT,
        "row_height": row_height,
    }
    template = files(__package__).joinpath("plate_maps.typ").read_bytes()
    inputs = {"map": json.dumps(settings | {"plates": plates})}
    return typst.compile(template, format="pdf", sys_inputs=inputs, ignore_system_fonts=True)
