"""A real site, a real provider and Chromium."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.apps.accounts.helpers import PASSWORD, generate_totp_code
from tests.apps.accounts.oidc_provider import CLIENT_CREDENTIALS, Provider

ROOT = Path(__file__).parents[3]


def build_environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("STUDYVAULT_")}
    overrides = {f"STUDYVAULT_{name}": str(value) for name, value in variables.items()}
    return inherited | overrides | {"DJANGO_SETTINGS_MODULE": "tests.settings", "NO_PROXY": "127.0.0.1"}


@pytest.fixture
def provider():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def admin_link(provider, tmp_path):
    variables = build_environment(
        OIDC_ISSUER=provider.issuer,
        OIDC_NAME="Campus",
        OIDC_CLIENT_ID=CLIENT_CREDENTIALS["client_id"],
        OIDC_CLIENT_SECRET=CLIENT_CREDENTIALS["client_secret"],
    )
    command = [sys.executable, "-m", "tests.apps.accounts.server"]
    with subprocess.Popen(
        command, cwd=ROOT, env=variables | {"TMPDIR": str(tmp_path)}, stdout=subprocess.PIPE
    ) as site:
        yield site.stdout.readline().decode().strip()
        site.terminate()


@pytest.fixture
def page(browser):
    return browser.new_page()


@pytest.mark.long
def test_admin_signs_up_enrols_and_signs_in_with_oidc(admin_link, provider, page):
    site = admin_link.split("/invitations/")[0]
    main = page.locator("main")
    violations = []
    page.on("console", lambda line: "Content Security" in line.text and violations.append(line.text))

    def submit(button, **fields):
        for name, value in fields.items():
            main.locator(f"[name={name}]").fill(value)
        main.get_by_role("button", name=button, exact=True).click()

    def submit_via_provider(button, link_name="Allow"):
        submit(button)
        page.get_by_role("link", name=link_name).click()

    def sign_out():
        page.goto(f"{site}/accounts/logout/")
        submit("Sign out")

    page.goto(admin_link)
    submit("Create account", email="root@example.org", name="Ada Byron", password=PASSWORD, again=PASSWORD)
    submit("Continue", password=PASSWORD)
    secret = page.inner_text("#totp-secret")
    expect(main.locator("svg")).to_be_visible()
    submit("Turn on", code=generate_totp_code(secret))
    expect(page.locator("#recovery-codes li")).to_have_count(10)
    recovery_codes = page.locator("#recovery-codes li").all_inner_texts()
    sign_out()

    # An e-mail address that the provider has verified neither creates an account nor signs in to one.
    for subject in "stranger", "root":
        provider.claims = {"sub": subject, "email": f"{subject}@example.org", "email_verified": True}
        page.goto(f"{site}/people/")
        submit_via_provider("Sign in with Campus")
        expect(main).to_contain_text("No account is connected")

    page.goto(f"{site}/accounts/sso/")
    submit("Sign in", login="root@example.org", password=PASSWORD)
    submit("Continue", code=generate_totp_code(secret, steps=1))
    submit_via_provider("Connect")
    submit("Continue", code=recovery_codes[0])
    expect(main).to_contain_text("Connected on")
    sign_out()

    provider.is_down = True
    submit("Sign in with Campus")
    expect(main).to_contain_text("did not finish")
    provider.is_down = False
    submit_via_provider("Sign in with Campus", "Deny")
    expect(main).to_contain_text("did not finish")

    page.goto(f"{site}/people/")
    submit_via_provider("Sign in with Campus")
    submit("Continue", code=recovery_codes[1])
    expect(main.locator("tbody tr")).to_have_count(1)
    expect(main.locator("tbody tr")).to_contain_text("root@example.org")

    assert violations == []
    with pytest.raises(Exception, match="Content Security"):
        page.add_script_tag(content="document.title = 'ran'")


def test_an_https_address_passes_the_deployment_checks():
    command = [sys.executable, "manage.py", "check", "--deploy", "--tag=security", "--fail-level=WARNING"]
    variables = build_environment(URL="https://studyvault.example.org")
    process = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (0, "System check identified no issues (2 silenced).\n"), (
        process.stderr
    )
