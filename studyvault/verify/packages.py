"""Checks the locks that have a model package. A package is run only if the caller supplies runtimes."""

from functools import cache

from studyvault.packages import predictions as package_predictions
from studyvault.packages.checks import count_differences, run_with_checks
from studyvault.packages.package import read_package
from studyvault.packages.running import PackageRunner
from studyvault.packages.runtimes import Runtimes
from studyvault.protocol.model_to_data import APPLIED_EVENT, list_withheld_file_ids
from studyvault.records.drafts import DraftRequest
from studyvault.records.ledger import Header
from studyvault.records.measurements import Measurements
from studyvault.records.model import Predictions
from studyvault.records.packages import PackageRecord, Provenance, RuntimeVersions
from studyvault.records.release import Sheet
from studyvault.verify.archive import MissingFileError
from studyvault.verify.history import SCORING_START_EVENTS, History
from studyvault.verify.report import CheckMessages, Status


def check_packages(history: History, runtimes: Runtimes | None) -> CheckMessages:
    archive = history.archive
    read_versions = cache(runtimes.read_versions) if runtimes else None
    applied_ids = [entry.facts["lock"] for entry in history.list_entries(APPLIED_EVENT, chain="staff")]
    deferred_ids = {lock.facts["lock"] for lock in history.list_locks(1, 2) if _is_deferred(history, lock)}
    if len(set(applied_ids)) < len(applied_ids) or not deferred_ids.issuperset(applied_ids):
        yield "fails", "A package was applied twice, or to a lock that the plan does not leave to the site."
    for lock in history.list_locks(1, 2, 3):
        label = history.describe_lock(lock)
        if "provenance" in lock.files and archive.has_file(lock.files["provenance"].id):
            provenance = archive.load_document(Provenance, lock.files["provenance"].id)
            yield "unchecked", f"{label}: {provenance.describe()} That study's bundle has the original."
        if "package_record" not in lock.files:
            if _is_deferred(history, lock):
                yield "fails", f"{label} has no package, although the plan is model to data."
            continue
        try:
            application = history.find_application(lock)
            if application:
                yield from _check_application(history, lock, application)
            if runtimes and read_versions and (application or not _is_deferred(history, lock)):
                name = read_package(archive.read_file(lock.files["attachment/0"].id)).spec.runtime
                if name in runtimes.runtimes:
                    yield from _run_package(history, lock, application, runtimes, read_versions(name))
                else:
                    yield (
                        "unchecked",
                        f"The package of {label} was not run: there is no runtime “{name}” here.",
                    )
            elif runtimes:
                yield (
                    "unchecked",
                    f"The package of {label} was not run: the bundle has no validation data for it.",
                )
            else:
                yield "unchecked", f"The package of {label} was not run. To run it, add --run-packages."
        except MissingFileError as error:
            is_required = archive.index.full and history.get_last_entry(
                SCORING_START_EVENTS[lock.facts["step"]]
            )
            if is_required and error.file_id not in archive.withdrawn:
                yield "fails", f"{label} is not whole in a bundle that claims to be full."
            else:
                yield "unchecked", f"The package of {label} was not run: it needs files that are left out."


def _is_deferred(history: History, lock: Header) -> bool:
    return lock.facts["step"] < 3 and history.get_plan(lock.position).model_to_data


def _check_application(history: History, lock: Header, application: Header) -> CheckMessages:
    """Check, without running it, that the package was given the shared values and that its calls follow."""
    archive, label = history.archive, history.describe_lock(lock)
    team, step = lock.facts["team"], lock.facts["step"]
    as_of = history.public.get_anchor_position(application)
    release_name = f"release/{step}/{team}"
    release_ids = [
        entry.files[release_name].id
        for entry in history.public.headers[:as_of]
        if release_name in entry.files
    ]
    if not history.get_last_entry(SCORING_START_EVENTS[step], as_of=as_of):
        yield "fails", f"The package of {label} was applied before its step closed."
    elif application.files["release"].id not in release_ids:
        yield "fails", f"The package of {label} was not applied to its team's release."
    stored = archive.load_document(Predictions, application.files["predictions"].id)
    record = archive.load_document(PackageRecord, application.files["record"].id)
    set_ids = list_withheld_file_ids(team, step, history.public.headers)
    inputs = package_predictions.gather_inputs(
        archive.load_document(Predictions, lock.files["predictions"].id).model,
        archive.load_document(Sheet, application.files["release"].id),
        (Measurements.from_bytes(archive.read_file(file_id)) for file_id in set_ids),
    )
    scores = (
        dict(zip(stored.codes, stored.scores.values, strict=True))
        if stored.scores and not record.error
        else {}
    )
    expected = package_predictions.add_scores(inputs, scores, has_error=bool(record.error))
    if stored != expected.model_copy(update={"reproduced": not (record.error or record.instabilities)}):
        yield "fails", f"The predictions of {label} are not from its model and the shared measurements."
    else:
        yield "holds", f"The marker values recorded for the package of {label} are the shared measurements."


def _run_package(
    history: History, lock: Header, application: Header | None, runtimes: Runtimes, versions: RuntimeVersions
) -> CheckMessages:
    archive, label = history.archive, history.describe_lock(lock)
    package = read_package(archive.read_file(lock.files["attachment/0"].id))
    record_file = application.files["record"] if application else lock.files["package_record"]
    record = archive.load_document(PackageRecord, record_file.id)
    predictions = archive.load_document(Predictions, (application or lock).files["predictions"].id)
    model = archive.load_document(DraftRequest, lock.files["request"].id).model
    assert model is not None
    inputs, rows = package_predictions.get_locked_inputs(
        predictions, package_predictions.get_marker_names(package, model)
    )
    run, instabilities = run_with_checks(PackageRunner(package, runtimes), inputs)
    if application and predictions.scores:
        difference_count = count_differences(predictions.scores.take(rows).values, run.scores)
    else:
        difference_count = len(package_predictions.find_unreproduced_codes(predictions, rows, run.scores))
    subject, runtime_note = (
        f"Ran the package of {label} in {versions.language}",
        _compare_versions(record.runtime, versions),
    )
    if package.digest != record.digest:
        yield "fails", f"The package of {label} is not the one that the site ran."
    elif run.error:
        yield (
            "unchecked",
            f"{subject}, and it failed{' as on the site' * bool(record.error)}. {run.error}{runtime_note}",
        )
    elif record.error:
        yield (
            "unchecked",
            f"{subject}. It gives scores here, but failed on the site. {record.error}{runtime_note}",
        )
    elif not difference_count and not instabilities:
        yield "holds", f"{subject}: it is frozen, and gives all {len(rows):,} predictions.{runtime_note}"
    else:
        # A lock may admit this, and a slow machine can fail a repeat by its time limit.
        status: Status = "fails" if difference_count and predictions.reproduced else "unchecked"
        causes = " ".join([f"{difference_count:,} of {len(rows):,} predictions differ.", *instabilities])
        yield status, f"{subject}. {causes}{runtime_note}"


def _compare_versions(site: RuntimeVersions, local: RuntimeVersions) -> str:
    differences = [site.language] * (site.language != local.language)
    differences += [
        f"{name} {version}"
        for name, version in site.libraries.items()
        if local.libraries.get(name) != version
    ]
    return f" Unlike this machine, the site had: {', '.join(differences[:20])}." if differences else ""
