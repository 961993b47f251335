"""A planned move, and the confirmation that the keys have a copy."""

import shutil

from studyvault.apps.ledger.selectors import get_head
from studyvault.apps.operations import rotation, startup
from studyvault.apps.operations.backup import create_backup
from studyvault.apps.operations.restore import open_backup, restore_backup
from studyvault.apps.recovery.actions.key_copies import check_key_copy
from studyvault.apps.studies.restores import is_waiting
from studyvault.datadir import keyfiles, move_secrets
from studyvault.demo.driver import get_administrator
from studyvault.records.restores import compute_move_code, is_move_code
from tests.support.bundles import export_bundle
from tests.support.forgery import format_findings, verify_content
from tests.support.html_forms import create_client, find_form
from tests.support.refusals import raises_refusal
from tests.support.transactions import roll_back_on_exit
from tests.support.world import World


def test_a_move_needs_no_account_but_a_second_restore_of_its_backup_does(site, tmp_path):
    site.DATA_DIR, backup = tmp_path / "new", tmp_path / "backup.zip"
    code = compute_move_code(move_secrets.get_or_create_secret(site.DATA_DIR))
    assert is_move_code(code) and not is_move_code(code[:-1]) and not is_move_code(f"x{code[1:]}")
    with roll_back_on_exit():
        startup.prepare_site()
        world = World.build()
        create_backup(tmp_path / "ordinary.zip")
        create_backup(tmp_path / "first.zip", move_code=code)
        create_backup(backup, move_code=code)
        receipt = get_head(world.study.id, "public").receipt
        with raises_refusal("site_moved"):
            world.add_team("Gamma")
        with raises_refusal("site_moved"):
            create_backup(tmp_path / "other.zip", move_code=compute_move_code("another site"))
    for path, expects_move in ((tmp_path / "ordinary.zip", False), (backup, True), (backup, False)):
        with roll_back_on_exit():
            assert restore_backup(*open_backup(path)).problems == []
            assert is_waiting(world.study) != expects_move
            report = verify_content(export_bundle(world, world.ada), receipts=[receipt])
            assert report.sound and ("part of the record was lost" in report.verdict) != expects_move
            assert ("nothing was lost" in format_findings(report, "holds")) == expects_move


def test_the_administrator_is_asked_for_a_copy_of_each_site_key(site, tmp_path):
    startup.prepare_site()
    client, button = create_client(get_administrator()), "I have stored a safe copy of the keys"
    page = client.get("/")
    assert str(site.KEY_DIR) in page.text and "move-keys" not in page.text
    find_form(page, button).submit()
    assert button not in client.get("/").text
    with raises_refusal("key_copy_in_site"):
        check_key_copy(site.KEY_DIR)
    check_key_copy(shutil.copytree(site.KEY_DIR, tmp_path / "copy"))

    rotation.rotate_key("site")
    site.SITE_KEY, site.DATA_DIR = keyfiles.load_key(site.KEY_DIR, "site"), tmp_path
    assert button in (text := client.get("/").text) and "move-keys" in text
    site.DATA_DIR = tmp_path / "data"
    with raises_refusal("key_copy_differs", name="site"):
        check_key_copy(tmp_path / "copy")
