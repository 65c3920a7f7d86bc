import os
import time

from celery import shared_task
from django.conf import settings
from django.db import connection

from qms.runtime.processes import wait_until


@shared_task
def mark(name):
    connection.cursor().execute("SELECT 1")
    (settings.DATA_DIR / f"{name}.mark").write_text(str(os.getpid()))


@shared_task(every=86_400)
def daily():
    mark("daily")


@shared_task(is_long=True)
def hang(name):
    mark(name)
    time.sleep(600)


@shared_task(is_long=True)
def stay_busy():
    """Until the test removes the mark."""
    mark("busy")
    wait_until(lambda: not (settings.DATA_DIR / "busy.mark").exists(), 120)
