"""SPSS, Stata and SAS files, through pyreadstat in a child process."""

import io
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from studyvault.errors import Refusal
from studyvault.tables.formats.conversion import Conversion, build_damage_refusal
from studyvault.tables.formats.frames import Variable, convert_variables

FORMAT_NAMES = {
    "spss": "SPSS file",
    "stata": "Stata file",
    "sas": "SAS data set",
    "sas_transport": "SAS transport file",
}

_TRANSPORT_RECORD_BYTES = 80


def convert_readstat(stream: IO[bytes], kind: str, encoding: str | None, catalog: bytes | None) -> Conversion:
    """`catalog` is a SAS format catalog, which holds the value labels of a SAS data set."""
    content, catalog = stream.read(), catalog or b""
    _check_complete(content, kind)
    process = subprocess.run(
        [sys.executable, "-m", f"{__package__}.readstat_process", kind, encoding or "", str(len(catalog))],
        input=catalog + content,
        capture_output=True,
        # `-m` imports from the working directory, which must not be the user's.
        cwd=Path(__file__).parents[3],
    )
    if process.returncode:
        raise build_damage_refusal(FORMAT_NAMES[kind])
    return convert_variables(FORMAT_NAMES[kind], _parse_variables(process.stdout))


def _parse_variables(output: bytes) -> Iterator[Variable]:
    for fields in map(json.loads, io.BytesIO(output)):
        if "code" in fields:
            raise Refusal(**fields)
        yield Variable(**fields | {"labels": dict(fields["labels"])})


def _check_complete(content: bytes, kind: str) -> None:
    """Refuse what the library would misread without an error."""
    # Stata's value labels come last, and a transport file has no row count.
    if (content.startswith(b"<stata_dta>") and b"</stata_dta>" not in content[-64:]) or (
        kind == "sas_transport" and len(content) % _TRANSPORT_RECORD_BYTES
    ):
        raise build_damage_refusal(FORMAT_NAMES[kind])
    if kind == "sas_transport" and content.count(b"HEADER RECORD*******MEMB") > 1:
        raise build_damage_refusal(FORMAT_NAMES[kind], "it holds several data sets. Export one")
