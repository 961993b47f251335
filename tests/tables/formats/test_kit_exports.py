"""Bio-Plex and Biocrates exports, as measurements."""

from studyvault.loading.measurements import load_measurements
from studyvault.tables import ReadOptions, read_table
from tests.support.refusals import raises_refusal
from tests.support.shared import get_shared_path


def test_a_bioplex_export_needs_only_its_quantity():
    path = get_shared_path("data/lab-exports/luminex-long.txt")
    with raises_refusal("ambiguous_quantity", quantities=["FI", "FI...Bkgd", "Conc.in.Range", "Obs.Conc"]):
        read_table(path)
    loaded = load_measurements(
        path, id_column="Description", options=ReadOptions(long_value="FI")
    ).measurements
    assert loaded.values.shape == (72, 22)
    assert loaded.values[loaded.keys.index("ybeh1088"), loaded.features.index("IL-7 (29)")] == 84


def test_a_biocrates_group_number_is_not_a_metabolite():
    path, ids = get_shared_path("data/lab-exports/biocrates.xlsx"), ["K_Biocrates_4_1", "K_Biocrates_4_38"]
    features = load_measurements(path, id_column="Sample Identification", ids=ids).measurements.features
    assert (features[0], len(features)) == ("C0", 9)
