"""A call whose work was handed to a worker. It waits for the outcome, unless the caller would rather ask later."""

import time

from django.db import connection
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from frame.documents import preparing
from frame.documents.models import Preparation
from frame.records.refusals import Refused

LATER = "respond-async"
PREFER = OpenApiParameter(
    "Prefer",
    location=OpenApiParameter.HEADER,
    description=f"With `{LATER}`, long work is answered with 202 and the address of its progress.",
)
SECONDS_FOR_A_WORKER = 3
"""A call that no worker has taken up by then does its own work, so that it never waits behind a long fit."""


class AcceptedSerializer(serializers.Serializer[None]):
    url = serializers.URLField(help_text="Poll it while its `status` is `pending` or `running`.")


def accepted(request: Request, preparation: Preparation) -> Response | None:
    """Return the answer 202 if the caller prefers that. Otherwise return None once the work is done."""
    if LATER in request.headers.get("Prefer", "").lower():
        url = reverse("api:preparations-detail", [preparation.pk], request=request)
        return Response({"url": url}, status.HTTP_202_ACCEPTED, headers={"Location": url})
    # Under an idempotency key the call is one transaction, whose rows no worker can see.
    due = time.monotonic() + (0 if connection.in_atomic_block else SECONDS_FOR_A_WORKER)
    while preparation.is_open:
        if preparation.status == Preparation.Status.PENDING and time.monotonic() >= due:
            preparing.prepare(preparation.pk)
        else:
            time.sleep(0.2)
            preparing.give_up_waiting()
        preparation.refresh_from_db()
    if preparation.error:
        raise Refused(preparation.error)
    return None
