"""The web server."""

import http.client
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from gunicorn import glogging
from gunicorn.app.base import BaseApplication

from qms.runtime import Refusal
from qms.runtime.processes import die_with_parent
from qms.runtime.web_process import WebProcess

EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Port:
    """Reserved before anything else starts, and kept open while the web server restarts."""

    def __init__(self, host: str, number: int) -> None:
        self.host, self.number = host, number
        self.socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with self._refusing():
            self.socket.bind((host, number))
        self.number = self.socket.getsockname()[1]

    @property
    def url(self) -> str:
        name = socket.gethostname() if self.host in EVERY_ADDRESS else self.host
        return f"http://[{name}]:{self.number}" if ":" in name else f"http://{name}:{self.number}"

    def listen(self) -> None:
        with self._refusing():
            self.socket.listen()

    def is_healthy(self) -> bool:
        host = EVERY_ADDRESS.get(self.host, self.host)
        with closing(http.client.HTTPConnection(host, self.number, timeout=2)) as client:
            try:
                client.request("GET", "/healthz", headers={"Host": "localhost"})
                return client.getresponse().status == 200
            except (OSError, http.client.HTTPException):
                return False

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Refusal(
                f"Port {self.number} on {self.host} cannot be used: {error.strerror}. "
                "Choose another with --port (with make: PORT=8001)."
            ) from error


class Log(glogging.Logger):
    """Sends gunicorn's lines through the site's logging."""

    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True
        self.loglevel = self.error_log.getEffectiveLevel()


class WebServer(BaseApplication):
    def __init__(self, port: Port) -> None:
        self.port = port
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{os.dup(self.port.socket.fileno())}",
            "workers": settings.WEB_PROCESSES,
            "worker_class": WebProcess,
            "timeout": 120,
            "graceful_timeout": 5,
            "preload_app": True,
            "control_socket_disable": True,
            "logger_class": Log,
            "post_fork": lambda server, worker: die_with_parent(signal.SIGKILL),
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return get_wsgi_application()
