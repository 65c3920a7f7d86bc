"""The real system in processes of its own, for tests and benchmarks.

with RunningSystem("demo") as system:
    system.api("qa").get(f"{system.url}/api/v1/batches/")
    system.run("verify")
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import requests

from qms.runtime.folder import DEMO_CREDENTIALS, RECORDS_DATABASE, DataFolder
from qms.runtime.postgres import Postgres
from qms.runtime.processes import die_with_parent, wait_until
from qms.runtime.variables import without_site_variables

PROJECT = Path(__file__).parents[1]
QMS = [sys.executable, "-m", "qms"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(extra=None):
    """This process's environment, without anything that points at a site or at the tests' settings."""
    variables = without_site_variables(os.environ)
    variables.pop("DJANGO_SETTINGS_MODULE", None)
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PROJECT), variables.get("PYTHONPATH")]))
    return variables | {"PYTHONUNBUFFERED": "1"} | (extra or {})


def spawn(command, log, env=None):
    """Start a process that appends to `log`, and that is asked to stop if the tests are killed."""
    with log.open("a") as output:
        return subprocess.Popen(
            [str(word) for word in command],
            env=environment(env),
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            preexec_fn=lambda: die_with_parent(signal.SIGTERM),
        )


def is_healthy(url):
    with suppress(requests.RequestException):
        return requests.get(f"{url}/healthz", timeout=5).status_code == 200
    return False


def total(processes, measure):
    amounts = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            amounts.append(measure(process))
    return sum(amounts)


def cpu_seconds(processes):
    """Their own, and that of their children that have ended."""
    return total(processes, lambda process: sum(process.cpu_times()[:4]))


class RunningSystem:
    """`qms serve` or `qms demo` on a free port and, unless one is given, a temporary data folder."""

    working_dir = None

    def __init__(self, command="serve", *, data_dir=None, env=None):
        self.command, self.env = command, env
        self.scratch = Path(tempfile.mkdtemp(prefix="qms-system-")).resolve()
        self.data_dir = Path(data_dir or self.scratch / "plant data")
        self.log = self.scratch / "output.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None

    def __enter__(self):
        try:
            self.start()
            if self.command == "demo":
                wait_until(self._has_settled_on_an_encoder, 200)
            return self
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exception):
        self.close()

    def _has_settled_on_an_encoder(self):
        """The demo fetches one in the background, and then changes its advisor."""
        with self.sql() as connection:
            is_stored = connection.execute("SELECT FROM capa_sentenceencoder").rowcount
        return is_stored or "matches spelling only" in self.output

    def start(self, timeout=600):
        self.log.write_text("")
        command = [*QMS, self.command, "--port", self.port, "--data-dir", self.data_dir]
        self.process = spawn(command, self.log, self.env)
        wait_until(lambda: self.process.poll() is not None or "Ready at" in self.output, timeout)
        if "Ready at" not in self.output:
            raise RuntimeError(f"`qms {self.command}` did not become ready:\n{self.output}")
        return self

    def stop(self, by=signal.SIGTERM):
        """Stop the system, keep its data, and return its exit status."""
        self.process.send_signal(by)
        return self.process.wait(120)

    def close(self):
        if self.process:
            self.stop()
        shutil.rmtree(self.scratch, ignore_errors=True)

    @property
    def output(self):
        """All that the system has printed since it last started."""
        return self.log.read_text()

    @property
    def users(self):
        """The demo's `{name: {"password": …, "token": …}}`."""
        return json.loads((self.data_dir / DEMO_CREDENTIALS).read_text())["users"]

    def api(self, user):
        """An HTTP session with that demo user's token."""
        session = requests.Session()
        session.headers["Authorization"] = f"Bearer {self.users[user]['token']}"
        return session

    def run(self, *arguments, check=True, timeout=600):
        """Run `qms ARGUMENTS` on this data folder, running or stopped, and return the finished process."""
        done = subprocess.run(
            [*QMS, *map(str, arguments), "--data-dir", str(self.data_dir)],
            env=environment(self.env),
            cwd=self.working_dir,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if check and done.returncode:
            raise RuntimeError(
                f"`qms {arguments[0]}` exited with {done.returncode}:\n{done.stdout}{done.stderr}"
            )
        return done

    def python(self, code):
        """Run code with Django set up on this system, and return what it printed."""
        return self.run("manage", "shell", "--no-imports", "--command", code).stdout.strip()

    def tokens(self, *names):
        """Return a token for each of the tests' usual accounts, making those that are missing."""
        printed = self.python(
            "from harness.fixtures.people import People; people = People(); "
            f"print(*(people.token(getattr(people, name)) for name in {names}))"
        )
        return dict(zip(names, printed.split(), strict=True))

    def sql(self):
        """A superuser's connection to the running embedded database."""
        return Postgres(DataFolder(self.data_dir)).connect(RECORDS_DATABASE)

    def processes(self):
        """Every process under the supervisor."""
        return psutil.Process(self.process.pid).children(recursive=True)
