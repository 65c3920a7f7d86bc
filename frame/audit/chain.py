"""Seals committed audit entries into a keyed hash chain, whose key and head live outside the database."""

import hmac
import json
import os
import secrets
from functools import cache
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection, transaction

from frame.records.background import only_one
from frame.records.models import AuditEntry

BATCH = 5000

# What a digest covers. Changing this invalidates every chain.
SEALED_TEXT = """json_build_array(
    id, extract(epoch FROM at), actor, reason, operation, table_name, row_id, owner_table, owner_id, old, new
)::text"""


class Link(NamedTuple):
    position: int = 0
    digest: bytes = b""

    def followed_by(self, key: bytes, text: bytes) -> "Link":
        position, code = self.position + 1, _keyed(key).copy()
        code.update(b"%b%d:%b" % (self.digest, position, text))
        return Link(position, code.digest())


@cache
def _keyed(key: bytes) -> hmac.HMAC:
    """Taking in the key costs as much as hashing an entry, so each entry starts from a copy."""
    return hmac.new(key, digestmod="sha256")


class ChainLost(Exception):
    """The key or the head is gone or damaged, so the trail can be neither checked nor extended."""


def seal(*, wait: bool = True) -> None:
    """Give every committed, unsealed entry the next position, unless told not to wait for another sealer."""
    if AuditEntry.objects.filter(position=None).exists() or not _head_path().exists():
        # The head is written after each commit and must never move back, so the lock spans both.
        with only_one("sealer", wait=wait) as is_ours:
            while is_ours and _seal_batch() == BATCH:
                pass


def begin() -> None:
    """Make the key and the head of a new chain. A migration calls it first, so that every backup holds them."""
    if _head_path().exists():
        return
    if AuditEntry._meta.db_table in connection.introspection.table_names() and _last_stored().position:
        return  # The head is lost. A new one would hide that.
    _key_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _key_path().exists():
        _write(_key_path(), secrets.token_hex(32))
    _write_head(Link())


def _seal_batch() -> int:
    begin()
    last = _last_stored()
    key, head = key_and_head()
    # Going on from the head leaves entries that were cut from the end as a gap, which verification finds.
    link = last if last.position > head.position else head
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(
            f"SELECT id, {SEALED_TEXT} FROM records_auditentry WHERE position IS NULL ORDER BY id LIMIT {BATCH}"
        )
        seals = []
        for entry_id, text in cursor.fetchall():
            link = link.followed_by(key, text.encode())
            seals.append((entry_id, *link))
        if seals:
            cursor.execute(
                """UPDATE records_auditentry AS entry SET position = seal.position, digest = seal.digest
                FROM unnest(%s::bigint[], %s::bigint[], %s::bytea[]) AS seal (id, position, digest)
                WHERE entry.id = seal.id AND entry.id BETWEEN %s AND %s""",
                [*map(list, zip(*seals, strict=True)), seals[0][0], seals[-1][0]],
            )
    _write_head(link)
    return len(seals)


def key_and_head() -> tuple[bytes, Link]:
    try:
        key, head = _key_path().read_text(), json.loads(_head_path().read_text())
        return bytes.fromhex(key), Link(int(head["position"]), bytes.fromhex(head["digest"]))
    except FileNotFoundError as error:
        raise ChainLost(f"{error.filename} is missing. Restore it from a backup.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise ChainLost(f"{_key_path()} or {_head_path()} is damaged. Restore it from a backup.") from error


def _last_stored() -> Link:
    sealed = AuditEntry.objects.filter(position__isnull=False).order_by("-position")
    last = sealed.values_list("position", "digest").first()
    return Link(last[0] or 0, bytes(last[1] or b"")) if last else Link()


def _key_path() -> Path:
    return Path(settings.DATA_DIR) / "chain.key"


def _head_path() -> Path:
    return Path(settings.DATA_DIR) / "chain-head.json"


def _write_head(head: Link) -> None:
    _write(_head_path(), json.dumps({"position": head.position, "digest": head.digest.hex()}))


def _write(path: Path, text: str) -> None:
    """Replace `path` in one step, so that a crash leaves the old content or the new."""
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
