"""Forms that a real browser sends twice at once, to a real server."""

import re

import pytest

from studyvault.demo import PASSWORD
from tests.support.browser import BrowserUser, create_account, get_invitation_links
from tests.support.site import connect_database, run_site
from tests.support.world import simulate_specimens, write_manifest_csv

# The first click of two: a request whose page the browser never shows.
SEND_ABANDONED_COPY = """button => {
    const options = { method: "POST", body: new URLSearchParams(new FormData(button.form)), redirect: "manual" };
    fetch(location.href, { ...options, keepalive: true });
}"""


def double_click(user, label):
    user.page.get_by_role("button", name=label).evaluate(SEND_ABANDONED_COPY)
    return user.click(label)


@pytest.mark.long
def test_double_clicks_and_unchecked_edits(browser, tmp_path):
    with run_site("serve", tmp_path, STUDYVAULT_REQUIRE_TOTP="false") as site:
        site.wait_for_output("/invitations/")
        admin = BrowserUser(browser).open_url(re.search(r"\S+/invitations/\S+", site.output)[0])
        for name, value in {
            "name": "A",
            "email": "a@example.org",
            "password": PASSWORD,
            "again": PASSWORD,
        }.items():
            admin.page.fill(f"[name={name}]", value)
        double_click(admin, "Create account").click("Create a study").fill(
            {
                "Study's name": "Once",
                "Coordinator's e-mail address": "c@example.org",
                "Statistician's e-mail address": "s@example.org",
            }
        )
        links = get_invitation_links(double_click(admin, "Create and invite"))
        admin.page.reload()
        assert get_invitation_links(admin) == links
        with connect_database(tmp_path) as connection:
            assert connection.execute("SELECT name FROM studies_study").fetchall() == [("Once",)]

        (manifest := tmp_path / "tubes.csv").write_bytes(write_manifest_csv(simulate_specimens()))
        cora = create_account(browser, links[0], "Cora").click("Once", "Upload the manifest")
        cora.fill({"File": manifest}).click("Upload").expect_text("Map its columns").fill(
            {
                "Source ID": "tube",
                "Outcome": "status",
                "Value that means case": "malignant",
                "Release of age": "at Step 1",
            }
        )
        cora.click("Check the manifest").expect_text("passed its check").fill({"Release of age": "never"})
        cora.click("Use this manifest").expect_text("It is not in use yet").expect_text("passed its check")
        cora.take_screenshot("mapping-checked-again").click("Use this manifest").expect_text(
            "This is now the study's"
        )
        assert "at Step 1" not in cora.click("Manifest").take_screenshot("manifest-list").page.inner_text(
            "main table >> nth=0"
        )

        dialog_types = []
        cora.page.on("dialog", lambda dialog: (dialog_types.append(dialog.type), dialog.accept()))
        cora.click("People", "Rename or discard").expect_text("Correct the study").page.wait_for_load_state()
        cora.fill({"Study's name": "Unsaved"}).take_screenshot("correct-study")
        cora.fill({"Everyone loses access to it, and that cannot be undone": True}).click("Discard the study")
        cora.expect_text("Once is discarded")
        assert dialog_types == ["beforeunload"]
        assert not admin.errors + cora.errors
