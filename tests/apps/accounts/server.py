"""A new site in its own process, configured by its environment. It prints the administrator's link."""

import os
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


def main():
    server = make_server("127.0.0.1", 0, None, Server)
    os.environ["STUDYVAULT_URL"] = f"http://127.0.0.1:{server.server_port}"
    settings.ROOT_URLCONF, settings.REQUIRE_TOTP = "tests.apps.accounts.urls", True
    server.set_app(get_wsgi_application())
    call_command("migrate", verbosity=0)

    from studyvault.apps.accounts.actions import create_first_admin_link

    print(create_first_admin_link(), flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
