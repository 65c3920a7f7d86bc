"""One process of the web server: gunicorn keeps it running, and waitress speaks HTTP in it.

Waitress reads a whole request before a thread gets it, and keeps an answer until the client has taken it, both
on disk if they are large. So a slow client holds a connection, and never a thread.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from typing import Any

from django.conf import settings
from gunicorn.workers.base import Worker
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.utilities import RequestEntityTooLarge

from qms.logs import without_secrets
from qms.runtime.lanes import Lanes
from qms.runtime.memory import Tidying

SILENT_SECONDS = 75
"""A client that neither sends nor takes anything for this long is dropped."""
OPTIONS = {
    "connection_limit": 500,
    "asyncore_use_poll": True,
    "channel_timeout": SILENT_SECONDS,
    "recv_bytes": 256 << 10,
    "max_request_header_size": 64 << 10,
    # Past this much unsent output, waitress would make the thread wait for the client.
    "outbuf_high_watermark": 1 << 50,
    # Django reads the proxy's headers, where the site has a proxy.
    "clear_untrusted_proxy_headers": False,
    "log_socket_errors": False,
}


class Parser(HTTPRequestParser):
    """Takes no body that is too large, nor any large one from a stranger. Django gets the rest, and refuses it."""

    content_length: int
    expect_continue: bool
    completed: bool
    error: Any

    def __init__(self, channel: "Channel") -> None:
        super().__init__(channel.adj)
        self.channel = channel

    @cached_property
    def largest_body(self) -> int:
        # These need Django to be set up.
        from frame.accounts.credentials import is_known
        from frame.pages.middleware import largest_body_mb

        if not is_known(self.headers.get("AUTHORIZATION", ""), self.headers.get("COOKIE", "")):
            return settings.MAX_FORM_MB << 20
        return largest_body_mb(self.path, self.headers.get("CONTENT_TYPE", "")) << 20

    def _is_too_large(self, length: int) -> bool:
        return length > settings.MAX_FORM_MB << 20 and length > self.largest_body

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self._is_too_large(self.content_length):
            if self.expect_continue:  # The client may or may not send the body now.
                self.headers["CONNECTION"] = "close"
            self.channel.unwanted = self.content_length
            self.content_length, self.body_rcv, self.expect_continue = 0, None, False

    def received(self, data: bytes) -> int:
        if skipped := min(len(data), self.channel.unwanted):
            self.channel.unwanted -= skipped
            return skipped
        consumed = super().received(data)
        if self.chunked and not self.completed and self._is_too_large(self.body_bytes_received):
            self.error = RequestEntityTooLarge(f"At most {self.largest_body >> 20} MB are taken here.")
            self.completed = True
        return consumed


class Channel(HTTPChannel):
    unwanted = 0
    """How many bytes of a refused body are still to come."""

    def parser_class(self, adj: Any) -> Parser:
        return Parser(self)


class WebProcess(Worker):
    def run(self) -> None:
        self.tidying = Tidying()
        self.watched: dict[int, Any] = {}
        self.server = create_server(
            self._answer,
            self.watched,
            _dispatcher=Lanes(),
            sockets=[self.sockets[0].sock],
            max_request_body_size=(settings.MAX_UPLOAD_MB << 20) + 1,
            **OPTIONS,
        )
        self.server.channel_class = Channel
        while self.alive:
            self._turn()
        self.server.accepting = False
        end = time.monotonic() + self.cfg.graceful_timeout
        while time.monotonic() < end and any(
            each.requests or each.total_outbufs_len for each in self.server.active_channels.values()
        ):
            self._turn()

    def _turn(self) -> None:
        self.notify()
        wasyncore.loop(timeout=0.5, use_poll=True, map=self.watched, count=1)
        for channel in list(self.server.active_channels.values()):
            # Waitress closes a silent client only once it can write to it, which a stalled download never allows.
            if channel.will_close and not channel.requests:
                channel.handle_close()

    def _answer(self, environ: dict[str, Any], start_response: Any) -> Iterator[bytes]:
        start, statuses = time.monotonic(), ["500"]

        def note_status(status: str, *rest: Any) -> Any:
            statuses.append(status)
            return start_response(status, *rest)

        # With it, a file would be read and closed outside the thread that has the request's database connection.
        del environ["wsgi.file_wrapper"]
        try:
            with closing(self.wsgi(environ, note_status)) as pieces:
                if environ["REQUEST_METHOD"] != "HEAD":
                    yield from pieces
        finally:
            _log(environ, int(statuses[-1].split()[0]), time.monotonic() - start)
            self.tidying.after_a_request()


def _log(environ: dict[str, Any], status: int, seconds: float) -> None:
    """Log a request without its query string."""
    path = environ.get("PATH_INFO", "")
    if not path.startswith(("/healthz", settings.STATIC_URL)):
        fields = {
            "method": environ["REQUEST_METHOD"],
            "path": without_secrets(path),
            "status": status,
            "milliseconds": round(seconds * 1000, 1),
            "client": environ.get("REMOTE_ADDR"),
        }
        logging.getLogger("qms.access").info("request", extra={"fields": fields})
