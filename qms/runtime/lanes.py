"""The threads of a web process, and which of them gets a request."""

import logging
import threading
from collections import deque
from queue import SimpleQueue
from typing import Any

THREADS = 4
SENDERS_LANES = ("/results/", "/observations/")
"""The ends of the addresses to which machines send."""
logger = logging.getLogger(__name__)


class Lanes:
    """Each kind of request has threads of its own, so that those which wait for a lock hold up no other kind."""

    def __init__(self) -> None:
        self.lanes = {name: Lane() for name in ("reads", "writes", *SENDERS_LANES)}

    def add_task(self, channel: Any) -> None:
        request, lane = channel.requests[0], "reads"
        if not request.error and request.command == "POST":
            lane = next((name for name in SENDERS_LANES if request.path.endswith(name)), "writes")
        self.lanes[lane].add_task(channel)


class Lane:
    """A request goes to the thread that worked last, whose database connection has its plans and caches ready.

    Waitress's own threads take turns, so that each opens a connection and warms it up.
    """

    def __init__(self) -> None:
        self.lock, self.waiting, self.idle = threading.Lock(), deque[Any](), list[SimpleQueue[Any]]()
        for _ in range(THREADS):
            threading.Thread(target=self._serve, daemon=True).start()

    def add_task(self, channel: Any) -> None:
        with self.lock:
            if self.idle:
                self.idle.pop().put(channel)
            else:
                self.waiting.append(channel)

    def _serve(self) -> None:
        inbox = SimpleQueue[Any]()
        while True:
            with self.lock:
                if self.waiting:
                    inbox.put(self.waiting.popleft())
                else:
                    self.idle.append(inbox)
            try:
                inbox.get().service()
            except BaseException:
                logger.exception("A request could not be answered")
