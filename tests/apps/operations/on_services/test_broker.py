from studyvault.apps.jobs.celery import app
from tests.support import services
from tests.support.site import run_site


def test_a_worker_recovers_after_redis_is_killed(tmp_path):
    """The lease is too long for the watchdog to restart the worker."""

    def send_tasks(count):
        with app.connection_for_write(broker_url) as broker:
            for _ in range(count):
                app.send_task("studyvault.run", ["no such job"], queue="quick", connection=broker)

    with services.Redis() as redis:
        broker_url, redis_client = (
            f"redis://127.0.0.1:{redis.port}/0",
            services.create_redis_client(redis.port),
        )
        with run_site("serve", tmp_path, STUDYVAULT_BROKER_URL=broker_url, STUDYVAULT_LEASE_SECONDS="600"):
            for _ in range(2):
                send_tasks(100)
                services.wait_until(lambda: redis_client.llen("quick") < 100)
                redis.kill()
                redis.start()
                send_tasks(3)
                assert services.wait_until(lambda: redis_client.llen("quick") == 0, 30)
