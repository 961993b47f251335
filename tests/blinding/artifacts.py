"""Reads what a running site has stored or sent to its workers, in either deployment."""

import base64
import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import redis

from tests.support import services
from tests.support.site import connect_database, get_site_environment


def dump_database(directory):
    if url := get_site_environment(directory).get("STUDYVAULT_DATABASE_URL"):
        return subprocess.run(
            [services.find_executable("pg_dump"), url], capture_output=True, check=True
        ).stdout
    with connect_database(directory) as connection:
        return "\n".join(connection.iterdump()).encode()


def read_bucket(directory):
    """The site's objects, by the name that each would have in its data directory."""
    environment = get_site_environment(directory)
    if not environment:
        return {}
    client, bucket_arguments = (
        services.create_s3_client(environment["STUDYVAULT_S3_ENDPOINT"]),
        {"Bucket": environment["STUDYVAULT_S3_BUCKET"]},
    )
    prefix = environment["STUDYVAULT_S3_PREFIX"]
    pages = client.get_paginator("list_objects_v2").paginate(Prefix=prefix, **bucket_arguments)
    keys = [item["Key"] for page in pages for item in page["Contents"]]
    return {
        key.replace(prefix, "data/sealed"): client.get_object(Key=key, **bucket_arguments)["Body"].read()
        for key in keys
    }


@contextmanager
def capture_task_messages(directory):
    """Yield a function that returns the messages sent to the broker so far, with their bodies decoded."""

    def read_sqlite_messages():
        with closing(sqlite3.connect(directory / "data" / "broker.sqlite3")) as broker:
            return _decode_messages(
                payload for (payload,) in broker.execute("SELECT payload FROM kombu_message")
            )

    def read_redis_messages():
        # Redis forgets a message once it is delivered.
        client.echo(str(directory))
        database_index = client.get_connection_kwargs()["db"]
        commands = (event["command"] for event in monitor.listen() if event["db"] == database_index)
        return _decode_messages(iter(commands.__next__, f"ECHO {directory}"))

    if url := get_site_environment(directory).get("STUDYVAULT_BROKER_URL"):
        with redis.Redis.from_url(url) as client, client.monitor() as monitor:
            yield read_redis_messages
    else:
        yield read_sqlite_messages


def _decode_messages(messages):
    text = "\n".join(messages)
    return b"\n".join([text.encode(), *map(base64.b64decode, re.findall(r'"body": "([^"]*)"', text))])
