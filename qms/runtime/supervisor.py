"""Keeps the system's processes running, and ends them all together."""

import gc
import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess

from django.db import connections

from qms.runtime import Refusal
from qms.runtime.postgres import Postgres
from qms.runtime.processes import STOP_SIGNALS, die_with_parent

SECONDS_TO_STOP = 10
SECONDS_BETWEEN_RESTARTS = 2

logger = logging.getLogger(__name__)


class Child:
    """A fork of this process, which has Django loaded: it starts at once and shares that memory."""

    def __init__(self, name: str, job: Callable[[], object]) -> None:
        self.name, self.job = name, job

    def start(self) -> None:
        connections.close_all()
        gc.freeze()
        self.started = time.monotonic()
        self.process: BaseProcess = multiprocessing.get_context("fork").Process(
            target=self._run, args=[os.getpid()], name=self.name
        )
        self.process.start()

    def _run(self, parent: int) -> None:
        # A group of its own: Ctrl-C reaches only the supervisor, and one signal reaches all its offspring.
        os.setsid()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        die_with_parent(signal.SIGKILL)
        if os.getppid() == parent:
            self.job()

    def kill(self) -> None:
        self.process.kill()
        if self.process.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.join()


def run_apart(name: str, job: Callable[[], object]) -> None:
    """Run a job to its end in a child, so that the threads and connections it opens are never forked."""
    child = Child(name, job)
    child.start()
    try:
        child.process.join()
    finally:
        child.kill()
    if child.process.exitcode:
        raise Refusal(f"{name} failed; the reason is above.")


class Supervisor:
    def __init__(self, jobs: dict[str, Callable[[], object]], postgres: Postgres | None) -> None:
        self.jobs, self.postgres = jobs, postgres
        self.children: list[Child] = []

    def run(self, is_ready: Callable[[], bool], announce: Callable[[], None]) -> None:
        """Run until a signal interrupts it."""
        try:
            for name, job in self.jobs.items():
                child = Child(name, job)
                child.start()
                self.children.append(child)
            while not is_ready():
                self._tend(0.2)
            announce()
            while True:
                self._tend(0.5)
        finally:
            self._stop()

    def _tend(self, pause: float) -> None:
        time.sleep(pause)
        if self.postgres:
            self.postgres.keep_reachable()
            if self.postgres.has_ended():
                logger.error("The database ended; starting it again.")
                self.postgres.start()
        for child in self.children:
            if not child.process.is_alive() and time.monotonic() - child.started > SECONDS_BETWEEN_RESTARTS:
                logger.error("The %s ended with %s; starting it again.", child.name, child.process.exitcode)
                child.kill()
                child.start()

    def _stop(self) -> None:
        logger.info("Stopping: running requests and tasks have %s seconds to finish.", SECONDS_TO_STOP)
        for child in self.children:
            child.process.terminate()
        deadline = time.monotonic() + SECONDS_TO_STOP
        for child in self.children:
            child.process.join(max(0, deadline - time.monotonic()))
            child.kill()
