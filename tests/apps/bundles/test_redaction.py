import copy

from studyvault.apps.bundles import selectors
from studyvault.apps.bundles.models import Bundle
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.records.manifest import Identities
from studyvault.tables import write_csv
from tests.support.bundles import export_bundle, list_bundle_files, withdraw_specimens
from tests.support.forgery import Forgery, format_findings, get_failures, read_zip, verify_content
from tests.support.refusals import raises_refusal
from tests.support.world import MAPPING, MODEL, write_manifest_csv


def list_unique_values(world, source_id):
    """Values that only this subject has."""
    return [
        str(value).encode()
        for value in (world.rows[source_id]["m"], 2 * world.rows[source_id]["m"], 7654.321)
    ]


def add_unique_values(world, source_id):
    world.rows[source_id]["CA125"] = 7654.321
    world.supply_manifest(write_manifest_csv(world.rows), MAPPING)
    return list_unique_values(world, source_id)


def test_a_withdrawn_subject_is_in_no_later_bundle_and_the_rest_is_recomputed(world):
    values = add_unique_values(world, "SRC-0007")
    world.advance_to(Stage.STEP3)
    world.unblind_user(world.alan)
    rows = [[code, 2 * n, n] for n, code in enumerate(world.read_release(world.alan).text("code"))]
    world.lock_predictions(world.alan, MODEL, write_csv(["code", "score", "m"], rows))
    code = next(
        code for code, source_id in world.get_source_ids(world.alpha).items() if source_id == "SRC-0007"
    )
    names = gate.load_document(
        Identities, world.coordinator, world.study.manifest.identities, "test"
    ).source_ids
    (pseudonym,) = [name for name, source_id in names.items() if source_id == "SRC-0007"]
    earlier = export_bundle(world, world.statistician)
    assert all(value in earlier for value in values)
    withdraw_specimens(world, "SRC-0007")
    with raises_refusal("bundle_stale"):
        selectors.get_bundle_download(Viewer(world.statistician, world.study.id), Bundle.objects.get())

    for user in (world.ada, world.alan, world.coordinator, world.statistician):
        content = export_bundle(world, user)
        assert not any(value in content for value in values)
        assert (code.encode() in content) == (user in (world.coordinator, world.statistician))
        holders = [
            file
            for file in list_bundle_files(content)
            if pseudonym.encode() in read_zip(content)[f"files/{file.id}"]
        ]
        assert {file.kind for file in holders} <= {"code_key", "split"}
        report = verify_content(content)
        assert format_findings(report, "fails") == "" and "redacted copies" in report.verdict
    assert "(4 recomputed)" in format_findings(report, "holds")
    notes = format_findings(report, "unchecked")
    assert notes.count("result in staff entry") == 4 and notes.count("is a redacted copy") == 5
    assert "The split cannot be recomputed" in notes


def test_a_redacted_copy_cannot_be_changed_unnoticed(world):
    world.skip_to(Stage.STEP1_CLOSED)
    withdraw_specimens(world, "SRC-0007")
    world.advance_to(Stage.STEP2_CLOSED)
    content = export_bundle(world, world.statistician)
    assert get_failures(content) == ""
    file = Forgery(content).get_entry("lock.signed")["files"]["predictions"]
    original = Forgery(content).read_document(file)

    def verify_with_changes(**changes):
        forgery = Forgery(content)
        forgery.replace_file(file, copy.deepcopy(original) | changes)
        return get_failures(forgery.sign_index())

    assert "results: The Step 1 result" in verify_with_changes(
        scores={"values": original["scores"]["values"][::-1]}
    )
    assert "no withdrawal accounts" in verify_with_changes(model=original["model"] | {"cutoff": 2.0})
    assert "no withdrawal accounts" in verify_with_changes(codes=original["codes"][1:])

    forgery = Forgery(content)
    later = forgery.get_entry("lock.signed", -1)["files"]["predictions"]["id"]
    del forgery.index["salts"][later]
    forgery.index["redacted"].append(later)
    assert "Beta's Step 2 lock" in get_failures(forgery.sign_index())


def test_a_manifest_that_was_replaced_in_set_up_takes_its_dropped_subjects_with_it(world):
    *_, value = add_unique_values(world, "SRC-0007")
    del world.rows["SRC-0007"]
    world.supply_manifest(write_manifest_csv(world.rows), MAPPING)
    content = export_bundle(world.advance_to(Stage.STEP1_CLOSED), world.statistician)
    assert value not in content and get_failures(content) == ""
    assert "The split is" in format_findings(verify_content(content), "holds")
