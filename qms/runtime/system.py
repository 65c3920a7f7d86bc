"""Opens the system in a data folder for one command, whether it is running or stopped."""

import fcntl
import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress

import django
import psutil
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError, connection, connections

from qms.runtime import Refusal
from qms.runtime.binaries import OLDEST_VERSION
from qms.runtime.folder import CHAIN_KEY, DataFolder
from qms.runtime.postgres import SECONDS_TO_START, Postgres
from qms.runtime.processes import try_lock, wait_until
from qms.runtime.variables import forget_site_variables


def real_kind() -> str:
    return "external" if os.environ.get("DATABASE_URL") else "embedded"


def kind_for_command(folder: DataFolder) -> str:
    return "demo" if folder.kind == "demo" else real_kind()


def require_system(folder: DataFolder) -> None:
    """Refuse a mistyped folder, where a command would find an empty system and call it sound."""
    folder.require_whole()
    if not (folder.kind or (folder.path / CHAIN_KEY).exists()):
        raise Refusal(f"There is no system in {folder.path}. Name its folder with --data-dir.")


def load_settings(folder: DataFolder, kind: str) -> None:
    """Set Django up on that folder."""
    folder.require_whole()
    use_folder(folder, kind)


def use_folder(folder: DataFolder, kind: str, address: str = "") -> None:
    """`load_settings`, also on a folder that is being restored. `address` is where this process serves it."""
    folder.claim(kind)
    if kind == "demo":
        forget_site_variables()
    os.environ["QMS_DATA_DIR"] = str(folder.path)
    os.environ["QMS_SITE_URL"] = os.environ.get("QMS_SITE_URL") or address
    set_django_up()


def set_django_up() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "qms.settings")
    gc.disable()  # What is loaded here stays for good, so searching it for garbage would only take time.
    try:
        django.setup()
    except (ImproperlyConfigured, ValueError) as error:
        raise Refusal(f"The settings are wrong: {error}") from error
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def exclusively(folder: DataFolder) -> Iterator[None]:
    """Keep a second `serve`, `demo` or `restore` out of the folder."""
    folder.create()
    path = folder.path / "server.lock"
    with path.open("a") as lock:
        if not try_lock(lock):
            # Children share the lock. After a `kill -9` of their parent they need a moment to end.
            pid = path.read_text()
            if _is_alive(pid) or not wait_until(lambda: try_lock(lock), 15):
                raise Refusal(f"The system in {folder.path} is already running (process {pid}).")
        path.write_text(str(os.getpid()))
        yield


def _is_alive(pid: str) -> bool:
    with suppress(ValueError, psutil.Error):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def making_database(folder: DataFolder, kind: str, version: int = OLDEST_VERSION) -> Iterator[None]:
    """Make a new folder's embedded database during the block, since loading Django takes about as long."""
    folder.claim(kind)
    with (folder.path / "host.lock").open("a") as host:
        is_needed = kind != "external" and try_lock(host) and not folder.cluster.exists()
        with Postgres(folder).creating_cluster(version) if is_needed else nullcontext():
            yield


@contextmanager
def database(folder: DataFolder, *, to_serve: bool = False) -> Iterator[Postgres | None]:
    """Make the database reachable. Yield the embedded server if this process started it."""
    with ExitStack() as stack:
        server = None
        if settings.DATABASE_IS_EMBEDDED or settings.BROKER_IS_EMBEDDED:
            server = stack.enter_context(_embedded(folder, to_serve))
        stack.callback(connections.close_all)
        try:
            connection.ensure_connection()
        except OperationalError as error:
            raise Refusal(f"The database cannot be reached: {error}") from error
        yield server


@contextmanager
def _embedded(folder: DataFolder, to_serve: bool) -> Iterator[Postgres | None]:
    """Whoever comes first starts Postgres, as its host. Later commands are guests."""
    server = Postgres(folder)
    # A web process has 16 threads and a worker process one, and each has up to four connections to the queue.
    needed = 20 + 20 * settings.WEB_PROCESSES + 5 * sum(settings.WORKER_PROCESSES.values())
    server.settings["max_connections"] = max(server.settings["max_connections"], needed)
    with (folder.path / "host.lock").open("a") as host, (folder.path / "guests.lock").open("a") as guests:
        if not to_serve:
            fcntl.flock(guests, fcntl.LOCK_SH)
        # A system in service must be the host: a command would take the database away when it ends.
        if not wait_until(lambda: try_lock(host) or (not to_serve and server.is_ready()), SECONDS_TO_START):
            raise Refusal(f"Another command is using the database in {folder.path}. Try again when it ends.")
        if not try_lock(host):
            yield None
            return
        try:
            server.start()
            yield server
        finally:
            try:
                if not to_serve:
                    fcntl.flock(guests, fcntl.LOCK_EX)  # Waits for the last guest.
            finally:
                server.stop()
                host.close()  # Before the next guest is let in, which then becomes the host.
