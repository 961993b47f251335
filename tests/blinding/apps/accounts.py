"""Accounts, which know nothing of studies."""

from tests.blinding.crawler import UNKNOWN_ID
from tests.blinding.rules import ANYONE, NO_ONE, SIGNED_IN, allow

PARAMETERS = {
    "token": lambda world: [UNKNOWN_ID],
    "uidb36": lambda world: [world.ada.id],
    "key": lambda world: ["not-a-key"],
}

ROUTES = {
    **dict.fromkeys(
        [
            "account_login",
            "account_logout",
            "mfa_authenticate",
            "account_reset_password",
            "account_reset_password_done",
            "account_reset_password_from_key",
            "account_reset_password_from_key_done",
        ],
        allow(ANYONE),
    ),
    **dict.fromkeys(
        [
            "account_home",
            "account_reauthenticate",
            "account_change_password",
            "mfa_reauthenticate",
            "mfa_activate_totp",
            "mfa_generate_recovery_codes",
        ],
        allow(SIGNED_IN),
    ),
    **dict.fromkeys(
        ["people", "new_administrator", "api:invite_administrator", "api:remove_administrator"],
        allow("administrator"),
    ),
    # Nobody here has a second factor.
    **dict.fromkeys(["mfa_view_recovery_codes", "mfa_deactivate_totp"], NO_ONE),
    # The link is not a current one, and this site has no sign-in provider.
    **dict.fromkeys(
        ["invitation", "socialaccount_connections", "openid_connect_login", "openid_connect_callback"], NO_ONE
    ),
}

FIELDS = {
    "accounts.User": {
        "id": "id",
        "time": "last_login",
        "name": "email name",
        "state": "is_active is_site_admin requires_second_factor times_disabled",
        "secret": "password",
    },
    "accounts.Invitation": {
        "id": "id accepted_by appointed_by",
        "time": "expires_at",
        "name": "email description",
        "state": "revoked delivery",
        "secret": "token_hash",
    },
}
UNRECORDED = {
    "accounts.User": "An account belongs to no study. Joining one is recorded.",
    "accounts.Invitation": "Whether its e-mail was sent is no change to a study. The new member is recorded.",
}
