"""Checks that each result has its recorded method version, and that versions never decrease."""

from collections.abc import Iterator

from studyvault.evaluation import Results
from studyvault.protocol.scoring import ScoringRequest
from studyvault.records.ledger import Header
from studyvault.verify.chains import describe_entry
from studyvault.verify.history import RESULTS_RELEASED_EVENT, History
from studyvault.verify.report import CheckMessages
from studyvault.verify.scoring import describe_result, get_main_results, list_stored_results


def check_method_versions(history: History) -> CheckMessages:
    if history.staff is None:
        return
    earlier_entries: dict[str, Header] = {}
    highest_version = 1
    for entry, request in list_stored_results(history):
        version, file_id = _get_method_version(entry), entry.files["result"].id
        violations = list(_iter_rescoring_violations(entry, request, earlier_entries))
        if version < highest_version:
            violations.append(
                f"has method version {version}, but follows a result of version {highest_version}"
            )
        if (
            history.archive.has_file(file_id)
            and history.archive.load_document(Results, file_id).method_version != version
        ):
            violations.append(f"records method version {version}, but its file has another")
        for violation in violations:
            yield "fails", f"{describe_result(entry)} {violation}."
        earlier_entries[entry.facts["result"]], highest_version = entry, max(version, highest_version)
    for release in history.list_entries(RESULTS_RELEASED_EVENT):
        version = release.facts["basis"].get("method_version", 1)
        if any(
            _get_method_version(entry) != version for entry in get_main_results(history, release).values()
        ):
            yield (
                "fails",
                f"{describe_entry(release)} records method version {version}, but releases results of another.",
            )
    if earlier_entries:
        rescored_count = sum("rescores" in entry.facts for entry in earlier_entries.values())
        yield (
            "holds",
            "Each result has the method version that the ledger records, and none follows a result of a later "
            f"version (highest version: {highest_version}; results scored again: {rescored_count}).",
        )


def _get_method_version(entry: Header) -> int:
    """Entries of version 1 have no such fact."""
    return int(entry.facts.get("method_version", 1))


def _iter_rescoring_violations(
    entry: Header, request: ScoringRequest, earlier_entries: dict[str, Header]
) -> Iterator[str]:
    if "rescores" not in entry.facts:
        return
    original = earlier_entries.get(entry.facts["rescores"])
    if original is None or _get_method_version(original) >= _get_method_version(entry):
        yield "claims to score again a result that is not an earlier one of a lower method version"
    elif (original.facts["basis"], ScoringRequest.model_validate(original.facts["request"])) != (
        entry.facts["basis"],
        request,
    ):
        yield f"claims to score again staff entry {original.position}, but has another request"
