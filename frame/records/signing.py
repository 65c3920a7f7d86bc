"""Electronic signatures."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from axes.handlers.proxy import AxesProxyHandler
from django.contrib.auth import authenticate
from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpRequest
from django.utils.translation import gettext as _

from frame.records.models import Record, Signature, User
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
    read: Callable[[Record], Any]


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
    if proof.user_id != user.pk or not user.is_staff:
        raise Refused(_("Only a person who has just given their own password can sign."))
    snapshot = canonical(
        {
            "format": SNAPSHOT_FORMAT,
            "record": [record._meta.label_lower, record.pk],
            "signer": user.username,
            "meaning": str(meaning),
            "content": record.signed_content(),
            **signed_parts(record),
        }
    )
    signature = Signature(
        user=user,
        full_name=user.full_name,
        meaning=str(meaning),
        code=getattr(meaning, "key", ""),
        reason=reason,
        snapshot=snapshot,
        digest=digest_of(snapshot),
    )
    signature.record = record
    signature.save()
    return signature


def signed_parts(record: Record) -> dict[str, Any]:
    return {part.key: value for part in SignedPart.all() if (value := part.read(record))}


def refuse_own_work(user: User, *authors: User | None) -> None:
    if user in authors:
        raise Refused(_("You cannot approve your own work. A second person must sign."))


def canonical(content: Any) -> str:
    return json.dumps(content, cls=DjangoJSONEncoder, sort_keys=True, separators=(",", ":"))


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
