from studyvault.apps.studies.models import Stage
from tests.support.study_pages import get_page


def test_ledger_is_filtered_and_paginated(client, world):
    world.skip_to(Stage.STEP2_CLOSED)
    path = f"ledger/public/?event=lock.signed&actor={world.bea.id}"
    summaries = get_page(client, world.study, world.statistician, path).context["summaries"]
    assert [summary.details.split(".")[0] for summary in summaries] == [
        "Beta, Step 2, model 1",
        "Beta, Step 1, model 1",
    ]

    positions, before = [], ""
    while before is not None:
        context = get_page(client, world.study, world.statistician, f"ledger/staff/?before={before}").context
        positions += [summary.entry.position for summary in context["summaries"]]
        before = context["next_before"]
    assert len(positions) > 50 and positions == list(range(positions[0], 0, -1))
