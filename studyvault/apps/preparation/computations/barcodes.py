"""Render tube labels, each with a Data Matrix of its code. No label reveals a duplicate or a pool."""

import json
from collections.abc import Sequence
from importlib.resources import files

lazy import typst
lazy import zxingcpp

# In millimetres: each label's size, the first label's top left corner, and the pitch between labels.
LABEL_STOCKS = {
    "a4": {
        "paper": "a4",
        "grid": (5, 13),
        "size": (38.1, 21.2),
        "corner": (4.75, 10.7),
        "pitch": (40.6, 21.2),
    },
    "letter": {
        "paper": "us-letter",
        "grid": (4, 20),
        "size": (44.45, 12.7),
        "corner": (7.62, 12.7),
        "pitch": (52.07, 12.7),
    },
}


def render_label_sheets(tubes: Sequence[tuple[str, int, str]], paper: str) -> bytes:
    """Return a PDF. Each of `tubes` is a code, a plate number and a well, and `paper` is a key of `LABEL_STOCKS`."""

    def render_barcode(code: str) -> str:
        barcode = zxingcpp.create_barcode(code, zxingcpp.BarcodeFormat.DataMatrix, force_square=True)
        return barcode.to_svg(add_quiet_zones=False)

    labels = [
        {"code": code, "position": f"Plate {plate} · {well}", "svg": render_barcode(code)}
        for code, plate, well in tubes
    ]
    template = files(__package__).joinpath("labels.typ").read_bytes()
    sheet_json = json.dumps(LABEL_STOCKS[paper] | {"labels": labels})
    return typst.compile(template, format="pdf", sys_inputs={"sheet": sheet_json}, ignore_system_fonts=True)
