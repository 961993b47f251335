"""Builds a bundle's ZIP file, reading every sealed file through the gate as the recipient."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Mapping

from django.utils import timezone

from studyvault.apps.accounts.models import User
from studyvault.apps.bundles.models import Timestamp
from studyvault.apps.bundles.redaction import compute_redactions
from studyvault.apps.bundles.zip_stream import stream_zip
from studyvault.apps.jobs.registry import ProgressCallback
from studyvault.apps.ledger.formatting import format_timestamp
from studyvault.apps.ledger.models import Entry
from studyvault.apps.ledger.selectors import get_head, get_signing_key
from studyvault.apps.studies import entitlement, gate
from studyvault.apps.studies.audit import lock_study
from studyvault.apps.studies.entitlement import FILE_KINDS, Viewer
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.vault.cipher import CHUNK_SIZE
from studyvault.apps.vault.models import SealedFile
from studyvault.records.ledger import GENESIS_HASH, Chain, Header, encode_canonical_json
from studyvault.verify import layout
from studyvault.verify.files import IMPERSONAL_KINDS

# Never exported. An amendment's preview lists source IDs. Coordinator-only kinds do too, and are filtered by rule.
EXCLUDED_KINDS = {"preview", "blind_preview", "refusal", "job_error", "export"}


class _FileContents(Mapping[str, bytes]):
    """File contents by ID. Large files are read again on access, since there can be one matrix a team."""

    def __init__(self, user: User) -> None:
        self._user = user
        self._small: dict[str, bytes] = {}
        self.salts: dict[str, bytes] = {}
        self.digests: dict[str, str] = {}

    def add(self, file: SealedFile) -> None:
        self.salts[file.id], content = gate.read_file_with_salt(self._user, file, "bundle")
        self.digests[file.id] = _compute_digest(content)
        if len(content) <= CHUNK_SIZE:
            self._small[file.id] = content

    def __getitem__(self, file_id: str) -> bytes:
        if file_id not in self:
            raise KeyError(file_id)
        return (
            self._small[file_id] if file_id in self._small else gate.read_file(self._user, file_id, "bundle")
        )

    def __contains__(self, file_id: object) -> bool:
        return file_id in self.salts

    def __iter__(self) -> Iterator[str]:
        return iter(self.salts)

    def __len__(self) -> int:
        return len(self.salts)


def build_archive(
    user: User, study: Study, *, outcomes: bool, progress: ProgressCallback = lambda _: None
) -> Iterator[bytes]:
    """Return the ZIP file in chunks. Unless `outcomes` is set, no file that would expose a staff member is read."""
    member = require_member(user, study)
    chains: dict[Chain, list[Entry]] = (
        {"public": [], "staff": []} if member.has_staff_access else {"public": []}
    )
    contents = _FileContents(user)
    # A first read appends an entry, and other users may act meanwhile, so repeat until no file is unread.
    while True:
        _load_new_entries(study, chains)
        headers = [entry.header for entries in chains.values() for entry in entries]
        viewer = Viewer(user, study.id)
        unread_files = [
            file for file in _list_included_files(viewer, headers, outcomes) if file.id not in contents
        ]
        if not unread_files:
            break
        for read_count, file in enumerate(unread_files):
            contents.add(file)
            progress(0.9 * read_count / len(unread_files))

    redactions = compute_redactions(headers, contents)
    ledger_members, file_ids = (
        dict(_iter_ledger_members(study, chains)),
        sorted(contents.keys() - set(redactions.omitted)),
    )
    digests = contents.digests | {
        file_id: _compute_digest(data) for file_id, data in redactions.redacted.items()
    }
    index = layout.BundleIndex.model_validate(
        {
            "study": study.id,
            "time": format_timestamp(timezone.now()),
            "recipient": user.id,
            "role": member.role,
            "full": viewer.has_statistician_access and outcomes,
            "heads": {
                chain: layout.ChainHead(
                    position=len(entries), hash=entries[-1].hash if entries else GENESIS_HASH
                )
                for chain, entries in chains.items()
            },
            "members": {path: _compute_digest(data) for path, data in ledger_members.items()}
            | {layout.get_file_path(file_id): digests[file_id] for file_id in file_ids},
            "salts": {
                file_id: contents.salts[file_id].hex()
                for file_id in file_ids
                if file_id not in redactions.redacted
            },
            "redacted": sorted(redactions.redacted),
            "withdrawn": sorted(redactions.omitted),
        }
    ).sign(get_signing_key())
    file_members = (
        (layout.get_file_path(file_id), redactions.redacted.get(file_id) or contents[file_id])
        for file_id in file_ids
    )
    return stream_zip(
        itertools.chain(
            [(layout.INDEX_PATH, encode_canonical_json(index.model_dump()))],
            ledger_members.items(),
            file_members,
        )
    )


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _load_new_entries(study: Study, chains: dict[Chain, list[Entry]]) -> None:
    # Read both heads under the study lock, or an anchor could name an entry that the bundle lacks.
    with lock_study(study):
        heads = {chain: get_head(study.id, chain) for chain in chains}
    for chain, entries in chains.items():
        if last := heads[chain]:
            later = Entry.objects.filter(study_id=study.id, chain=chain, position__gt=len(entries))
            entries += later.filter(position__lte=last.position).order_by("position")


def _list_included_files(viewer: Viewer, headers: Iterable[Header], outcomes: bool) -> list[SealedFile]:
    kinds = {
        name for name, kind in FILE_KINDS.items() if kind.rule is not entitlement.allow_coordinator
    } - EXCLUDED_KINDS
    if viewer.is_staff and not outcomes:
        # Without the manifest, a file's withdrawn rows cannot be identified.
        kinds = {name for name in kinds & IMPERSONAL_KINDS if not FILE_KINDS[name].reveals_outcomes}
    if viewer.member and viewer.member.team_id:
        # A team's whole key would identify a withdrawn subject's code. The joined data omits those rows.
        kinds -= {"code_key"}
    file_ids = sorted({file.id for header in headers for file in header.files.values() if file.kind in kinds})
    files = SealedFile.objects.in_bulk(file_ids)
    return [files[file_id] for file_id in file_ids if viewer.can_open(files[file_id])]


def _iter_ledger_members(study: Study, chains: dict[Chain, list[Entry]]) -> Iterator[tuple[str, bytes]]:
    for chain, entries in chains.items():
        lines = (
            layout.LedgerLine(text=entry.text, public_key=entry.public_key, signature=entry.signature)
            for entry in entries
        )
        yield layout.get_chain_path(chain), "".join(f"{line.model_dump_json()}\n" for line in lines).encode()
    public = chains["public"]
    for number, entry in enumerate((entry for entry in public if entry.event in layout.PLAN_EVENTS), 1):
        yield layout.get_plan_path(number), encode_canonical_json(entry.header.facts["plan"])
    timestamps = Timestamp.objects.filter(entry__study_id=study.id, entry__position__lte=len(public))
    for position, response in timestamps.order_by("entry__position").values_list(
        "entry__position", "response"
    ):
        yield layout.get_timestamp_path(position), bytes(response)
