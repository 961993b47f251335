"""Runs PostgreSQL, Redis and an S3 server, each on free loopback ports and in a temporary directory."""

import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psycopg
lazy import boto3
lazy import redis

TOOLS_DIRECTORY = Path(__file__).resolve().parents[2] / ".venv-tools" / "bin"
S3_KEYS = {"STUDYVAULT_S3_ACCESS_KEY": "tests", "STUDYVAULT_S3_SECRET_KEY": "only-for-tests"}
# The S3 client must not contact a cloud metadata service, or use a developer's credentials.
NO_CLOUD_ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}
# The environment variable that passes the servers' ports to child processes.
PORTS_VARIABLE = "TEST_SERVICES"


def find_free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def find_executable(name: str) -> str:
    postgresql_directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    executable = shutil.which(
        name,
        path=os.pathsep.join(
            map(str, [TOOLS_DIRECTORY, os.environ["PATH"], *postgresql_directories, "/usr/sbin"])
        ),
    )
    if executable is None:
        raise RuntimeError(f"{name} is not installed. .ci/run shows how to install it.")
    return executable


def list_descendant_pids(pid: int) -> list[int]:
    children = [
        int(child)
        for task in Path(f"/proc/{pid}/task").glob("*/children")
        for child in _read_text_or_empty(task).split()
    ]
    return [descendant for child in children for descendant in (child, *list_descendant_pids(child))]


def _read_text_or_empty(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def wait_until[T](
    condition: Callable[[], T],
    timeout: float = 120,
    describe_failure: Callable[[], str] = lambda: "timed out waiting for the condition",
) -> T:
    """Poll `condition` until it is truthy, and return its value. `timeout` is in seconds."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, describe_failure()
        time.sleep(0.05)
    return result


class Server:
    """A context manager that runs one server process."""

    user: int | None = None
    process: subprocess.Popen[bytes] | None
    stop_signal = signal.SIGTERM

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix=f"studyvault-{type(self).__name__.lower()}-"))
        self.port, *self.extra_ports = find_free_ports(8)
        self.process = None
        try:
            self.set_up()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def set_up(self) -> None:
        pass

    def get_command(self) -> list[str]:
        raise NotImplementedError

    def probe(self) -> None:
        """Raise an exception unless the server is ready."""
        raise NotImplementedError

    def start(self) -> None:
        log = self.directory / "server.log"

        def launch() -> None:
            with log.open("a") as log_file:
                self.process = subprocess.Popen(
                    self.get_command(),
                    stdout=log_file,
                    stderr=log_file,
                    cwd=self.directory,
                    user=self.user,
                    start_new_session=True,
                )

        def is_ready() -> bool:
            # A killed server may not have released its port or shared memory yet, so relaunch until it starts.
            if self.process is None or self.process.poll() is not None:
                launch()
            with suppress(Exception):
                self.probe()
                return True
            return False

        wait_until(is_ready, describe_failure=lambda: log.read_text()[-3000:])

    def kill(self) -> None:
        assert self.process is not None
        for pid in [self.process.pid, *list_descendant_pids(self.process.pid)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()

    def __exit__(self, *_: object) -> None:
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)
        shutil.rmtree(self.directory)


class PostgreSQL(Server):
    # It refuses to run as root.
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
    stop_signal = signal.SIGQUIT

    def set_up(self) -> None:
        if self.user:
            shutil.chown(self.directory, self.user)
        options = [
            "--username",
            "studyvault",
            "--auth",
            "trust",
            "--encoding",
            "UTF8",
            "--locale",
            "C",
            "--no-sync",
        ]
        subprocess.run(
            [find_executable("initdb"), "data", *options],
            cwd=self.directory,
            user=self.user,
            check=True,
            capture_output=True,
        )

    def get_command(self) -> list[str]:
        return [find_executable("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def probe(self) -> None:
        psycopg.connect(build_database_url(self.port, "postgres"), connect_timeout=5).close()


class Redis(Server):
    def get_command(self) -> list[str]:
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--databases", "1000"]
        return [find_executable("redis-server"), *options]

    def probe(self) -> None:
        create_redis_client(self.port).ping()


class S3(Server):
    stop_signal = signal.SIGKILL

    def set_up(self) -> None:
        access, secret = S3_KEYS.values()
        identity = {
            "name": "tests",
            "credentials": [{"accessKey": access, "secretKey": secret}],
            "actions": ["Admin"],
        }
        (self.directory / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def get_command(self) -> list[str]:
        names = [
            f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
        ]
        return [
            find_executable("weed"),
            "server",
            *(f"-{name}={port}" for name, port in zip(names, [self.port, *self.extra_ports], strict=True)),
            *(f"-{part}.localSocket={self.directory / part}.sock" for part in ("s3", "filer")),
            *["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"],
            *["-dir=.", "-s3", "-s3.config=s3.json", "-master.volumeSizeLimitMB=1000", "-volume.max=30"],
        ]

    def probe(self) -> None:
        socket.create_connection(("127.0.0.1", self.port)).close()
        client = create_s3_client(f"http://127.0.0.1:{self.port}")
        if not client.list_buckets()["Buckets"]:
            client.create_bucket(Bucket="sealed")
        client.put_object(Bucket="sealed", Key="probe", Body=b"probe")


def create_s3_client(endpoint: str) -> Any:
    os.environ.update(NO_CLOUD_ENVIRONMENT)
    access, secret = S3_KEYS.values()
    return boto3.client(
        "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id=access, aws_secret_access_key=secret
    )


def build_database_url(port: int, name: str) -> str:
    return f"postgres://studyvault@127.0.0.1:{port}/{name}"


def create_redis_client(port: int) -> redis.Redis:
    return redis.Redis("127.0.0.1", port)


@contextmanager
def run_servers() -> Iterator[tuple[PostgreSQL, Redis, S3]]:
    """Start the servers. Inside the block, `create_site_environment` uses them, in child processes too."""
    with PostgreSQL() as postgresql, Redis() as broker, S3() as s3:
        os.environ[PORTS_VARIABLE] = json.dumps([postgresql.port, broker.port, s3.port])
        try:
            yield postgresql, broker, s3
        finally:
            del os.environ[PORTS_VARIABLE]


def are_servers_running() -> bool:
    return PORTS_VARIABLE in os.environ


def create_site_environment() -> dict[str, str]:
    """Create a database, and return the variables of a site that uses it. Empty if no servers are running."""
    if not are_servers_running():
        return {}
    postgresql_port, redis_port, s3_port = json.loads(os.environ[PORTS_VARIABLE])
    name = f"site_{secrets.token_hex(6)}"
    with psycopg.connect(build_database_url(postgresql_port, "postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    database_index = create_redis_client(redis_port).incr("sites")
    return {
        "STUDYVAULT_DATABASE_URL": build_database_url(postgresql_port, name),
        "STUDYVAULT_BROKER_URL": f"redis://127.0.0.1:{redis_port}/{database_index}",
        "STUDYVAULT_S3_BUCKET": "sealed",
        "STUDYVAULT_S3_PREFIX": name,
        "STUDYVAULT_S3_ENDPOINT": f"http://127.0.0.1:{s3_port}",
        "STUDYVAULT_S3_REGION": "us-east-1",
        **S3_KEYS,
        **NO_CLOUD_ENVIRONMENT,
    }


def generate_keys() -> dict[str, str]:
    return {f"STUDYVAULT_{name}_KEY": secrets.token_hex(32) for name in ("SITE", "SIGNING", "SESSION")}
