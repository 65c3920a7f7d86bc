"""Running a plugin's code in a child process, so that a crash or a hang ends that process alone."""

import os
import signal
import time
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NoReturn, TypeVar

from django.db import connection
from django.utils.translation import gettext as _

from analytics.contract import Progress
from frame.model_versions.failures import PluginFailure, ending, explain
from qms.runtime.processes import STOP_SIGNALS, die_with_parent

Result = TypeVar("Result")
HEARTBEAT_SECONDS = 0.5


def run_isolated(work: Callable[[Progress], Result], heartbeat: Progress, seconds: float) -> Result:
    """Return `work(progress)`, or raise `PluginFailure`. Meanwhile `heartbeat` is told the share done.

    It forks, since the data is large and `multiprocessing` refuses children to a Celery worker.
    """
    receiver, sender = Pipe(duplex=False)
    child = os.fork()
    if child == 0:
        receiver.close()
        _work_and_exit(work, sender)
    sender.close()
    try:
        return _watch(receiver, heartbeat, seconds)
    except (EOFError, OSError):
        pass
    finally:
        receiver.close()
        os.kill(child, signal.SIGKILL)  # Until it is waited for, its id cannot pass to another process.
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    raise PluginFailure(
        _("The plugin's process ended without a result (%(how)s). It crashed, or ran out of memory.")
        % {"how": ending(code)}
    )


def _watch(receiver: Connection, heartbeat: Progress, seconds: float) -> Any:
    share, started = 0.0, time.monotonic()
    next_beat = started
    while (now := time.monotonic()) < started + seconds:
        if now >= next_beat:
            heartbeat(share)
            next_beat = now + HEARTBEAT_SECONDS
        if receiver.poll(HEARTBEAT_SECONDS):
            match receiver.recv():
                case "progress", done if 0 <= done <= 1:
                    share = done
                case "result", result:
                    return result
                case "failure", message:
                    raise PluginFailure(message)
    raise PluginFailure(
        _("The plugin had not finished after %(seconds)g s, and was stopped.") % {"seconds": seconds}
    )


def _work_and_exit(work: Callable[[Progress], Any], sender: Connection) -> NoReturn:
    try:
        die_with_parent(signal.SIGKILL)
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # The worker decides; a restart must not fail the fit.
        # The parent's connection is left open and unused. A query here opens another.
        _inherited, connection.connection = connection.connection, None
        sender.send(("result", work(lambda share: sender.send(("progress", float(share))))))
    except BaseException as error:
        sender.send(("failure", explain(error)))
    finally:
        os._exit(0)
