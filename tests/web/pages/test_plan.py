import pytest

from studyvault.demo import PASSWORD
from tests.support.study_pages import build_post_data, get_page


@pytest.fixture
def post_data(client, world):
    return build_post_data(get_page(client, world.study, world.statistician, "plan/edit/").context["form"])


@pytest.mark.parametrize(
    ("time_windows", "expected_error"),
    [("730, 365", "must be above 0 days and rise"), ("soon", "must be a whole number")],
)
def test_invalid_setting_is_reported_and_not_saved(client, world, post_data, time_windows, expected_error):
    response = client.post(
        f"/studies/{world.study.id}/plan/edit/", post_data | {"time_windows": time_windows}
    )
    assert expected_error in response.text
    world.study.refresh_from_db()
    assert world.study.plan_draft is None


def test_plan_that_changed_after_it_was_shown_is_not_signed(client, world, post_data):
    url = f"/studies/{world.study.id}/plan/"
    stale_digest = client.post(f"{url}edit/", post_data, follow=True).context["form"].statement.digest
    client.post(f"{url}edit/", post_data | {"target_specificity": 0.9})
    response = client.post(f"{url}sign/", {"digest": stale_digest, "password": PASSWORD})
    assert "What you were shown has changed" in response.text and not world.study.plans.exists()

    current_digest = response.context["form"]["digest"].value()
    client.post(f"{url}sign/", {"digest": current_digest, "password": PASSWORD})
    assert world.study.plans.get().settings.target_specificity == 0.9
