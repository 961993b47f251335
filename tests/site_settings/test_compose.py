import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def test_compose_passes_on_every_variable_that_the_settings_read():
    source = "".join(path.read_text() for path in (ROOT / "studyvault/settings").glob("*.py"))
    expected_names = set(re.findall(r'"(STUDYVAULT_\w+)"', source))
    expected_names |= {f"STUDYVAULT_S3_{suffix}" for suffix in ("REGION", "ACCESS_KEY", "SECRET_KEY")}
    # The image fixes the directories, since volumes are mounted on them.
    expected_names = {name for name in expected_names if not name.endswith(("_DIR", "_"))}
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
    assert "STUDYVAULT_EMAIL_URL" in expected_names
    for name in ("web", "worker"):
        assert expected_names - services[name]["environment"].keys() == set()
