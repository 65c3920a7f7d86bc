import threading
import time
from queue import SimpleQueue
from types import SimpleNamespace

from qms.runtime.lanes import THREADS, Lane


def until_idle(lane):
    while len(lane.idle) < THREADS:
        time.sleep(0.001)


def test_requests_one_after_another_get_the_same_thread_even_after_a_failure():
    lane, served = Lane(), SimpleQueue()

    def fail():
        served.put(threading.get_ident())
        raise RuntimeError

    threads = set()
    for _ in range(2 * THREADS):
        until_idle(lane)
        lane.add_task(SimpleNamespace(service=fail))
        threads.add(served.get(timeout=10))
    assert len(threads) == 1


def test_requests_at_once_get_every_thread_and_none_is_lost():
    lane, together, served = Lane(), threading.Barrier(THREADS, timeout=10), SimpleQueue()
    for _ in range(3 * THREADS):
        lane.add_task(SimpleNamespace(service=lambda: served.put(together.wait())))
    assert sorted(served.get(timeout=10) for _ in range(3 * THREADS)) == sorted([*range(THREADS)] * 3)
