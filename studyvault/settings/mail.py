"""Outgoing e-mail. See docs/accounts.md."""

import re
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from studyvault.errors import Refusal
from studyvault.settings.environment import env

_SMTP_TIMEOUT_SECONDS = 10


def parse_mailer_url(url: str) -> dict[str, Any]:
    """Return the `MAILERS` entry for `url`. An empty `url` disables e-mail."""
    # The message omits `url`, which may contain a password.
    invalid_url = Refusal(
        "STUDYVAULT_EMAIL_URL must be an SMTP URL, such as smtp+tls://user:password@mail.example.org:587. "
        "Percent-encode any special character in the user name or password.",
        code="email_url_invalid",
    )
    # smtps is implicit TLS (RFC 8314), but django-environ would use STARTTLS.
    url = re.sub("^smtps:", "smtp+ssl:", url, flags=re.IGNORECASE)
    try:
        # django-environ returns the names of Django's deprecated EMAIL_* settings.
        config = env.email_url_config(url or "dummymail://")
    except ImproperlyConfigured, ValueError:
        raise invalid_url from None
    backend = config["EMAIL_BACKEND"]
    options = {}
    if backend == env.EMAIL_SCHEMES["smtp"]:
        if not config["EMAIL_HOST"]:
            raise invalid_url
        use_ssl = config.get("EMAIL_USE_SSL", False)
        options = {
            "host": config["EMAIL_HOST"],
            # Django would default to 587 with STARTTLS, and so change the port of an existing site.
            "port": config["EMAIL_PORT"] or (465 if use_ssl else 25),
            "username": config["EMAIL_HOST_USER"],
            "password": config["EMAIL_HOST_PASSWORD"],
            "use_tls": config.get("EMAIL_USE_TLS", False),
            "use_ssl": use_ssl,
            "timeout": _SMTP_TIMEOUT_SECONDS,
        }
    elif backend == env.EMAIL_SCHEMES["filemail"]:
        options = {"file_path": config["EMAIL_FILE_PATH"]}
    return {"BACKEND": backend, "OPTIONS": options}


_url = env.str("STUDYVAULT_EMAIL_URL", "")
MAILERS = {"default": parse_mailer_url(_url)}
DEFAULT_FROM_EMAIL = env.str("STUDYVAULT_EMAIL_FROM", "studyvault@localhost")
# `check --deploy` rejects the dummy backend, but a site without e-mail is supported.
SILENCED_MAIL_CHECKS = [] if _url else ["mail.E001"]
