"""What starting and stopping processes needs from the operating system."""

import ctypes
import fcntl
import signal
import sys
import time
from collections.abc import Callable
from typing import IO

PR_SET_PDEATHSIG = 1


def die_with_parent(by: signal.Signals) -> None:
    """Have Linux send this process a signal when its parent ends, even by `kill -9`."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(by))


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def try_lock(file: IO[str] | int) -> bool:
    """Take a lock that lasts until every process that shares the open file has closed it or ended."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
