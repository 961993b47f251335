"""A team's plate layout."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from string import digits

from analysis.design.plates import well_names
from studyvault.apps.preparation.documents.layouts import PlateMap, Randomisation
from studyvault.apps.preparation.presenters.samples import MAX_TABLE_ROWS
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.numbers import format_count
from studyvault.records.manifest import Manifest
from studyvault.records.release import CodeKey, Split

BATCH_WIDTH = 10


def describe_randomisation(randomisation: Randomisation) -> str:
    """Only for those who hold the outcomes, since whether a layout is balanced reveals their counts."""
    balance_columns = ", ".join(["outcome", *randomisation.settings.balance_on])
    if not randomisation.validation_balanced:
        return f"Randomised with no balance, since {randomisation.reason}."
    if randomisation.reason:
        return (
            f"The validation part is balanced on {balance_columns}. "
            f"The training part is only randomised, since {randomisation.reason}."
        )
    scope = ", within each part of the split" if randomisation.training_balanced else ""
    return f"Balanced on {balance_columns}{scope}, and randomised within plates."


def describe_layout(
    team: str,
    randomisation: Randomisation,
    key: CodeKey,
    plates: PlateMap,
    manifest: Manifest,
    split: Split | None,
) -> Section:
    training_specimens = set(split.specimens if split else ())
    case_label, other_label = ("events", "censored") if manifest.time else ("cases", "others")
    parts = ["Training ", "Validation "] if split else [""]
    classes = {}
    for specimen, outcome in zip(manifest.specimens, manifest.outcomes, strict=True):
        part = parts[0 if specimen in training_specimens else -1]
        classes[specimen] = f"{part}{case_label if outcome == 'case' else other_label}".capitalize()
    class_by_code = {
        code: classes.get(specimen) for code, specimen in zip(key.codes, key.specimens, strict=True)
    }
    class_by_code |= dict.fromkeys(key.duplicates, "Duplicates") | dict.fromkeys(key.pools, "Pooled controls")
    counts = Counter((plate, class_by_code[code]) for code, plate, _ in plates.tubes)
    names = [
        *(f"{part}{name}".capitalize() for part in parts for name in (case_label, other_label)),
        "Duplicates",
        "Pooled controls",
    ]
    rows = [
        [str(plate_number), *(str(counts[plate_number, name]) for name in names)]
        for plate_number in range(1, min(randomisation.plates, MAX_TABLE_ROWS) + 1)
    ]
    blocks: list[Block] = [
        Paragraph(
            text=f"{format_count(len(plates.codes), 'tube')} of {plates.volume:g} µl on "
            f"{format_count(randomisation.plates, 'plate')} of "
            f"{plates.size:,}{', under imported labels' * randomisation.imported}. "
            f"{describe_randomisation(randomisation)}"
        ),
        Table(
            caption="What each plate holds. The team does not see this", columns=["Plate", *names], rows=rows
        ),
        next(build_plate_grids(plates)).model_copy(
            update={"caption": "The first plate, as the team sees it"}
        ),
    ]
    return Section(title=f"Run order of {team}", blocks=blocks)


def build_plate_grids(plates: PlateMap) -> Iterator[Table]:
    """Yield each plate as a grid. A batch's numbered positions run across, ten to a row."""
    names = well_names(plates.size, plates.rows)
    if names[0] == "1":
        lines = {
            f"{index + 1} on": names[index : index + BATCH_WIDTH]
            for index in range(0, len(names), BATCH_WIDTH)
        }
        headings = [f"+{offset}" for offset in range(min(BATCH_WIDTH, len(names)))]
    else:
        letters = list(dict.fromkeys(name.rstrip(digits) for name in names))
        lines = {letter: names[index :: len(letters)] for index, letter in enumerate(letters)}
        headings = [str(column + 1) for column in range(len(names) // len(letters))]
    for plate, tubes in groupby(plates.tubes, lambda tube: tube[1]):
        label_by_well = dict.fromkeys(plates.reserved, "reserved") | {well: code for code, _, well in tubes}
        rows = [
            [line, *(label_by_well.get(well, "") for well in wells), *[""] * (len(headings) - len(wells))]
            for line, wells in lines.items()
        ]
        yield Table(caption=f"Plate {plate}", columns=["Well", *headings], rows=rows)
