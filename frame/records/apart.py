"""Runs a function in another process, for work whose memory a user's file or text decides.

Typst keeps the memory that it took, and a small PDF or picture can unpack to gigabytes. The other process is kept
for the next call while it is small, so that a call costs next to nothing. Django is not set up there, so the
function's module must import no model.
"""

import os
import pickle
import resource
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")
MOST_MB, KEPT_UP_TO_MB = 2048, 150
AT_ONCE = 2
_places = threading.BoundedSemaphore(AT_ONCE)
_idle: list["subprocess.Popen[bytes]"] = []
os.register_at_fork(after_in_child=_idle.clear)


class TooHeavy(Exception):
    """The work needed more than its memory or time, or its process was killed."""


def apart(function: Callable[..., Result], *arguments: Any, seconds: int = 600) -> Result:
    """Return or raise what `function(*arguments)` does. `seconds` are the processor's."""
    with _places:
        process, is_kept = _take(), False
        assert process.stdin and process.stdout
        try:
            pickle.dump((function, arguments, seconds), process.stdin)
            process.stdin.flush()
            result, error, is_kept = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as ending:
            raise TooHeavy from ending
        finally:
            _idle.append(process) if is_kept else _end(process)
    if error:
        raise TooHeavy if isinstance(error, MemoryError) else error
    return result


def _take() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _end(process)
        return process
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def _limit(what: int, most: int) -> None:
    hard = resource.getrlimit(what)[1]
    resource.setrlimit(what, (most if hard == resource.RLIM_INFINITY else min(most, hard), hard))


def _serve() -> None:
    """Answer calls until the caller's process ends."""
    _limit(resource.RLIMIT_DATA, MOST_MB << 20)
    _limit(resource.RLIMIT_CORE, 0)
    calls: Any = sys.stdin.buffer
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while calls.peek():
        function, arguments, seconds = pickle.load(calls)
        _limit(resource.RLIMIT_CPU, round(sum(os.times()[:2])) + seconds)
        try:
            outcome: tuple[Any, Any] = function(*arguments), None
        except Exception as error:
            outcome = None, error.with_traceback(None)
        pickle.dump((*outcome, resident_bytes() < KEPT_UP_TO_MB << 20), answers)
        answers.flush()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        _serve()
