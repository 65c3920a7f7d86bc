"""Finds changes that were made around the product."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from operator import attrgetter
from typing import Any

from django.db import connection
from django.db.models import Exists, Model, OuterRef, Q

from frame.audit import chain, replay
from frame.audit.guards import audited_models
from frame.records.acting import snapshot
from frame.records.models import Signature, StoredFile
from frame.records.signing import SignedPart, canonical, contents_of, digest_of, parts_of
from frame.registry import Hook
from frame.site.current import held_site

SIGNATURES_AT_ONCE = 200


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
    entries = (
        f"SELECT position, coalesce(digest, ''), {chain.SEALED_TEXT} FROM records_auditentry "
        "WHERE position IS NOT NULL ORDER BY position"
    )
    with connection.cursor() as cursor, cursor.copy(f"COPY ({entries}) TO STDOUT (FORMAT BINARY)") as copy:
        copy.set_types(["int8", "bytea", "bytea"])
        for position, digest, text in copy.rows():
            link = chain.Link(position, digest)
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
    for model, row_id, finding in replay.differences(audited_models()):
        yield f"The {_named(model, row_id)} {finding} without an audit entry."


def _named(model: type[Model], pk: int) -> str:
    """Give a row's id, and the name by which people know it if that can still be made out."""
    by_id = f"{model._meta.verbose_name} with id {pk}"
    try:
        return f"{by_id} ({model._default_manager.get(pk=pk)})"
    except Exception:  # A tampered row can hold anything, and must not end the verification.
        return by_id


def _signatures() -> Iterator[str]:
    signatures = Signature.objects.order_by("record_table", "record_id", "-id").iterator(SIGNATURES_AT_ONCE)
    for _table, of_table in groupby(signatures, attrgetter("record_table")):
        previous = None
        while some := list(islice(of_table, SIGNATURES_AT_ONCE)):
            latest = {}
            for signature in some:
                if digest_of(signature.snapshot) != signature.digest:
                    yield f"What signature {signature.pk} ({signature}) holds was changed."
                elif signature.record_id != previous:
                    latest[signature.record_id] = signature
                previous = signature.record_id
            if latest:
                yield from _changed_since(some[0].record_model, latest)


def _changed_since(model: Any, latest: dict[int, Signature]) -> Iterator[str]:
    records = [record for record in model.objects.filter(pk__in=latest).order_by("pk") if record.is_locked]
    contents, parts = contents_of(model, records), parts_of(model, [record.pk for record in records])
    for record in records:
        signed = json.loads(latest[record.pk].snapshot)
        signed_parts = {part.key: signed[part.key] for part in SignedPart.all() if part.key in signed}
        now = json.loads(canonical(contents[record.pk]))
        if signed_parts != parts[record.pk] or _differs(signed["content"], now):
            yield f"{record} was changed after {latest[record.pk].full_name} signed it."


def _differs(signed: Any, now: Any) -> bool:
    """Compare what was signed with today's content, which may have gained columns since."""
    if signed == now:
        return False
    if isinstance(signed, dict) and isinstance(now, dict):
        return any(key not in now or _differs(value, now[key]) for key, value in signed.items())
    if isinstance(signed, list) and isinstance(now, list):
        return len(signed) != len(now) or any(map(_differs, signed, now))
    return True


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
