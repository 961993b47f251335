"""Lay out each tranche on its own plates, so that it can be shipped and assayed alone."""

import hmac

from studyvault.apps.preparation.computations.layouts import draw_layout
from studyvault.apps.preparation.documents.layouts import LayoutRequest, PlateMap, Randomisation
from studyvault.protocol.tranches import select_specimens
from studyvault.records.manifest import Manifest
from studyvault.records.release import CodeKey, Split


def draw_tranche_layout(
    request: LayoutRequest, manifest: Manifest, split: Split, secret: bytes, prefix: str
) -> tuple[CodeKey, PlateMap, Randomisation]:
    """The training part goes with the first tranche. Duplicates are divided in proportion to the tranches' sizes."""
    layouts, specimen_count, duplicate_count = [], 0, 0
    for number, specimens in enumerate([split.specimens + split.tranches[0], *split.tranches[1:]], 1):
        part = select_specimens(manifest, set(specimens))
        specimen_count += len(part.specimens)
        duplicates = (request.settings.duplicates or 0) * specimen_count // len(
            manifest.specimens
        ) - duplicate_count
        duplicate_count += duplicates
        settings = request.settings.model_copy(update={"duplicates": duplicates})
        # Pooled controls' codes derive from their indices, which repeat in each tranche.
        tranche_secret = hmac.digest(secret, f"tranche {number}".encode(), "sha256")
        layouts.append(
            draw_layout(
                request.model_copy(update={"settings": settings}), part, split, tranche_secret, prefix
            )
        )
    keys, plate_maps, randomisations = zip(*layouts, strict=True)
    primary = dict(sorted(pair for key in keys for pair in zip(key.codes, key.specimens, strict=True)))
    key = CodeKey(
        codes=list(primary),
        specimens=list(primary.values()),
        duplicates=dict(sorted(pair for key in keys for pair in key.duplicates.items())),
        pools=dict(sorted(pair for key in keys for pair in key.pools.items())),
    )
    plate_numbers: list[int] = []
    for plate_map in plate_maps:
        offset = max(plate_numbers, default=0)
        plate_numbers += [offset + number for number in plate_map.plates]
    codes = [code for plate_map in plate_maps for code in plate_map.codes]
    if len(set(codes)) < len(codes):
        raise ValueError(f"two tranches drew the same code for prefix {prefix}")
    wells = [well for plate_map in plate_maps for well in plate_map.wells]
    least_balanced = min(randomisations, key=lambda item: (item.validation_balanced, item.reason is None))
    summary = {
        "settings": request.settings,
        "plates": max(plate_numbers),
        "seed": " ".join(item.seed for item in randomisations),
    }
    return (
        key,
        plate_maps[0].model_copy(update={"codes": codes, "plates": plate_numbers, "wells": wells}),
        least_balanced.model_copy(update=summary),
    )
