"""STUDYVAULT_EMAIL_URL, from the URL to the SMTP client's calls."""

from unittest.mock import patch

import pytest
from django.core.mail import send_mail

from studyvault.settings.mail import parse_mailer_url
from tests.support.refusals import raises_refusal


def send_message(settings, url):
    settings.MAILERS = {"default": parse_mailer_url(url)}
    send_mail("Subject", "Body", None, ["ada@example.org"])


@pytest.mark.parametrize(
    ("url", "client_class", "port", "uses_starttls", "credentials"),
    [
        ("smtp+tls://ada%40lab:p%2Fw@mail.example.org:587", "SMTP", 587, True, [("ada@lab", "p/w")]),
        ("smtp+tls://mail.example.org", "SMTP", 25, True, []),
        ("smtp+ssl://ada:1234@mail.example.org", "SMTP_SSL", 465, False, [("ada", "1234")]),
        ("smtps://ada:$ecret@mail.example.org", "SMTP_SSL", 465, False, [("ada", "$ecret")]),
        ("smtp://mail.example.org", "SMTP", 25, False, []),
    ],
)
def test_url_configures_the_smtp_client(settings, url, client_class, port, uses_starttls, credentials):
    with patch("django.core.mail.backends.smtp.smtplib") as smtplib:
        send_message(settings, url)
    constructor = getattr(smtplib, client_class)
    client = constructor.return_value
    assert constructor.call_args.args == ("mail.example.org", port)
    assert constructor.call_args.kwargs["timeout"] == 10
    assert client.starttls.called == uses_starttls
    assert [call.args for call in client.login.call_args_list] == credentials
    assert client.sendmail.call_args.args[:2] == ("studyvault@localhost", ["ada@example.org"])


def test_file_url_writes_to_its_directory(settings, tmp_path):
    send_message(settings, f"filemail:///{tmp_path}/outbox")
    (message_file,) = (tmp_path / "outbox").iterdir()
    assert "To: ada@example.org" in message_file.read_text()


@pytest.mark.parametrize(
    "url",
    [
        "mail.example.org",
        "imap://ada:secret@mail.example.org",
        "smtp://",
        "smtp://ada:secret/1@mail.example.org",
    ],
)
def test_invalid_url_is_refused_without_its_password(url):
    with raises_refusal("email_url_invalid") as raised:
        parse_mailer_url(url)
    assert "secret" not in str(raised.value)
