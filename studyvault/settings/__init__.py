"""Django settings. Environment variables change them: see docs/operations.md."""

from studyvault.settings.accounts import *  # noqa: F403
from studyvault.settings.environment import DATA_DIR, KEY_DIR, SEALED_DIR  # noqa: F401
from studyvault.settings.jobs import *  # noqa: F403
from studyvault.settings.mail import *  # noqa: F403
from studyvault.settings.services import *  # noqa: F403
from studyvault.settings.site import *  # noqa: F403

# HSTS for subdomains and preloading binds hosts that are not this site's, and is slow to undo.
SILENCED_SYSTEM_CHECKS = [*SILENCED_MAIL_CHECKS, "security.W005", "security.W021"]  # noqa: F405
