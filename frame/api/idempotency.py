"""`Idempotency-Key`: a POST that is sent again gets its first answer and changes nothing."""

import hashlib
import json
from collections.abc import Callable
from datetime import timedelta
from typing import cast

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from frame.records.models import AnsweredCall, User
from frame.records.refusals import Conflict, Refused

HEADER = "Idempotency-Key"
MAX_KEY_LENGTH = 200
KEPT_FOR = timedelta(days=30)


def once(request: Request, handle: Callable[[], Response]) -> Response:
    key = request.headers.get(HEADER)
    if key is None:
        return handle()
    if not (0 < len(key) <= MAX_KEY_LENGTH and key.isprintable()):
        raise Refused({HEADER: _("Give 1 to %(limit)d printable characters.") % {"limit": MAX_KEY_LENGTH}})
    fingerprint = _fingerprint(request)
    with transaction.atomic():
        # A twin in flight waits here, on the unique index, until the first has committed or rolled back.
        call, is_first = AnsweredCall.objects.get_or_create(
            user=cast(User, request.user), key=key, defaults={"fingerprint": fingerprint}
        )
        if is_first:
            response = handle()
            # A token's secret is shown once, so it is not kept here either.
            kept = response.data | {"secret": None} if "secret" in (response.data or ()) else response.data
            call.status, call.answer = response.status_code, JSONRenderer().render(kept).decode()
            call.save()
            return response
    if call.fingerprint != fingerprint:
        raise Conflict({HEADER: _("This key was already used for a different request.")})
    return Response(json.loads(call.answer or "null"), call.status, headers={"Idempotent-Replayed": "true"})


def _fingerprint(request: Request) -> str:
    digest = hashlib.sha256(request.get_full_path().encode())
    if not request.content_type.startswith("multipart/"):
        _parsed = request.data  # The parser takes the digest of a body.
        return getattr(request, "digest", digest).hexdigest()
    digest.update(json.dumps(sorted(request.POST.lists())).encode())  # The boundary differs each time.
    for _name, files in sorted(request.FILES.lists()):
        for file in files:
            for piece in file.chunks():
                digest.update(piece)
            file.seek(0)
    return digest.hexdigest()


def forget_old_calls() -> None:
    AnsweredCall.objects.filter(at__lt=timezone.now() - KEPT_FOR).delete()
