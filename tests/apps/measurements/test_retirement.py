"""Replacing and retiring a shared set."""

from studyvault.apps.ledger.models import Entry
from studyvault.apps.measurements import selectors
from studyvault.apps.scans.selectors import schedule
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.protocol.shared_comparator import list_measurement_ids
from studyvault.records.plan import Plan
from studyvault.tables import write_csv
from tests.support.bundles import export_bundle
from tests.support.forgery import Forgery, get_failures
from tests.support.html_forms import create_client, open_form
from tests.support.measurements import list_sets, share_measurements, upload_measurements
from tests.support.refusals import raises_refusal


def test_shared_set_is_replaced_and_then_retired(world, run_command):
    world.skip_to(Stage.STEP1_OPEN)
    content = write_csv(["tube", "m"], [[source_id, row["m"]] for source_id, row in world.rows.items()])
    share_measurements(world, content, title="Wrong")
    (old_set,), (coordinator_set,) = list_sets(world, world.ada), list_sets(world, world.coordinator)

    upload = upload_measurements(world, content, title="Right")
    path = f"measurements/uploads/{upload.id}/share/"
    open_form(world.coordinator, world.study, path, "Prepare the preview").submit(replaces=coordinator_set.id)
    world.run_jobs()
    assert list_sets(world, world.ada) == [old_set]
    world.approve_proposal(world.study.proposals.get(state="open"))
    assert [item.label.title for item in list_sets(world, world.ada)] == ["Right"]
    headers = [entry.header for entry in Entry.objects.filter(chain="public").order_by("position")]
    comparator_set_ids = list_measurement_ids(Plan(shared_comparator="m"), 1, headers)
    assert comparator_set_ids == [list_sets(world, world.coordinator)[0].file.id]
    with raises_refusal("measurements_retired"):
        selectors.get_visible_set(Viewer(world.ada, world.study.id), old_set.id)

    retire_command = "measurements retire {} --reason Haemolysed"
    assert "not a set that is now shared" in run_command(
        world.coordinator, retire_command.format(coordinator_set.id), 2
    )
    (coordinator_set,) = list_sets(world, world.coordinator)
    assert "“Right” is no longer offered" in run_command(
        world.coordinator, retire_command.format(coordinator_set.id)
    )
    run_command(world.statistician, "countersign")
    assert list_sets(world, world.ada) == []
    page = create_client(world.ada).get(f"/studies/{world.study.id}/measurements/").text
    assert "“Wrong” was retired" in page and "“Right” was retired" in page
    assert sum(scan.share_id is not None for scan in schedule.list_due_scans(world.study)) == 2

    bundle = export_bundle(world, world.ada)
    assert get_failures(bundle) == ""
    forgery = Forgery(bundle)
    forgery.get_entry("measurements.retired")["signatures"].pop()
    assert "whose roles it needs" in get_failures(forgery.rewrite_ledger())
