"""Everyone is told that the manifest's comparator is not shared."""

from django.urls import reverse

from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import reviews
from studyvault.display.text import render
from studyvault.tables import write_csv
from tests.support.measurements import propose_upload, upload_measurements


def test_signers_and_teams_learn_that_the_comparator_is_left_out(world, client):
    world.skip_to(Stage.STEP1_OPEN)
    rows = [[key, row["m"], row["CA125"]] for key, row in world.rows.items()]
    proposal = propose_upload(world, upload_measurements(world, write_csv(["tube", "m", "CA125"], rows)))
    text = " ".join(render(reviews.read_review(world.coordinator, proposal).sections).split())
    assert "“CA125” is a column of the manifest" in text and "they never get it" in text
    client.force_login(world.ada)
    page = client.get(reverse("study:measurements", args=[world.study.id])).text
    assert "“CA125”, is a column of the manifest" in page
