"""Finds changes that were made around the product."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import Exists, Model, OuterRef, Q

from frame.audit import chain
from frame.audit.guards import audited_models
from frame.records.acting import snapshot
from frame.records.models import Record, Signature, StoredFile
from frame.records.signing import SignedPart, canonical, digest_of, signed_parts
from frame.registry import Hook
from frame.site.current import held_site

# Each row as the trail tells it, beside the row as it is. Columns that only one side has come from migrations.
# Replaying is slow, so it is left out for a row whose every entry agrees with it byte for byte.
REPLAY = """
    WITH in_doubt AS (
        SELECT DISTINCT id FROM (
            SELECT coalesce(stored.id, row_id) AS id, operation, new, to_jsonb(stored) AS actual
            FROM (SELECT row_id, operation, new FROM records_auditentry WHERE table_name = %(table)s) AS entry
            FULL JOIN {table} AS stored ON stored.id = row_id OFFSET 0
        ) AS pairs
        WHERE (
            operation <> 'DELETE' AND new <> '{{}}' AND actual IS NOT NULL
            AND record_image_eq(ROW(actual || new), ROW(actual))
        ) IS NOT TRUE
    ), told AS (
        SELECT row_id, jsonb_object_agg(key, value ORDER BY id) AS state,
            (array_agg(operation ORDER BY id DESC))[1] = 'DELETE' AS removed
        FROM records_auditentry, jsonb_each(coalesce(new, old))
        WHERE table_name = %(table)s AND row_id IN (TABLE in_doubt) GROUP BY row_id
    ), compared AS (
        SELECT coalesce(id, row_id) AS id, CASE
            WHEN id IS NULL THEN CASE WHEN NOT removed THEN 'was removed' END
            WHEN row_id IS NULL OR removed THEN 'was added'
            ELSE (
                SELECT 'had its ' || string_agg(key, ', ') || ' changed'
                FROM jsonb_each(state) WHERE (actual -> key)::text <> value::text
            ) END AS finding
        FROM told FULL JOIN (
            SELECT id, to_jsonb(stored) AS actual FROM {table} AS stored WHERE id IN (TABLE in_doubt)
        ) AS rows ON id = row_id
    )
    SELECT id, finding FROM compared WHERE finding IS NOT NULL ORDER BY id
"""


@dataclass(frozen=True)
class Verification(Hook):
    """An app's check of data that is not audited row by row."""

    findings: Callable[[], Iterator[str]]


def verify() -> list[str]:
    """Return what is wrong with the chain, the records, the signatures and the stored files."""
    try:
        chain.seal()
        key, head = chain.key_and_head()  # Before the snapshot, so that the snapshot holds the head.
    except chain.ChainLost as lost:
        return [str(lost)]
    with snapshot(), held_site():
        further = (finding for check in Verification.all() for finding in check.findings())
        return [*_chain(key, head), *_rows(), *_signatures(), *_files(), *further]


def _chain(key: bytes, head: chain.Link) -> Iterator[str]:
    previous = chain.Link()
    with connection.chunked_cursor() as cursor:
        cursor.execute(
            f"SELECT position, digest, {chain.SEALED_TEXT} FROM records_auditentry "
            "WHERE position IS NOT NULL ORDER BY position"
        )
        for position, digest, text in cursor:
            link = chain.Link(position, bytes(digest or b""))
            if position != previous.position + 1:
                yield f"{_entries_were(previous.position + 1, position - 1)} removed."
            elif link != previous.followed_by(key, text) or (position == head.position and link != head):
                yield f"The audit entry at position {position} was changed."
            previous = link
    if previous.position < head.position:
        yield f"{_entries_were(previous.position + 1, head.position)} cut from the end."


def _entries_were(first: int, last: int) -> str:
    return (
        f"The audit entry at position {first} was"
        if first == last
        else f"Audit entries {first} to {last} were"
    )


def _rows() -> Iterator[str]:
    with connection.cursor() as cursor:
        for model in audited_models():
            table = model._meta.db_table
            cursor.execute(REPLAY.format(table=table), {"table": table})
            for row_id, finding in cursor.fetchall():
                yield f"The {_named(model, row_id)} {finding} without an audit entry."


def _named(model: type[Model], pk: int) -> str:
    """Give a row's id, and the name by which people know it if that can still be made out."""
    by_id = f"{model._meta.verbose_name} with id {pk}"
    try:
        return f"{by_id} ({model._default_manager.get(pk=pk)})"
    except Exception:  # A tampered row can hold anything, and must not end the verification.
        return by_id


def _signatures() -> Iterator[str]:
    previous = None
    for signature in Signature.objects.order_by("record_table", "record_id", "-id").iterator():
        signed = (signature.record_table, signature.record_id)
        if digest_of(signature.snapshot) != signature.digest:
            yield f"What signature {signature.pk} ({signature}) holds was changed."
        elif signed != previous:
            record = signature.record_model.objects.filter(pk=signature.record_id).first()
            if record and record.is_locked and _has_changed(record, json.loads(signature.snapshot)):
                yield f"{record} was changed after {signature.full_name} signed it."
        previous = signed


def _has_changed(record: Record, signed: dict[str, Any]) -> bool:
    parts = {part.key: signed[part.key] for part in SignedPart.all() if part.key in signed}
    return parts != signed_parts(record) or _differs(
        signed["content"], json.loads(canonical(record.signed_content()))
    )


def _differs(signed: Any, now: Any) -> bool:
    """Compare what was signed with today's content, which may have gained columns since."""
    if isinstance(signed, dict) and isinstance(now, dict):
        return any(key not in now or _differs(value, now[key]) for key, value in signed.items())
    if isinstance(signed, list) and isinstance(now, list):
        return len(signed) != len(now) or any(map(_differs, signed, now))
    return bool(signed != now)


def _files() -> Iterator[str]:
    changed = [stored.sha256 for stored in StoredFile.objects.iterator() if not stored.is_intact()]
    for sha256 in changed:
        yield f"The stored file {sha256} no longer matches its hash."
    for model in audited_models():
        for field in model._meta.concrete_fields:
            if field.related_model is StoredFile:
                holders = model._default_manager.filter(**{f"{field.attname}__isnull": False})
                kept = StoredFile.objects.filter(pk=OuterRef(field.attname))
                faults = {"removed": ~Exists(kept), "changed": Q(**{f"{field.attname}__in": changed})}
                for fault, condition in faults.items():
                    for pk in holders.filter(condition).values_list("pk", flat=True):
                        yield f"The file of the {_named(model, pk)} was {fault}."
