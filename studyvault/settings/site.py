"""Keys, applications, limits and logs."""

from pathlib import Path
from urllib.parse import urlsplit

from studyvault.errors import Refusal
from studyvault.settings.accounts import ACCOUNT_APPS, ACCOUNT_MIDDLEWARE
from studyvault.settings.environment import DEMO, SITE_URL, env, load_secret_key

SECRET_KEY = load_secret_key("session")
# The demo's key is public, so a real site that was switched to demo mode could open none of its files.
SITE_KEY = "00" * 32 if DEMO else load_secret_key("site")
SIGNING_KEY = load_secret_key("signing")
if len({SECRET_KEY, SITE_KEY, SIGNING_KEY}) < 3:
    raise Refusal("The site, signing and session keys must differ.", code="keys_not_distinct")

DEBUG = False
ALLOWED_HOSTS = [urlsplit(SITE_URL).hostname, "127.0.0.1", "localhost"]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
ROOT_URLCONF = "studyvault.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "studyvault.apps.accounts",
    "studyvault.apps.vault",
    "studyvault.apps.ledger",
    "studyvault.apps.jobs",
    "studyvault.apps.studies",
    "studyvault.apps.tokens",
    "studyvault.web.pages",
    "studyvault.web.api",
    "studyvault.apps.bundles",
    "studyvault.apps.measurements",
    "studyvault.apps.scans",
    "studyvault.apps.workbench",
    "studyvault.apps.preparation",
    "studyvault.apps.reports",
    "studyvault.apps.timeline",
    "studyvault.apps.packages",
    "studyvault.apps.notifications",
    "studyvault.apps.recovery",
    "studyvault.apps.tranches",
    "studyvault.apps.operations",
    *ACCOUNT_APPS,
]

MIDDLEWARE = [
    "studyvault.apps.operations.middleware.monitor_requests",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "studyvault.web.common.middleware.ReplayFormsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    *ACCOUNT_MIDDLEWARE,
    "studyvault.apps.operations.middleware.reject_early",
    *(["studyvault.demo.middleware.reject_real_studies"] if DEMO else []),
]

# A wheel carries the templates inside the package; a checkout has them beside it.
_package_dir = Path(__file__).resolve().parents[1]
_template_dir = (
    _package_dir / "templates" if (_package_dir / "templates").is_dir() else _package_dir.parent / "templates"
)
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_template_dir],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "studyvault.web.pages.templatetags.pages",
                "studyvault.demo.templatetags",
                "django.contrib.humanize.templatetags.humanize",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

FILE_UPLOAD_HANDLERS = ["studyvault.apps.vault.uploads.EncryptingUploadHandler"]
# The limit on a request body, excluding uploaded files. `apps.operations.upload_limits` has theirs.
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 << 20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5_000
SESSION_ENGINE = "studyvault.apps.accounts.sessions"
# A message can quote a refusal, so it must not be stored in a cookie.
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

_log_level = env.str("STUDYVAULT_LOG_LEVEL", "WARNING").upper()
if _log_level not in ("DEBUG", "INFO", "WARNING", "ERROR"):
    raise Refusal("STUDYVAULT_LOG_LEVEL must be INFO, WARNING or ERROR.", code="log_level_invalid")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"ids": {"()": "studyvault.logs.JsonFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "ids"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    # Other libraries' debug messages can contain data, so only this package's level is configurable.
    "loggers": {"studyvault": {"level": _log_level}, "django": {"handlers": [], "level": "ERROR"}},
}

# An RFC 3161 authority. It is sent the hash of each public head, and nothing else.
TSA_URL = env.str("STUDYVAULT_TSA_URL", "")
