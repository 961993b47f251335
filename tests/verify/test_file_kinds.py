"""The verifier cannot import the site's registry of file kinds, so these tests tie its own lists to it."""

from studyvault.apps.studies.entitlement import FILE_KINDS
from studyvault.verify.exposures import EXPOSING_KINDS
from studyvault.verify.files import IMPERSONAL_KINDS, SHEET_KINDS


def test_every_kind_that_reveals_outcomes_is_classified():
    expected = {name for name, kind in FILE_KINDS.items() if kind.reveals_outcomes}
    assert expected == EXPOSING_KINDS


def test_the_verifier_names_only_registered_kinds():
    assert FILE_KINDS.keys() >= IMPERSONAL_KINDS | SHEET_KINDS
