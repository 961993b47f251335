"""The timeline. `readers.py` has the auditors."""

from tests.blinding.rules import STAFF, allow

ROUTES = dict.fromkeys(["study:timeline", "api:timeline.timeline"], allow(STAFF))
