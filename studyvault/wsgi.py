"""The WSGI entry point. Importing it runs the site's start-up checks."""

import gc
import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection

from studyvault.apps.operations.dispatch import RequestDispatcher

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyvault.settings")
application = RequestDispatcher(get_wsgi_application())

import_module("studyvault.apps.operations.startup").prepare_site()
connection.close()
# Preload the views and the broker client, so that the first request does not wait for imports.
import_module(settings.ROOT_URLCONF)
import_module("studyvault.apps.jobs.celery").declare_queues()
# Exclude the imported modules from garbage collection, which would otherwise traverse them during requests.
gc.freeze()
