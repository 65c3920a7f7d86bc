"""The data folder: everything that one system keeps."""

import hashlib
import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path

from qms.runtime import Refusal

DEFAULT = "data"
DEFAULT_DEMO = "demo-data"

RECORDS_DATABASE = "qms"
BROKER_DATABASE = "qms_broker"
SUPERUSER = "postgres"
OWNER_ROLE = "qms_owner"
APP_ROLE = "qms_app"
# Postgres names its socket after a port, even when it listens on none.
SOCKET_NUMBER = 5432
# The kernel allows 104 bytes or more, of which the socket's own name takes 15.
LONGEST_SOCKET_DIR = 88


def write_once(path: Path, content: bytes) -> None:
    """Create a private file whole or not at all. Of several writers, the first wins."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @property
    def cluster(self) -> Path:
        return self.path / "postgres"

    @property
    def kind(self) -> str | None:
        """`demo` or `site`; None for a folder that has not been used."""
        marker = self.path / "kind"
        return marker.read_text().strip() if marker.exists() else None

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def claim(self, kind: str) -> None:
        """Mark a new folder, and refuse one of the other kind: example data and real records never mix."""
        self.create()
        # A folder that `manage.py` filled has a chain key and no mark.
        write_once(self.path / "kind", b"site" if (self.path / "chain.key").exists() else kind.encode())
        if self.kind != kind:
            holds, command = ("example data", "demo") if self.kind == "demo" else ("real records", "serve")
            raise Refusal(
                f"{self.path} holds {holds}. Start it with `qms {command}`, or give another --data-dir."
            )

    def secret_key(self) -> str:
        file = self.path / "secret.key"
        if not file.exists():
            self.create()
            write_once(file, secrets.token_urlsafe(48).encode())
        return file.read_text().strip()

    @property
    def socket_dir(self) -> Path:
        """Where clients find the embedded database: the cluster's folder, or a short link to it."""
        name = os.fsencode(self.cluster)
        # libpq reads a comma as a list of hosts.
        if (len(name) <= LONGEST_SOCKET_DIR and b"," not in name) or not self.path.is_dir():
            return self.cluster
        links = Path(f"/tmp/qms-{os.geteuid()}")
        links.mkdir(mode=0o700, exist_ok=True)
        status = links.lstat()
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise Refusal(f"{links} is not private to this user. Remove it, or give a shorter --data-dir.")
        link = links / hashlib.sha256(name).hexdigest()[:16]
        try:
            link.symlink_to(self.cluster)
        except FileExistsError:
            return link
        return link
