"""Bruker flex MALDI spectra: intensities in a `fid` file, and their calibration in the `acqu` file beside it.

`read_spectra` puts the spectrum's name before each message.
"""

import re
from pathlib import PurePosixPath

import numpy as np

from studyvault.errors import Refusal

BRUKER_FILE_NAMES = ("acqu", "fid")

_PARAMETER = re.compile(rb"^##\$(\w+)= *(.*)", re.MULTILINE)
_HPC_COEFFICIENTS = re.compile(rb"VectorDouble \d+ (.+?) +c2 ")
_EXPORT_ADVICE = "Export it as mzML or text from the instrument's software."


def build_spectrum_name(directory: PurePosixPath) -> str:
    """“S7.0_A1-1-1SLin.fid” for S7/0_A1/1/1SLin, so that the spots of a sample share a stem."""
    *parents, sample = directory.parts[:-3] or directory.parts[:1] or ["spectrum"]
    acquisition = "-".join(directory.parts[len(parents) + 1 :]).replace(".", "_") or "1"
    return "/".join([*parents, f"{sample}.{acquisition}.fid"])


def join_files(contents: dict[str, bytes]) -> bytes:
    """One content for `parse_bruker_spectrum`. `contents` has some of `BRUKER_FILE_NAMES` as keys."""
    return contents.get("acqu", b"").replace(b"\0", b"") + b"\0" + contents.get("fid", b"")


def parse_bruker_spectrum(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """The m/z values and intensities, from the result of `join_files`."""
    acqu, _, fid = data.partition(b"\0")
    parameters = {name.decode(): value.strip() for name, value in _PARAMETER.findall(acqu)}
    try:
        point_count, delay, interval, ml1, ml2, ml3 = (
            float(parameters[name].replace(b",", b".")) for name in ("TD", "DELAY", "DW", "ML1", "ML2", "ML3")
        )
        is_fragment_spectrum = any(float(parameters.get(name, 0)) for name in ("TLift", "Lift1"))
        match = _HPC_COEFFICIENTS.search(parameters.get("HPCStr", b""))
        is_corrected = match and parameters.get("HPClUse") == b"yes"
        coefficients = list(map(float, match[1].split())) if match and is_corrected else []
        low, high = (float(parameters.get(name, 0)) for name in ("HPClBLo", "HPClBHi"))
    except KeyError, ValueError:
        raise Refusal(
            "its acqu file is missing or damaged.", code="spectrum_damaged", file_format="Bruker"
        ) from None
    if len(fid) != 4 * point_count or ml1 <= 0:
        raise Refusal("its fid file is missing or cut short.", code="spectrum_damaged", file_format="Bruker")
    if is_fragment_spectrum:
        raise Refusal("it is a fragment (LIFT) spectrum, not MS1.", code="no_ms1_spectrum")
    if b"CTOF2CalibrationConstants" in parameters.get("NTBCal", b""):
        raise Refusal(
            f"it has a cubic calibration, which Bruker does not document. {_EXPORT_ADVICE}",
            code="calibration_unsupported",
        )
    intensity = np.frombuffer(fid, ">i4" if parameters.get("BYTORDA") == b"1" else "<i4")
    # Solves time = ml2 + sqrt(1e12 / ml1) * sqrt(mz) + ml3 * mz, in a form that holds for ml3 = 0 too.
    slope, times = np.sqrt(1e12 / ml1), delay + interval * np.arange(len(intensity)) - ml2
    with np.errstate(invalid="ignore"):
        mz = (2 * times / (slope + np.sqrt(slope**2 + 4 * ml3 * times))) ** 2
    if coefficients:
        # High-precision calibration subtracts a polynomial within its range.
        is_in_range = (low <= mz) & (mz <= high)
        mz[is_in_range] -= np.polynomial.polynomial.polyval(mz[is_in_range], coefficients)
    return mz, intensity
