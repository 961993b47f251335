"""Stores a simulated site for every later version to open: `python -m tests.apps.operations.make_stored`.

It writes tests/apps/operations/stored/VERSION. Once a version is released, its directory never changes.
"""

import os
import shutil
from importlib.metadata import version

import django

from tests.support.stored_sites import MAX_STORED_SITE_BYTES, STORED_SITES_DIR


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from studyvault.apps.bundles.archive import build_archive
    from studyvault.apps.ledger.selectors import get_head
    from studyvault.apps.operations import startup
    from studyvault.apps.operations.backup import create_backup
    from studyvault.apps.vault import keys
    from studyvault.datadir import keyfiles
    from tests.apps.operations.stored_study import build_stored_study

    startup.prepare_site(migrate=True)
    world = build_stored_study()
    bundle = b"".join(build_archive(world.statistician, world.study, outcomes=True))
    output_directory = STORED_SITES_DIR / version("studyvault")
    shutil.rmtree(output_directory, ignore_errors=True)
    for name, key in keys.get_loaded_keys().items():
        keyfiles.get_or_create_key(output_directory / "keys" / f"{name}.key", key)
    (output_directory / "bundle.zip").write_bytes(bundle)
    (output_directory / "receipt.json").write_text(
        get_head(world.study.id, "public").receipt.model_dump_json()
    )
    summary = create_backup(output_directory / "backup.zip")
    assert not summary.problems, summary.problems
    size = sum(path.stat().st_size for path in output_directory.glob("*.*"))
    print(f"Wrote {size:,} bytes to {output_directory} ({summary}).")
    print("Empty tables:", *(name for name, count in summary.index.tables.items() if not count))
    assert size < MAX_STORED_SITE_BYTES


if __name__ == "__main__":
    main()
