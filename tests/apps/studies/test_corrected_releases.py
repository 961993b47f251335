"""What a correction says that it changed, and the full data under a team's own codes."""

import csv
import io

from studyvault.apps.notifications.selectors import list_user_notifications
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import releases
from tests.support.studies import amend_manifest, disclose_specimens
from tests.support.study_pages import get_page


def describe_corrections(world, user):
    viewer = Viewer(user, world.study.id)
    corrections = [release for release in releases.list_visible_releases(viewer) if release.is_correction]
    return [
        [
            getattr(block, "rows", None) or block.text
            for block in releases.describe_correction(viewer, release)[0].blocks
        ]
        for release in corrections
    ]


def test_a_correction_says_what_changed_and_marks_the_old_version(world, client, run_command):
    world.skip_to(Stage.STEP1_OPEN)
    codes = {source_id: code for code, source_id in world.get_source_ids(world.alpha).items()}
    miscoded, unchanged, aged, withdrawn = [key for key, row in world.rows.items() if row["days"]][:4]
    old_files = [disclose_specimens(world, world.alan, [source_id]) for source_id in (miscoded, unchanged)]
    rows = {source_id: dict(row) for source_id, row in world.rows.items() if source_id != withdrawn}
    rows[miscoded] |= {"status": "healthy", "days": None, "group": "general"}
    rows[aged]["age"] = 80
    amend_manifest(world, rows)

    notifications = list_user_notifications(world.alan)
    assert [notification.kind for notification in notifications] == ["correction"] * 3
    step_changes = [
        f"Codes removed, which you must no longer use: {codes[withdrawn]}.",
        [[codes[aged], "age", str(world.rows[aged]["age"]), "80"]],
    ]
    assert describe_corrections(world, world.ada) == [step_changes]
    expected = [
        step_changes,
        [[[codes[miscoded], "outcome", "case", "control"]]],
        ["No value in the table changed."],
    ]
    assert sorted(describe_corrections(world, world.alan), key=str) == sorted(expected, key=str)
    assert not list_user_notifications(world.alan)

    assert get_page(client, world.study, world.alan, "team/").text.count("Superseded:") == 3
    download = get_page(client, world.study, world.alan, f"files/{old_files[0].id}/")
    assert "-superseded.csv" in download["Content-Disposition"]
    client.force_login(world.bea)
    assert {client.get(notification.path).status_code for notification in notifications} == {403}

    old, new = run_command(world.ada, "releases --json")
    assert (old["superseded_by"], new["superseded_by"]) == (new["file"], None)
    assert f"studyvault releases {new['file']}" in run_command(world.ada, "download")
    assert codes[aged] in run_command(world.ada, f"releases {new['file']}")


def test_an_unblinded_person_joins_the_full_data_to_their_teams_codes(world, client, run_command, tmp_path):
    world.skip_to(Stage.STEP3)
    for user in (world.alan, world.bea):
        world.unblind_user(user)
    assert get_page(client, world.study, world.ada, "results/joined-data.csv").status_code == 403
    assert "joined-data.csv" in get_page(client, world.study, world.alan, "results/").text
    world.beta.refresh_from_db()
    assert not Viewer(world.alan, world.study.id).can_open(world.beta.key)

    source_ids = world.get_source_ids(world.alpha)
    assert get_page(client, world.study, world.alan, f"files/{world.alpha.key_id}/").status_code == 403
    run_command(world.alan, "download --joined -o joined.csv")
    joined = list(csv.DictReader(io.StringIO((tmp_path / "joined.csv").read_text())))
    assert {row["team_code"]: (row["outcome"], float(row["Beta:m"])) for row in joined} == {
        code: ("case" if world.rows[source_id]["days"] else "control", world.rows[source_id]["m"])
        for code, source_id in source_ids.items()
    }

    # The earlier full data is closed after a withdrawal. Only Alan has read it.
    withdrawn = joined[0]
    amend_manifest(
        world, {key: row for key, row in world.rows.items() if key != source_ids[withdrawn["team_code"]]}
    )
    assert [f"Codes removed, which you must no longer use: {withdrawn['code']}."] in describe_corrections(
        world, world.alan
    )
    assert "never opened the earlier version" in str(describe_corrections(world, world.bea))
    content = get_page(client, world.study, world.alan, "results/joined-data.csv").text
    assert withdrawn["team_code"] not in content and len(content.splitlines()) == len(source_ids)
