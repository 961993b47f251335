from studyvault.apps.accounts.models import User
from studyvault.apps.studies.entitlement import FILE_KINDS, RESULT_KINDS
from studyvault.apps.studies.permissions import get_membership


def test_every_result_kind_reveals_outcomes():
    assert all(FILE_KINDS[name].reveals_outcomes for name in RESULT_KINDS)


def test_a_disabled_user_has_no_membership(world):
    assert get_membership(world.ada, world.study).team == world.alpha
    User.objects.filter(id=world.ada.id).update(is_active=False)
    assert get_membership(world.ada, world.study) is None
