"""An empty site with an injected clock and injected randomness, rolled back afterwards."""

import hashlib
import random
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from django.conf import settings
from django.core import mail
from django.test import override_settings

from studyvault import entropy
from studyvault.display import charts
from tests.support.transactions import roll_back_on_exit

START_TIME = datetime(2030, 1, 1, tzinfo=UTC)
PACKAGE_DIRECTORY = str(Path(entropy.__file__).parent)
# Scenario runs render the same charts repeatedly.
_render_png_cached = cache(charts.render_png)


class DeterministicSource:
    """Replaces the clock and `secrets`. A draw depends on the step, its call stack, and that stack's count in the step.

    So hidden rows, however many there are, cannot shift the IDs of anything else. `call_sites` numbers the call
    stacks in order of first use, so that no draw depends on a function's name. Runs that are compared must
    share it.
    """

    def __init__(self, call_sites):
        self.seed, self.now, self.call_sites = 0, START_TIME, call_sites
        self.reseed("start")

    def reseed(self, step):
        self.step, self.draw_counts = f"{self.seed} {step}", Counter()
        self.choice = random.Random(self.step).choice

    def tick(self, seconds=1):
        self.now += timedelta(seconds=seconds)

    def token_bytes(self, count):
        frame, calls = sys._getframe(), []
        while frame := frame.f_back:
            if frame.f_code.co_filename.startswith(PACKAGE_DIRECTORY):
                calls.append(frame.f_code)
        call_site = self.call_sites.setdefault(tuple(calls), len(self.call_sites))
        self.draw_counts[call_site] += 1
        return hashlib.shake_128(f"{self.step} {call_site} {self.draw_counts[call_site]}".encode()).digest(
            count
        )


@contextmanager
def create_deterministic_site(call_sites=None):
    source = DeterministicSource({} if call_sites is None else call_sites)

    class AnyDatetime(type):
        def __instancecheck__(cls, value):
            return isinstance(value, datetime)

    class Clock(datetime, metaclass=AnyDatetime):
        @staticmethod
        def now(tz=None):
            return source.now

    django_secrets = SimpleNamespace(
        choice=lambda options: source.choice(options), compare_digest=entropy.secrets.compare_digest
    )
    replaced = {
        "studyvault.entropy.secrets": source,
        "django.utils.crypto.secrets": django_secrets,
        "django.utils.timezone.datetime": Clock,
        "time.time": lambda: source.now.timestamp(),
        "studyvault.apps.jobs.actions.send_job": lambda job: None,
        "studyvault.display.charts.render_png": _render_png_cached,
    }
    storages = settings.STORAGES | {"default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}}
    with ExitStack() as stack:
        for target, value in replaced.items():
            stack.enter_context(mock.patch(target, value))
        stack.enter_context(override_settings(STORAGES=storages))
        stack.enter_context(roll_back_on_exit())
        mail.outbox = []
        yield source
