from collections import Counter

from studyvault.demo.simulation import MAPPING, simulate_collection
from studyvault.protocol.manifest import read_manifest
from studyvault.protocol.split import draw_split
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.records.plan import Plan
from studyvault.tables import read_table


def test_every_stratum_is_halved_and_the_seed_selects_the_specimens():
    manifest, _ = read_manifest(read_table(simulate_collection().manifest), MAPPING, bytes(32))
    days, groups = (
        manifest.get_column("days_to_diagnosis").to_cells(),
        manifest.get_column("group").to_cells(),
    )
    strata = {
        name: group or ("first" if time <= 365 else "second" if time <= 730 else "later")
        for name, time, group in zip(manifest.specimens, days, groups, strict=True)
    }
    split = draw_split(manifest, Plan(), b"one")
    training = Counter(strata[name] for name in split.specimens)
    assert len(split.specimens) == 535
    assert all(abs(training[stratum] - size / 2) <= 0.5 for stratum, size in Counter(strata.values()).items())
    assert draw_split(manifest, Plan(), b"one") == split
    assert 200 < len(set(draw_split(manifest, Plan(), b"two").specimens) & set(split.specimens)) < 335


def test_subjects_and_matched_sets_stay_whole():
    rows = [f"t{n},p{n // 2},{'y' if n % 6 < 2 else 'n'},s{n // 6}" for n in range(120)]
    columns = [MappedColumn(name="set", role="matched_set")]
    mapping = Mapping(source_id="id", subject="subject", outcome="case", case=["y"], columns=columns)
    manifest, identities = read_manifest(
        read_table("\n".join(["id,subject,case,set", *rows]).encode()), mapping, bytes(32)
    )
    split = draw_split(manifest, Plan(training_fraction=0.3, strata=["outcome"]), b"seed")
    sets = Counter(int(identities.source_ids[name][1:]) // 6 for name in split.specimens)
    assert list(sets.values()) == [6] * 6
    assert len(split.subjects) == 18
