"""The Celery app.

A task runs on the `default` queue unless it says `is_long=True`, and is periodic if it says `every=SECONDS`.
"""

import os
import sys
from datetime import UTC, datetime
from typing import Any

from celery import Celery, Task, signals
from django.db import close_old_connections

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "qms.settings")

QUEUES = ("default", "fits")


def _route(name: str, *_: Any, **__: Any) -> str:
    return "fits" if getattr(app.tasks.get(name), "is_long", False) else "default"


_search_path = list(sys.path)
app = Celery("qms")
# Celery puts the working directory first, where another version's checkout would replace the installed code.
sys.path[:] = _search_path
app.config_from_object("django.conf:settings", namespace="CELERY")
app.add_defaults(
    {
        "task_default_queue": "default",
        "task_routes": [_route],
        "task_ignore_result": True,
        "task_publish_retry": False,
        # A task that needs longer states its own `time_limit`.
        "task_time_limit": 600,
        "broker_connection_max_retries": None,
        "worker_enable_remote_control": False,
        "worker_hijack_root_logger": False,
        "worker_redirect_stdouts": False,
        "worker_proc_alive_timeout": 60,
        "beat_scheduler": "celery.beat:Scheduler",
        # Otherwise each task opens a new database connection, which costs more than most tasks do.
        "CELERY_DB_REUSE_MAX": 1000,
    }
)
app.autodiscover_tasks()


@signals.task_prerun.connect
def _drop_broken_connection(task: Task, **_: Any) -> None:
    if not task.request.is_eager:
        close_old_connections()


def periodic_schedule() -> dict[str, dict[str, Any]]:
    """Return the scheduler's entry for each task that has `every`."""
    app.loader.import_default_modules()
    return {
        name: {
            "task": name,
            "schedule": task.every,
            # Ticks must not pile up behind a stopped worker, nor all expire behind a busy one.
            "options": {"expires": max(task.every, 30)},
            # Due at once, or a system that restarts every night would never run its daily tasks.
            "last_run_at": datetime(2000, 1, 1, tzinfo=UTC),
        }
        for name, task in app.tasks.items()
        if getattr(task, "every", None)
    }
