from studyvault.loading.matching import IdMatcher
from tests.support.refusals import raises_refusal


def test_names_match_whole_ids():
    matcher = IdMatcher(["daf-1", "1", "S2", "S3"])
    names = ["Control daf-1.csv", "daf-10.csv", "x/S2/scan.txt"]
    assert [matcher.match_file(name) for name in names] == ["daf-1", None, "S2"]
    with raises_refusal("several_ids_in_name", ids=["1", "S3"]):
        matcher.match_file("S3_1.txt")
