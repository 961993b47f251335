"""Builds the large simulated site that `load` and `pages` use, as a backup and its keys: `load_build FOLDER`.

It prints the processor time and peak memory of each step at 10,000 and 100,000 specimens, with 20 teams.
"""

import hashlib
import json
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks import load_site
from studyvault.datadir.keyfiles import get_key_directory

SIZES = {"Small": 1_069, "Middling": 10_000, "Large": 100_000}
STUDIES, TEAMS, ENTRIES = 100, 20, 100_000


def get_peak_megabytes() -> float:
    """This process's, since the last call. Linux only."""
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    Path("/proc/self/clear_refs").write_text("5")
    return int(peak) / 1e3


def advance_to_step_2(name: str) -> tuple[Any, dict[str, tuple[float, float]]]:
    costs, start = {}, time.process_time()

    def note(step: str) -> None:
        nonlocal start
        costs[step], start = (time.process_time() - start, get_peak_megabytes()), time.process_time()

    play = load_site.create_study(name, SIZES[name], TEAMS, people=2, models_per_team=20)
    note("Manifest, teams and plan")
    play.advance_stage(reason="Simulated")
    note("Opening Step 1")
    load_site.lock_all(play)
    note("Checking and locking 20 models")
    play.advance_stage()
    note("Closing Step 1, and its jobs")
    play.advance_stage(reason="Simulated")
    note("Opening Step 2")
    return play, costs


def extend_ledger(study: Any) -> None:
    """Copies of one first read, properly chained and signed, since that many actions would take too long."""
    from studyvault.apps.ledger.models import Entry
    from studyvault.apps.ledger.selectors import get_head, get_signing_key
    from studyvault.records.ledger import Receipt, encode_canonical_json

    own, key, last = Entry.objects.filter(study_id=study.id), get_signing_key(), get_head(study.id, "staff")
    model = own.filter(event="read").values("study_id", "chain", "event", "actor_id", "time", "text").first()
    header, previous, created = json.loads(model.pop("text")), last.hash, []
    header["anchor"] = get_head(study.id, "public").hash
    for position in range(last.position + 1, last.position + 1 + ENTRIES - own.count()):
        text = encode_canonical_json(header | {"position": position, "previous": previous})
        previous = hashlib.sha256(text).hexdigest()
        signed = Receipt.sign(key, study=study.id, chain="staff", position=position, hash=previous)
        created.append(
            Entry(**model, **signed.model_dump(exclude={"format", "study", "chain"}), text=text.decode())
        )
    Entry.objects.bulk_create(created, 1000)


def main(target: Path) -> None:
    with load_site.create_site("default") as (directory, _), load_site.without_workers():
        from studyvault.apps.operations.backup import create_backup
        from studyvault.demo.driver import StudyDriver

        advance_to_step_2("Small")
        (_, middling), (play, large) = advance_to_step_2("Middling"), advance_to_step_2("Large")
        for step, (seconds, peak) in large.items():
            before, smaller = middling[step]
            times = f"{before:.1f}, {seconds:.1f} | {seconds / before:.1f}"
            print(f"| {step} | {times} | {smaller:.0f}, {peak:.0f} | {peak / smaller:.1f} |", flush=True)
        extend_ledger(play.study)
        for number in range(STUDIES - len(SIZES)):
            StudyDriver.create(f"Study {number}").add_team("Team", f"Investigator {number % TEAMS} 0")
        shutil.copytree(get_key_directory(directory / "data"), target / "keys")
        start = time.perf_counter()
        outcome = create_backup(target / "backup.zip")
        assert not outcome.problems, outcome.problems
        size = (target / "backup.zip").stat().st_size / 1e6
        print(f"Backup of {size:.0f} MB in {time.perf_counter() - start:.0f} s ({outcome})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
