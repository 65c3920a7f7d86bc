"""The data folder: everything that one system keeps."""

import hashlib
import os
import re
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path

from qms.runtime import Refusal

DEFAULT = "data"
DEFAULT_DEMO = "demo-data"

SECRET_KEY = "secret.key"
CHAIN_KEY = "chain.key"
CHAIN_HEAD = "chain-head.json"
DEMO_CREDENTIALS = "demo-credentials.json"
UNFINISHED_RESTORE = "restore-unfinished"

KINDS = {
    "demo": "holds example data. Start it with `qms demo`",
    "embedded": "holds real records in its own database. Start it with `qms serve` and no DATABASE_URL",
    "external": "belongs to real records on a database server. Use `qms serve` with their DATABASE_URL",
}

RECORDS_DATABASE = "qms"
BROKER_DATABASE = "qms_broker"
SUPERUSER = "postgres"
OWNER_ROLE = "qms_owner"
APP_ROLE = "qms_app"
# Postgres names its socket after a port, even when it listens on none.
SOCKET_NUMBER = 5432
# A socket's path has about 100 bytes, libpq splits it at commas, and the queue's client does not quote it.
PLAIN_SOCKET_DIR = re.compile(rb"[\w./-]{1,88}")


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
        """One of `KINDS`, or None for a folder that has not been used."""
        marker = self.path / "kind"
        return marker.read_text().strip() if marker.exists() else None

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def claim(self, kind: str) -> None:
        """Mark a new folder, and refuse one of another kind: example data and real records never mix."""
        self.create()
        marker = self.path / "kind"
        if not marker.exists():
            # `manage.py` with a DATABASE_URL leaves a chain key and no mark.
            write_once(marker, b"external" if (self.path / CHAIN_KEY).exists() else kind.encode())
        if marker.stat().st_uid != os.geteuid():
            # What root wrote here, the system's own account could no longer read.
            raise Refusal(f"{self.path} belongs to {marker.owner()}. Run the command as that user.")
        if self.kind != kind:
            raise Refusal(f"{self.path} {KINDS[str(self.kind)]}, or give another --data-dir.")

    def require_whole(self) -> None:
        if (self.path / UNFINISHED_RESTORE).exists():
            raise Refusal(f"The restore into {self.path} did not finish. Run `qms restore` again.")

    def secret_key(self) -> str:
        file = self.path / SECRET_KEY
        if not file.exists():
            self.create()
            write_once(file, secrets.token_urlsafe(48).encode())
        return file.read_text().strip()

    @property
    def socket_dir(self) -> Path:
        """Where clients find the embedded database: the cluster's folder, or a plain link to it."""
        name = os.fsencode(self.cluster)
        if PLAIN_SOCKET_DIR.fullmatch(name) or not self.path.is_dir():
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
