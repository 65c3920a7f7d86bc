"""What starting and stopping processes needs from the operating system."""

import ctypes
import fcntl
import signal
import sys
import time
from collections.abc import Callable
from typing import IO

PR_SET_PDEATHSIG = 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def die_with_parent(by: signal.Signals) -> None:
    """Have Linux send this process a signal when its parent ends, even by `kill -9`."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(by))


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    start = time.monotonic()
    while not condition():
        if (waited := time.monotonic() - start) > seconds:
            return False
        time.sleep(min(0.05 + waited / 20, 0.5))  # Asking often would slow down what is waited for.
    return True


def try_lock(file: IO[str] | int) -> bool:
    """Take a lock that lasts until every process that shares the open file has closed it or ended."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def exit_on_signal(status: int) -> None:
    """Turn the first request to stop into `SystemExit`, so that clean-up runs; ignore later ones."""

    def stop(number: int, frame: object) -> None:
        for other in STOP_SIGNALS:
            signal.signal(other, lambda *_: None)
        raise SystemExit(status)

    for number in STOP_SIGNALS:
        if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # Under nohup, carry on.
            signal.signal(number, stop)
