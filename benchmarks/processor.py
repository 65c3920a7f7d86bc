"""Timing work by the processor, and spreading work that is not timed over all its cores."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from joblib import Parallel, delayed

Result = TypeVar("Result")


class Cost(NamedTuple):
    """In seconds."""

    cpu: float
    wall: float


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def on_all_cores(calls: Iterable[Callable[[], Result]]) -> list[Result]:
    return Parallel(n_jobs=-1, batch_size=1, max_nbytes=None)(delayed(call)() for call in calls)
