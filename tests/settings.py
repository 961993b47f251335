"""The product's settings, with a temporary data directory."""

import atexit
import os
import re
import shutil
import tempfile

from tests.support import services

# A developer's shell may name a real site.
for _name in [name for name in os.environ if re.match("STUDYVAULT_.*(DATABASE|BROKER|S3|SEALED|KEY)", name)]:
    del os.environ[_name]
if services.are_servers_running():
    os.environ.update(services.create_site_environment() | services.generate_keys())
_data_directory = os.environ["STUDYVAULT_DATA_DIR"] = tempfile.mkdtemp(prefix="studyvault-test-")
atexit.register(shutil.rmtree, _data_directory, ignore_errors=True)
# Every site that a test starts inherits it, and so keeps its keys out of the home directory.
_config_directory = os.environ["XDG_CONFIG_HOME"] = tempfile.mkdtemp(prefix="studyvault-test-config-")
atexit.register(shutil.rmtree, _config_directory, ignore_errors=True)

from studyvault.settings import *  # noqa: E402, F403

REQUIRE_TOTP = False
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
