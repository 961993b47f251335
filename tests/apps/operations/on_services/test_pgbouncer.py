"""A real PgBouncer with transaction pooling, in front of a database whose defaults are unsafe."""

import shutil
from contextlib import closing

import httpx
import psycopg
from django.db import connections

from tests.support import services
from tests.support.site import connect_database, get_site_environment, run_site

SELECT_SETTINGS = (
    "SELECT current_setting('synchronous_commit') AS synchronous_commit,"
    " current_setting('transaction_isolation') AS isolation,"
    " current_setting('idle_in_transaction_session_timeout') AS timeout"
)


class PgBouncer(services.Server):
    user = services.PostgreSQL.user

    def __init__(self, database_url):
        self.upstream = psycopg.conninfo.conninfo_to_dict(database_url)

    def set_up(self):
        if self.user:
            shutil.chown(self.directory, self.user)
        self.url = services.build_database_url(self.port, self.upstream["dbname"])
        (self.directory / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.upstream['port']} user=studyvault\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )

    def get_command(self):
        return [services.find_executable("pgbouncer"), "pgbouncer.ini"]

    def probe(self):
        psycopg.connect(self.url, connect_timeout=5).close()


def read_effective_settings(pooler):
    """Return the settings of a write in autocommit mode, and those of two successive transactions."""
    database = connections.create_connection("default")
    database.settings_dict = database.settings_dict | {"PORT": pooler.port, "NAME": pooler.upstream["dbname"]}
    with closing(database), database.cursor() as cursor:
        rows = cursor.execute(f"INSERT INTO observed {SELECT_SETTINGS} RETURNING *").fetchall()
        database.set_autocommit(False)
        for _ in range(2):
            rows += cursor.execute(SELECT_SETTINGS).fetchall()
            database.commit()
    return rows


def test_a_site_starts_behind_pgbouncer_and_every_write_has_the_safety_settings(db, tmp_path):
    with connect_database(tmp_path) as database:
        for setting in ("synchronous_commit = off", "default_transaction_isolation = serializable"):
            database.execute(f"ALTER DATABASE {database.info.dbname} SET {setting}")
        database.execute(f"CREATE TABLE observed AS {SELECT_SETTINGS} WITH NO DATA")
    with PgBouncer(get_site_environment(tmp_path)["STUDYVAULT_DATABASE_URL"]) as pooler:
        assert read_effective_settings(pooler) == [("on", "read committed", "5min")] * 3
        with run_site("serve", tmp_path, "--no-worker", STUDYVAULT_DATABASE_URL=pooler.url) as site:
            response = httpx.get(f"{site.url}/health/ready", trust_env=False, timeout=120)
            assert response.status_code == 200
