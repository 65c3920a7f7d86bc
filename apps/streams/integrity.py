"""Observations are not in the audit trail one by one. Their deliveries are, each with a hash of what it brought."""

import hashlib
from collections.abc import Iterator

import numpy as np

from apps.records.trail.verification import further_checks
from apps.streams.models import Observation, Stream
from apps.streams.storage.rows import Rows, numbered

READ_AHEAD = 2000


def fingerprint(rows: Rows) -> str:
    digest = hashlib.sha256(np.column_stack([rows.at, rows.batch_id]).astype("<i8", order="C").data)
    digest.update(np.ascontiguousarray(rows.readings, "<f8").data)
    return digest.hexdigest()


def changed_observations() -> Iterator[str]:
    for stream in Stream.objects.all():
        last, read_until, read_width = 0, 0, 0
        deliveries = stream.deliveries.order_by("last_number")
        for pk, last, count, width, sha256 in deliveries.values_list(
            "pk", "last_number", "stored", "width", "sha256"
        ).iterator():
            if last > read_until or width != read_width:  # Small deliveries share a query.
                read_until, read_width = last + READ_AHEAD, width
                rows = numbered(stream, range(width), last - count, count + READ_AHEAD)
            if fingerprint(rows[slice(*rows.number.searchsorted([last - count, last], "right"))]) != sha256:
                yield f"The observations of delivery {pk} to {stream.code} were changed."
        if Observation.objects.filter(owner_id=stream.pk).exclude(number__range=(1, last)).exists():
            yield f"{stream.code} has observations that no delivery brought."


further_checks.append(changed_observations)
