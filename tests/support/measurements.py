"""Simulated measurements for the small test study, and the steps that upload and share them."""

import io
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from studyvault.apps.accounts.models import User
from studyvault.apps.measurements import actions, downloads, selectors
from studyvault.apps.measurements.actions import propose_sharing
from studyvault.apps.measurements.documents import UploadCheck, UploadRequest, UploadSettings
from studyvault.apps.measurements.models import Upload
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal
from studyvault.apps.studies.selectors import reviews
from studyvault.demo.driver import StudyDriver
from studyvault.records.measurements import Measurements
from studyvault.tables import write_csv

MZ = np.linspace(200, 2190, 200)


def simulate_spectra(rows: Mapping[str, Mapping[str, Any]], bias: float = 0.0) -> dict[str, np.ndarray]:
    """Return spectra by source ID. The marker `m` is at m/z 1,700, and `bias` raises cases at m/z 300."""
    rng = np.random.default_rng(3)
    values = rng.normal(10, 1, (len(rows), len(MZ)))
    values[:, 150] = [10 + row["m"] for row in rows.values()]
    values[:, 10] += [bias * (row.get("status") == "malignant") for row in rows.values()]
    return dict(zip(rows, values.round(4), strict=True))


def write_spectra_table(values: Mapping[str, Iterable[object]], id_column: str = "tube") -> bytes:
    return write_csv([id_column, *(f"mz_{mz:g}" for mz in MZ)], [[key, *row] for key, row in values.items()])


def write_spectra_archive(files: Mapping[str, np.ndarray]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, row in files.items():
            archive.writestr(name, write_csv(["M/Z", "Intensity"], zip(MZ, row, strict=True)))
    return content.getvalue()


def upload_measurements(
    world: StudyDriver,
    content: bytes | Upload,
    user: User | None = None,
    sheet: bytes | None = None,
    **settings: Any,
) -> Upload:
    request = UploadRequest(
        file_name="from the lab.dat", reading=UploadSettings(**{"title": "Serum"} | settings)
    )
    action_kwargs = world.get_action_kwargs(user or world.coordinator)
    upload = actions.upload_measurements(**action_kwargs, request=request, content=content, sheet=sheet)
    world.run_jobs()
    upload.refresh_from_db()
    return upload


def get_upload_check(world: StudyDriver, upload: Upload) -> UploadCheck | None:
    return selectors.load_upload_details(upload.author, world.study, upload)[1]


def propose_upload(world: StudyDriver, upload: Upload, **options: Any) -> Proposal:
    proposal = propose_sharing(**world.get_action_kwargs(world.coordinator), upload=upload, **options)
    world.run_jobs()
    proposal.refresh_from_db()
    return proposal


def share_measurements(world: StudyDriver, content: bytes | Upload, **settings: Any) -> Upload:
    upload = upload_measurements(world, content, **settings)
    assert upload.passed, get_upload_check(world, upload)
    world.approve_proposal(propose_upload(world, upload))
    return upload


def list_sets(world: StudyDriver, user: User) -> list[selectors.MeasurementSet]:
    return selectors.list_visible_sets(Viewer(user, world.study.id))


def load_set(world: StudyDriver, user: User, index: int = 0) -> Measurements:
    return selectors.load_set(user, world.study, list_sets(world, user)[index].id)


def get_download(world: StudyDriver, user: User, file_format: downloads.FileFormat, index: int = 0) -> bytes:
    stream = downloads.stream_set(user, world.study, list_sets(world, user)[index].id, file_format)
    return b"".join(stream.chunks)


def get_leaks(world: StudyDriver, proposal: Proposal) -> list[tuple[str, str]]:
    return [
        (leak.column, leak.message)
        for leak in reviews.read_review(world.statistician, proposal).leak_check.leaks
    ]
