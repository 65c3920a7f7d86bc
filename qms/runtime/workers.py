"""Celery's workers and scheduler."""

import logging
import os
import signal
import threading
import time
import warnings
from typing import Any

import psycopg
from celery import signals
from celery.exceptions import SecurityWarning
from django.conf import settings

from qms.celery import app, periodic_schedule
from qms.runtime.supervisor import SECONDS_TO_STOP


@signals.setup_logging.connect
def _keep_the_sites_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


def run_worker(queue: str) -> None:
    logging.captureWarnings(True)
    if settings.IS_DEMO:
        # Celery's advice against running as root is for real use, and would bury the demo's logins.
        warnings.simplefilter("ignore", SecurityWarning)
    if settings.BROKER_IS_EMBEDDED:
        # Only workers listen: a web process that never read its notifications would hold them up for ever.
        app.conf.broker_transport_options["use_notify"] = True
        _release_messages(queue)
        signals.worker_ready.connect(_end_with_any_child)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    worker = app.Worker(
        hostname=f"{queue}@{os.uname().nodename}",
        queues=[queue],
        concurrency=settings.WORKER_PROCESSES[queue],
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    raise SystemExit(worker.exitcode)


def _end_with_any_child(sender: Any, **_: Any) -> None:
    """Have the worker started afresh when one of its processes dies.

    On this broker the pool's processes share a lock on their queue. One that is killed while idle takes the
    lock with it, and the rest then wait for ever.
    """
    pool = sender.pool
    children = pool.info["processes"]

    def watch() -> None:
        while pool.active and pool.info["processes"] == children:
            time.sleep(1)
        if pool.active:  # Otherwise the worker is stopping already.
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(SECONDS_TO_STOP)
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _release_messages(queue: str) -> None:
    """Hand back what a killed worker had fetched. An embedded queue has no other worker."""
    with psycopg.connect(app.conf.broker_transport_options["conn_string"]) as connection:
        connection.execute("SELECT pgmq.create(%s)", [queue])
        connection.execute(f"UPDATE pgmq.q_{queue} SET vt = now() WHERE vt > now()")


def run_scheduler() -> None:
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    app.conf.beat_schedule = periodic_schedule()
    app.Beat(quiet=True).run()
