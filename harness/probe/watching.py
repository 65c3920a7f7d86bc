"""What the runtime's tests ask of a system that has the probe app."""

import uuid
from contextlib import suppress

import psutil

from qms.runtime.processes import wait_until

WITH_PROBE = {"DJANGO_SETTINGS_MODULE": "harness.probe.settings"}


def enqueue(system, call):
    system.python(f"from harness.probe.tasks import *; {call}")


def marked_by(system, name):
    """Wait for that mark, and return the id of the process that left it."""
    mark = system.data_dir / f"{name}.mark"
    assert wait_until(lambda: mark.exists() and mark.read_text(), 90), system.output
    return int(mark.read_text())


def runs_a_task(system):
    name = uuid.uuid4().hex
    enqueue(system, f"mark.delay('{name}')")
    return marked_by(system, name)


def alive(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(is_alive, processes))
