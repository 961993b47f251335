"""The list of a plan's settings."""

import json

from click.testing import CliRunner

from studyvault.cli.remote.plan import plan
from studyvault.records.plan import Plan


def test_every_setting_is_listed_with_a_default_that_the_plan_takes():
    settings = json.loads(CliRunner().invoke(plan, ["settings", "--json"]).output)
    assert Plan(**{item["name"]: item["default"] for item in settings}) == Plan()
    assert set(Plan.model_fields) - {item["name"] for item in settings} == {"format", "detection_limits"}
    text = " ".join(CliRunner().invoke(plan, ["settings", "SPLIT"]).output.split())
    assert "Takes random | cohort | site." in text and "step1_deadline" not in text
