import stat

import httpx
import pytest

from studyvault.client import ApiError, Client, connection
from studyvault.client.profile import Profile, StoredToken
from studyvault.errors import Problem
from tests.support.refusals import raises_refusal


def create_client(handler):
    return Client("http://127.0.0.1", "secret", "study", httpx.MockTransport(handler))


@pytest.mark.parametrize(
    ("url", "expected_code"),
    [
        ("http://example.org", "server_url_insecure"),
        ("http://127.0.0.1.example.org", "server_url_insecure"),
        ("http://localhost@example.org", "server_url_invalid"),
        ("ftp://localhost", "server_url_invalid"),
        ("https://", "server_url_invalid"),
        ("", "server_url_invalid"),
    ],
)
def test_an_address_that_could_expose_a_password_is_refused(url, expected_code):
    with raises_refusal(expected_code):
        connection.parse_server_url(url)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("example.org", "https://example.org"),
        ("HTTPS://Example.org:8443/invitations/abc/", "https://example.org:8443"),
        ("http://localhost:8000/", "http://localhost:8000"),
        ("http://[::1]:8000", "http://[::1]:8000"),
    ],
)
def test_a_server_url_is_reduced_to_its_origin(url, expected):
    assert connection.parse_server_url(url) == expected


def test_only_idempotent_requests_are_retried_with_the_full_body(monkeypatch, tmp_path):
    monkeypatch.setattr(connection, "RETRY_DELAYS", (0, 0))
    bodies, fractions, file = [], [], tmp_path / "scores.csv"
    file.write_bytes(b"code,score\n" * 20_000)

    class FlakyTransport(httpx.BaseTransport):
        def handle_request(self, request):
            bodies.append(b"".join(request.stream))
            if len(bodies) in (1, 4):
                raise httpx.ReadError("dropped")
            return httpx.Response(502 if len(bodies) == 2 else 200, json={"id": "draft"})

    flaky_client = Client("http://127.0.0.1", transport=FlakyTransport())
    assert flaky_client.upload(
        "predictions", {"file": [file]}, {"settings": {}}, fractions.append, repeat=True
    ) == {"id": "draft"}
    assert bodies == [bodies[0]] * 3 and file.read_bytes() in bodies[0]
    assert fractions[0] < 0.5 and fractions[-1] == 1
    with raises_refusal("connection_failed"):
        flaky_client.post("teams", {})
    assert len(bodies) == 4


def test_errors_keep_their_problems_and_a_redirect_is_not_followed():
    error = {
        "code": "bad_input",
        "message": "Wrong",
        "problems": [{"message": "No", "row": 3, "column": "a"}],
    }
    with pytest.raises(ApiError) as caught:
        create_client(lambda request: httpx.Response(422, json=error)).get("status")
    assert (caught.value.code, caught.value.problems) == ("bad_input", [Problem("No", 3, "a")])
    with pytest.raises(ApiError, match="307"):
        create_client(lambda request: httpx.Response(307, headers={"Location": "/elsewhere"})).post(
            "/tokens", {}
        )
    with raises_refusal("response_not_json"):
        create_client(lambda request: httpx.Response(200, text="<html>")).get("status")


def test_items_fetches_every_page():
    def handle_request(request):
        offset = int(request.url.params.get("offset", 0))
        return httpx.Response(
            200, json={"items": [offset, offset + 1], "next": offset + 2 if offset < 4 else None}
        )

    assert create_client(handle_request).items("ledger/public") == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("disposition", "expected_name"),
    [
        ('filename="../../.profile"', "profile"),
        ("filename*=utf-8''..%5Cm%C3%BCller%1B.csv", "müller.csv"),
        ('filename=".."', "download"),
    ],
)
def test_a_download_stays_in_its_directory_and_overwrites_nothing(tmp_path, disposition, expected_name):
    def download_content(content):
        headers = {"Content-Disposition": f"attachment; {disposition}"}
        return create_client(lambda request: httpx.Response(200, headers=headers, content=content)).download(
            "file", tmp_path
        )

    assert download_content(b"one") == download_content(b"one") == tmp_path / expected_name
    assert download_content(b"two") != tmp_path / expected_name
    assert sorted(file.read_bytes() for file in tmp_path.iterdir()) == [b"one", b"two"]


def test_a_failed_download_keeps_the_old_file(tmp_path):
    def iterate_then_fail():
        yield b"half"
        raise httpx.ReadError("dropped")

    target = tmp_path / "release.csv"
    target.write_text("old")
    with raises_refusal("connection_failed"):
        create_client(lambda request: httpx.Response(200, content=iterate_then_fail())).download(
            "file", target
        )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_profile_is_private_and_never_guesses_among_studies(tmp_path, monkeypatch):
    monkeypatch.setenv("STUDYVAULT_PROFILE", str(file := tmp_path / "profile.json"))
    file.touch(0o644)
    Profile(
        tokens=[StoredToken(url="", id="", secret="", study=key, name=key.upper() * 3) for key in "ab"]
    ).save()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert Profile.load().get_study_token("bbb").study == "b"
    with raises_refusal("study_ambiguous"):
        Profile.load().get_study_token(None)
