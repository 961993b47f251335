"""Builds simulated mzML files."""

import base64
import zlib

import numpy as np


def build_mzml_spectrum(value, *, level=1, time=0, spot=None, compressed_intensities=None):
    """A spectrum of three points whose first intensity is `value`."""
    mz, intensities = (zlib.compress(np.array(array, "<f8")) for array in ([100, 101, 102], [value, 1, 1]))
    arrays = "".join(
        '<binaryDataArray><cvParam accession="MS:1000523" name="64-bit float"/>'
        f'<cvParam accession="MS:1000574" name="zlib compression"/><cvParam accession="{accession}" name="{name}"/>'
        f"<binary>{base64.b64encode(content).decode()}</binary></binaryDataArray>"
        for accession, name, content in [
            ("MS:1000514", "m/z array", mz),
            ("MS:1000515", "intensity array", compressed_intensities or intensities),
        ]
    )
    spot_attribute = f' spotID="{spot}"' if spot else ""
    return (
        f'<spectrum id="scan=1"{spot_attribute}><cvParam accession="MS:1000511" name="ms level" value="{level}"/>'
        f'<scanList><scan><cvParam accession="MS:1000016" name="scan start time" value="{time}"/></scan></scanList>'
        f"<binaryDataArrayList>{arrays}</binaryDataArrayList></spectrum>"
    )


def build_mzml(*spectra):
    return f'<mzML version="1.1.0"><run><spectrumList>{"".join(spectra)}</spectrumList></run></mzML>'.encode()
