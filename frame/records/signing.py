"""Electronic signatures."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from axes.handlers.proxy import AxesProxyHandler
from django.contrib.auth import authenticate
from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpRequest
from django.utils.translation import gettext as _

from frame.records.models import Record, Signature, User, content_of
from frame.records.refusals import Refused
from frame.registry import Hook

SNAPSHOT_FORMAT = 1


@dataclass(frozen=True)
class Proof:
    """That a person has just given their password again."""

    user_id: int


@dataclass(frozen=True)
class SignedPart(Hook):
    """Something that every signature covers beside the record's own content. Empty, it is left out."""

    key: str
    read: Callable[[Any, list[int]], Mapping[int, Any]]
    """From a model and the ids of its records, returns that part of each that has one."""


def prove_identity(request: HttpRequest, user: User, password: str) -> Proof:
    """Check the password. Call it outside any transaction, or a refusal rolls back its own evidence."""
    if user.signing_obstacle:
        raise Refused(user.signing_obstacle)
    credentials = {"username": user.username}
    request.is_signing = True  # type: ignore[attr-defined]
    if authenticate(request, password=password, **credentials) != user:
        if AxesProxyHandler.is_locked(request, credentials):
            # Keep the page, with what was typed, in place of the login lock-out page.
            request.axes_locked_out = False  # type: ignore[attr-defined]
            raise Refused(_("Too many wrong passwords. Signing is locked for 30 minutes."))
        raise Refused({"password": _("The password is wrong. Nothing was signed.")})
    AxesProxyHandler.reset_attempts(username=user.username)
    return Proof(user.pk)


def sign(user: User, record: Record, meaning: Any, proof: Proof, reason: str = "") -> Signature:
    """Sign `record` as it now stands in the database: call it last in a service."""
    return sign_all(user, [record], meaning, proof, reason)[0]


def sign_all(
    user: User, records: Sequence[Record], meaning: Any, proof: Proof, reason: str = ""
) -> list[Signature]:
    """Give each of these records of one type its own signature."""
    if proof.user_id != user.pk or not user.is_staff:
        raise Refused(_("Only a person who has just given their own password can sign."))
    if not records:
        return []
    model, ids, words = type(records[0]), [record.pk for record in records], str(meaning)
    contents, parts = contents_of(model, records), parts_of(model, ids)
    alike = {
        "user_id": user.pk,
        "full_name": user.full_name,
        "meaning": words,
        "code": getattr(meaning, "key", ""),
        "reason": reason,
        "record_table": model._meta.db_table,
    }
    signatures = []
    for pk in ids:
        snapshot = canonical(
            {
                "format": SNAPSHOT_FORMAT,
                "record": [model._meta.label_lower, pk],
                "signer": user.username,
                "meaning": words,
                "content": contents[pk],
                **parts[pk],
            }
        )
        signatures.append(Signature(record_id=pk, snapshot=snapshot, digest=digest_of(snapshot), **alike))
    return Signature.objects.bulk_create(signatures, batch_size=1000)


def contents_of(model: type[Record], records: Sequence[Record]) -> dict[int, dict[str, Any]]:
    """Where a signature covers a record's own columns and no more, one query reads them all."""
    if model.signed_content is not Record.signed_content:
        return {record.pk: record.signed_content() for record in records}
    rows = model._default_manager.filter(pk__in=[record.pk for record in records])
    return {row["id"]: row for row in content_of(rows)}


def parts_of(model: type[Record], ids: list[int]) -> dict[int, dict[str, Any]]:
    read = {part.key: part.read(model, ids) for part in SignedPart.all()}
    return {pk: {key: values[pk] for key, values in read.items() if values.get(pk)} for pk in ids}


def refuse_own_work(user: User, *authors: User | None) -> None:
    if user in authors:
        raise Refused(_("You cannot approve your own work. A second person must sign."))


def canonical(content: Any) -> str:
    return json.dumps(content, cls=DjangoJSONEncoder, sort_keys=True, separators=(",", ":"))


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
