"""Sign-in, sessions and browser security. See docs/accounts.md."""

import hashlib

from django.utils.csp import CSP

from studyvault.settings.environment import SITE_URL, env

AUTH_USER_MODEL = "accounts.User"
ACCOUNT_APPS = [
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]
ACCOUNT_MIDDLEWARE = [
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "studyvault.apps.accounts.middleware.disable_caching",
    "studyvault.apps.accounts.middleware.end_idle_sessions",
    "allauth.account.middleware.AccountMiddleware",
    "studyvault.apps.accounts.middleware.SignInRequiredMiddleware",
    "studyvault.apps.accounts.middleware.EnrolmentRequiredMiddleware",
]

LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.Argon2PasswordHasher"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator", "OPTIONS": options}
    for name, options in [
        ("MinimumLength", {"min_length": 12}),
        ("UserAttributeSimilarity", {"user_attributes": ["email", "name"]}),
        ("CommonPassword", {}),
        ("NumericPassword", {}),
    ]
]

# Rate-limit counters must be shared by all processes. A migration creates the table. Beyond MAX_ENTRIES,
# unexpired entries are evicted, so the default of 300 would let an attacker evict their own counters.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "accounts_cache",
        "OPTIONS": {"MAX_ENTRIES": 1_000_000},
    }
}

IDLE_MINUTES = env.int("STUDYVAULT_IDLE_MINUTES", 30)
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
SESSION_SERIALIZER = "studyvault.apps.accounts.encryption.SessionSerializer"

ACCOUNT_ADAPTER = "studyvault.apps.accounts.adapters.AccountAdapter"
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_SESSION_REMEMBER = False
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_REAUTHENTICATION_REQUIRED = True
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_RATE_LIMITS = {
    "login_failed": "10/m/ip,5/15m/key",
    "change_password": "10/15m/user",
    "reset_password": "20/m/ip,5/15m/key",
}
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""
PASSWORD_RESET_TIMEOUT = 3600

REQUIRE_TOTP = env.bool("STUDYVAULT_REQUIRE_TOTP", True)
MFA_ADAPTER = "studyvault.apps.accounts.adapters.SecondFactorAdapter"
# Accounts exist by invitation, so no address is ever verified. allauth stores an unverified one at a password
# reset request, and would then refuse enrolment.
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = "StudyVault"
MFA_TOTP_TOLERANCE = 1

_issuer = env.str("STUDYVAULT_OIDC_ISSUER", "").rstrip("/")
OIDC_NAME = env.str("STUDYVAULT_OIDC_NAME", "your institution")
# A subject is unique only within its issuer, so a new issuer must not inherit the old one's connections.
OIDC_PROVIDER_ID = hashlib.sha256(_issuer.encode()).hexdigest()[:16]
SOCIALACCOUNT_ADAPTER = "studyvault.apps.accounts.adapters.ProviderAdapter"
SOCIALACCOUNT_PROVIDERS = {}
if _issuer:
    SOCIALACCOUNT_PROVIDERS["openid_connect"] = {
        "APP": {
            "provider_id": OIDC_PROVIDER_ID,
            "name": OIDC_NAME,
            "client_id": env.str("STUDYVAULT_OIDC_CLIENT_ID"),
            "secret": env.str("STUDYVAULT_OIDC_CLIENT_SECRET"),
            "settings": {"server_url": _issuer, "oauth_pkce_enabled": True},
        }
    }

SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "object-src": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

if SITE_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    # Otherwise every client has the proxy's IP address, and all would share one rate limit.
    ALLAUTH_TRUSTED_PROXY_COUNT = env.int("STUDYVAULT_PROXY_COUNT", 1)
