"""Holds the observations against the hashes that their deliveries put on the audit trail."""

from collections.abc import Iterator

import numpy as np

from apps.streams.models import Observation, Stream
from apps.streams.services.deliveries import digests_of, fingerprint
from apps.streams.storage.rows import numbered

READINGS_AT_ONCE = 1_000_000


def _changed_deliveries(stream: Stream) -> Iterator[str]:
    positions, read_until, delivered = range(max(stream.variables.count(), 1)), 0, 0
    deliveries = stream.deliveries.order_by("last_number").values_list(
        "pk", "stored", "last_number", "sha256"
    )
    for pk, stored, end, sha256 in deliveries.iterator():
        start, delivered = end - stored, delivered + stored
        if end > read_until:  # A query for each of many small deliveries would take hours.
            read_until = start + max(stored, READINGS_AT_ONCE // len(positions))
            rows = numbered(stream, positions, start, read_until - start)
            digests = digests_of(rows.readings)
        own = slice(*np.searchsorted(rows.number, [start, end], "right"))
        if fingerprint(rows[own], digests[own]) != sha256:
            yield f"Observations of delivery {pk} to {stream.code} were changed or removed."
    if Observation.objects.filter(owner_id=stream.pk).count() > delivered:
        yield f"Observations were added to {stream.code} without a delivery."


def changed_observations() -> Iterator[str]:
    for stream in Stream.objects.order_by("pk"):
        yield from _changed_deliveries(stream)
