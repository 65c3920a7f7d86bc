"""The embedded database: a Postgres cluster in the data folder, reached only by a socket inside it."""

import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg
from pgmq.install import get_embedded_install_sql

from qms.runtime import Refusal, binaries
from qms.runtime.folder import (
    APP_ROLE,
    BROKER_DATABASE,
    OWNER_ROLE,
    RECORDS_DATABASE,
    SOCKET_NUMBER,
    SUPERUSER,
    DataFolder,
)
from qms.runtime.processes import die_with_parent, try_lock, wait_until

SETTINGS: dict[str, Any] = {
    "listen_addresses": "",
    "port": SOCKET_NUMBER,
    "unix_socket_directories": ".",
    "max_connections": 200,
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "random_page_cost": 1.1,
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
    # A failed statement holds the values that it was writing.
    "log_min_error_statement": "panic",
    # Compiling costs more than it saves on queries of this size.
    "jit": "off",
    # No other server follows this one, so a restore or a new index need not go through the log as well.
    "wal_level": "minimal",
    "max_wal_senders": 0,
}
THROWAWAY_SETTINGS = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "64MB"}
# Recovery after a power cut replays the log, which can take minutes.
SECONDS_TO_START = 600


class Postgres:
    def __init__(self, folder: DataFolder, *, throwaway: bool = False) -> None:
        self.folder = folder
        self.throwaway = throwaway
        self.settings = SETTINGS | (THROWAWAY_SETTINGS if throwaway else {})
        self.log = folder.path / "postgres.log"
        self.process: subprocess.Popen[bytes] | None = None

    def connect(self, database: str = "postgres", user: str = SUPERUSER) -> psycopg.Connection[Any]:
        return psycopg.connect(
            host=str(self.folder.socket_dir),
            port=self.settings["port"],
            dbname=database,
            user=user,
            autocommit=True,
        )

    def is_ready(self) -> bool:
        return self._answers(BROKER_DATABASE)  # The last thing that a first start creates.

    def _answers(self, database: str = "postgres") -> bool:
        try:
            self.connect(database).close()
        except psycopg.OperationalError:
            return False
        return True

    def keep_reachable(self) -> None:
        """Make the link to the socket again, should a cleaner of /tmp have removed it."""
        _ = self.folder.socket_dir

    def has_ended(self) -> bool:
        return self.process is None or self.process.poll() is not None

    def start(self) -> None:
        """Start the cluster, creating it if need be. The caller makes sure that nobody else does the same."""
        cluster = self.folder.cluster
        if not cluster.exists():
            self.create_cluster()
        programs = binaries.server(int((cluster / "PG_VERSION").read_text()))
        self._end_leftover_server()
        with _opened(cluster) as handle:
            # Every Postgres process inherits the handle, so holding its lock proves that none is left.
            if not wait_until(lambda: try_lock(handle), 60):
                raise Refusal(f"Postgres processes from an earlier start still use {cluster}.")
            # Postgres would take a zombie, or a new process with the old one's id, for a live server.
            for stale in ("postmaster.pid", f".s.PGSQL.{self.settings['port']}.lock"):
                (cluster / stale).unlink(missing_ok=True)
            options = [f"--{name}={value}" for name, value in self.settings.items()]
            self.process = self._spawn(programs / "postgres", cluster, handle, options)
        wait_until(lambda: self.has_ended() or self._answers(), SECONDS_TO_START)
        if not self._answers():
            raise self._failure("did not start")
        self._create_databases()
        if not self.throwaway:
            self._install_queue()

    def stop(self) -> None:
        if self.process:
            self.process.send_signal(signal.SIGINT)  # Postgres's "fast" shutdown, which is a clean one.
            self.process.wait()

    def remove_cluster(self) -> None:
        self._end_leftover_server()
        shutil.rmtree(self.folder.cluster, ignore_errors=True)

    def create_cluster(self) -> None:
        with self.creating_cluster():
            pass

    @contextmanager
    def creating_cluster(self, oldest_version: int = binaries.OLDEST_VERSION) -> Iterator[None]:
        """Have Postgres make its files while the block runs."""
        programs = binaries.server(oldest_version, or_later=True)
        # Built beside its place, so that an interrupted first start leaves no half-made cluster.
        draft = self.folder.path / "postgres.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        if os.geteuid() == 0:
            account = pwd.getpwnam("nobody")
            with suppress(KeyError):
                account = pwd.getpwnam("postgres")
            os.chown(draft, account.pw_uid, account.pw_gid)
        options = [
            f"--username={SUPERUSER}",
            # Only the folder's owner can reach the socket.
            "--auth-local=trust",
            "--auth-host=reject",
            "--encoding=UTF8",
            # Under plain C, a search that ignores case would miss Ü for ü. macOS has no C.UTF-8.
            f"--locale={'C.UTF-8' if psutil.LINUX else 'en_US.UTF-8'}",
            "--no-sync" if self.throwaway else "--data-checksums",
        ]
        with _opened(draft) as handle, self._spawn(programs / "initdb", draft, handle, options) as initdb:
            yield
            if initdb.wait():
                raise self._failure("could not create its files")
        draft.rename(self.folder.cluster)

    def _spawn(
        self, program: Path, cluster: Path, handle: int, options: list[str]
    ) -> subprocess.Popen[bytes]:
        location = str(cluster)
        account: dict[str, Any] = {}
        if os.geteuid() == 0:
            # Postgres refuses root. Through the inherited handle another account reaches its own folder,
            # though the folders above it stay closed.
            location = f"/proc/self/fd/{handle}/"
            account = {"user": cluster.stat().st_uid, "group": cluster.stat().st_gid, "extra_groups": []}
        self.log.touch(mode=0o600)
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [program, "-D", location, *options],
                cwd="/",
                env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[handle],
                # Ctrl-C must not reach the database before its clients have finished.
                start_new_session=True,
                preexec_fn=lambda: die_with_parent(signal.SIGINT),
                **account,
            )

    def _end_leftover_server(self) -> None:
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            pid = (self.folder.cluster / "postmaster.pid").read_text().partition("\n")[0]
            server = psutil.Process(int(pid))
            if server.name() == "postgres" and self.folder.cluster.samefile(server.cwd()):
                server.send_signal(signal.SIGINT)
                if not wait_until(lambda: server.status() == psutil.STATUS_ZOMBIE, 60):
                    raise Refusal(f"Postgres (process {pid}) still runs in {self.folder.cluster}.")

    def _create_databases(self) -> None:
        with self.connect() as connection:
            for role in (OWNER_ROLE, APP_ROLE):
                if not connection.execute("SELECT FROM pg_roles WHERE rolname = %s", [role]).rowcount:
                    connection.execute(f"CREATE ROLE {role} LOGIN")
            # The queue has a database of its own, which keeps it out of backups and of the audit trail.
            for name, owner in ((RECORDS_DATABASE, OWNER_ROLE), (BROKER_DATABASE, APP_ROLE)):
                if not connection.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
                    connection.execute(f"CREATE DATABASE {name} OWNER {owner}")

    def _install_queue(self) -> None:
        with self.connect(BROKER_DATABASE, APP_ROLE) as connection:
            if not connection.execute("SELECT FROM pg_namespace WHERE nspname = 'pgmq'").rowcount:
                # The queue only hints at work that the records hold, so it need not wait for the disk.
                connection.execute(f"ALTER DATABASE {BROKER_DATABASE} SET synchronous_commit = off")
                connection.execute(get_embedded_install_sql())

    def _failure(self, what: str) -> Refusal:
        last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-10:])
        return Refusal(f"Postgres {what}. The end of {self.log}:\n{last_lines}")


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)
