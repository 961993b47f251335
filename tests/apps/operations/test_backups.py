import re
import zipfile

from django.apps import apps
from django.db import connection

from studyvault.apps.ledger.models import Entry
from studyvault.apps.operations import integrity, snapshots, startup
from studyvault.apps.operations.backup import create_backup
from studyvault.apps.operations.restore import open_backup, restore_backup
from studyvault.apps.studies.models import Lock, Stage, Study
from studyvault.apps.vault.models import SealedFile
from tests.apps.operations.helpers import set_storage_directory
from tests.support.recovery import sign_account
from tests.support.refusals import raises_refusal
from tests.support.transactions import roll_back_on_exit
from tests.support.world import World


def dump_all_tables():
    return {
        name: list(model._base_manager.order_by("pk").values())
        for name, model in snapshots.get_models_by_label(apps).items()
    }


def flip_bit(data):
    return data[:-5] + bytes([data[-5] ^ 1]) + data[-4:]


def alter_backup(source, member, transform):
    """Copy the backup with `transform` applied to `member` and a valid CRC. None omits the member."""
    target = source.with_name("altered.zip")
    with zipfile.ZipFile(source) as source_zip, zipfile.ZipFile(target, "w") as target_zip:
        for name in source_zip.namelist():
            if name != member:
                target_zip.writestr(name, source_zip.read(name))
            elif transform:
                target_zip.writestr(name, transform(source_zip.read(name)))
    return target


def test_a_backup_is_restored_completely_or_refused_with_the_cause(site, tmp_path):
    backup = tmp_path / "backup.zip"
    with roll_back_on_exit():
        startup.prepare_site()
        world = World.build().advance_to(Stage.STEP1_CLOSED)
        assert create_backup(backup).problems == []
        expected_tables, manifest = dump_all_tables(), world.study.manifest.file
    for secret in (site.SITE_KEY, site.SIGNING_KEY, site.SECRET_KEY, "malignant", world.ada.email):
        assert secret.encode() not in backup.read_bytes()
    with raises_refusal("backup_exists", path=backup):
        create_backup(backup)

    set_storage_directory(site, tmp_path / "new")
    for member, transform, expected_code, expected_pattern in [
        (f"sealed/{manifest.path}", flip_bit, "backup_has_problems", f"{manifest.id} .manifest.*altered"),
        (f"sealed/{manifest.path}", None, "backup_has_problems", f"{manifest.id} .*missing"),
        ("tables/studies.lock", flip_bit, "backup_corrupt", "table studies.lock"),
        (
            "backup.json",
            lambda text: text.replace(b'"time": "2', b'"time": "1'),
            "backup_corrupt",
            "index",
        ),
        ("backup.json", lambda text: text.replace(b'"format": 1', b'"format": 2'), "backup_too_new", ""),
    ]:
        with raises_refusal(expected_code) as caught:
            restore_backup(*open_backup(alter_backup(backup, member, transform)))
        assert re.search(expected_pattern, str(caught.value.values))
        assert not Entry.objects.exists()
    (tmp_path / "short.zip").write_bytes(backup.read_bytes()[:-200])
    with raises_refusal("not_a_backup"):
        open_backup(tmp_path / "short.zip")
    site_key, site.SITE_KEY = site.SITE_KEY, "0123456789abcdef" * 4
    with raises_refusal("backup_key_mismatch"):
        open_backup(backup)

    site.SITE_KEY = site_key
    assert restore_backup(*open_backup(backup)).problems == []
    restored_tables = dump_all_tables()
    restored_tables["ledger.entry"].remove(Entry.objects.values().get(event="study.restored"))
    assert restored_tables == expected_tables
    startup.prepare_site()
    sign_account(world, Stage.STEP1_CLOSED)
    assert world.advance_to(Stage.STEP2_OPEN).study.stage == Stage.STEP2_OPEN
    with raises_refusal("database_not_empty"):
        restore_backup(*open_backup(backup))


def test_a_corrupt_site_is_backed_up_and_its_problems_are_reported(site, tmp_path):
    with roll_back_on_exit():
        world = World.build()
        path = tmp_path / "sealed" / world.study.manifest.file.path
        path.write_bytes(flip_bit(path.read_bytes()))
        (problem,) = create_backup(tmp_path / "backup.zip").problems
        assert path.name in problem
        assert list(integrity.find_file_problems(integrity.list_sealed_files(apps))) == [problem]
    assert restore_backup(*open_backup(tmp_path / "backup.zip"), despite_damage=True).problems == [problem]
    assert Study.objects.get().id == world.study.id


def execute_without_trigger(table, statement, *values):
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"SET CONSTRAINTS ALL IMMEDIATE; DROP TRIGGER {table}_guard ON {table}")
        else:
            cursor.execute(f"DROP TRIGGER {table}_guard_{statement.split()[0]}")
        cursor.execute(statement.format(table), values)


def test_tampered_or_incomplete_records_are_reported(world):
    world.skip_to(Stage.STEP1_CLOSED)
    assert not list(integrity.find_record_problems(apps))
    lock, read_entry = Lock.objects.first(), Entry.objects.filter(event="read").first()
    for tamper, message in [
        (lambda: Study.objects.update(stage=Stage.STEP1_OPEN), "its stage"),
        (lambda: world.study.results.update(file=None), "its results"),
        (lambda: SealedFile.objects.filter(id=lock.file_id).update(commitment="0"), lock.file_id),
        (
            lambda: execute_without_trigger("studies_lock", "UPDATE {} SET file_id = %s", lock.file_id),
            "its locks",
        ),
        (lambda: execute_without_trigger("studies_release", "DELETE FROM {}"), "its releases"),
        (lambda: execute_without_trigger("studies_exposure", "DELETE FROM {}"), "its exposures"),
        (
            lambda: execute_without_trigger("ledger_entry", "DELETE FROM {} WHERE id = %s", read_entry.id),
            "does not follow",
        ),
        (
            lambda: execute_without_trigger(
                "ledger_entry", "UPDATE {} SET text = text || ' ' WHERE id = %s", read_entry.id
            ),
            "its signature",
        ),
    ]:
        with roll_back_on_exit():
            tamper()
            assert message in next(integrity.find_record_problems(apps))
