"""Job queues and Celery."""

import os
import ssl
from pathlib import Path

from studyvault.errors import Refusal
from studyvault.settings.environment import DATA_DIR, env

# Naming a runtimes file enables model packages.
_runtimes_path = env.str("STUDYVAULT_RUNTIMES", "")
PACKAGE_RUNTIMES_FILE = Path(_runtimes_path).resolve() if _runtimes_path else None
JOB_QUEUES = ["quick", "long", "packages"] if PACKAGE_RUNTIMES_FILE else ["quick", "long"]
JOB_LEASE_SECONDS = env.get_number("STUDYVAULT_LEASE_SECONDS", 60, minimum=1)
JOB_TIMEOUT_SECONDS = env.get_number("STUDYVAULT_JOB_TIMEOUT_SECONDS", 3600, minimum=1)
_physical_memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
JOB_MEMORY_GIB = env.get_number("STUDYVAULT_JOB_MEMORY_GIB", max(_physical_memory_gib / 2, 2), minimum=0.5)

CELERY_BROKER_URL = env.str("STUDYVAULT_BROKER_URL", "") or f"sqla+sqlite:///{DATA_DIR / 'broker.sqlite3'}"
if CELERY_BROKER_URL.startswith(("redis://", "rediss://")):
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "socket_connect_timeout": 2,
        "socket_timeout": 10,
        # Redelivery comes from the job table. A lost acknowledgement would permanently hold the prefetch slot.
        "ack_emulation": False,
    }
    if CELERY_BROKER_URL.startswith("rediss://"):
        # Otherwise the client accepts any certificate.
        CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
elif not CELERY_BROKER_URL.startswith("sqla+sqlite:///"):
    raise Refusal(
        "STUDYVAULT_BROKER_URL must be a Redis address, such as redis://host:6379/0.",
        code="broker_url_invalid",
    )
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# A busy worker must not hold jobs that an idle one could run.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
