"""Keeping a sentence encoder in the database, and encoding each report once."""

from functools import lru_cache

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from analytics.contract import Encoder
from analytics.contract.encoder import text_key
from apps.capa.models import Nonconformance, ReportVector, SentenceEncoder
from frame.model_versions.failures import PluginFailure
from frame.records.acting import save, service
from frame.records.background import only_one
from frame.records.models import StoredFile, User
from frame.records.roles import Role

AT_ONCE = 500
UNRELATED_REPORTS = [
    "The tablets crack at the press",
    "The cold room was too warm over the weekend",
    "A signature is missing in the batch record",
    "Cartons carry the wrong expiry date",
    "The water sample has too high a microbial count",
    "A drum of starch arrived with a broken seal",
]


@service(Role.ADMINISTRATOR)
def use_encoder(user: User, *, encoder: Encoder | None, reason: str = "") -> SentenceEncoder | None:
    """Put `encoder` in the place of the one in use. With None, reports are compared by spelling alone."""
    for earlier in SentenceEncoder.objects.select_for_update().filter(is_in_use=True):
        if encoder and earlier.file_id == encoder.sha256:
            return earlier
        save(earlier, is_in_use=False)
    if encoder is None:
        return None
    if known := SentenceEncoder.objects.filter(file=encoder.sha256).first():
        return save(known, is_in_use=True)
    file, unrelated = StoredFile.store(encoder.archive), mean_cosine(encoder.encode(UNRELATED_REPORTS))
    return save(SentenceEncoder(name=encoder.name, file=file, unrelated=unrelated))


def mean_cosine(vectors: np.ndarray) -> float:
    """Return the mean over all pairs of different vectors, each of length 1."""
    count, total = len(vectors), vectors.sum(axis=0)
    return float(total @ total - count) / (count * (count - 1)) if count > 1 else 0


def read_encoder(sha256: str) -> Encoder:
    encoder = Encoder(SentenceEncoder.objects.get(file=sha256).name, StoredFile(pk=sha256).read())
    if encoder.sha256 != sha256:
        message = _("The stored encoder “%(name)s” does not match its hash. Restore a backup.")
        raise PluginFailure(message % {"name": encoder.name})
    return encoder


@lru_cache(maxsize=2)
def loaded_encoder(sha256: str) -> Encoder:
    """A process keeps two: the one in use, and the one that the approved advisor may still need."""
    return read_encoder(sha256)


def report_text(title: str, description: str) -> str:
    """Return what happened, in the reporter's words. A title that only begins the description is left out."""
    is_repeated = " ".join(description.split()).startswith(title.rstrip("…"))
    return (description if is_repeated else f"{title}\n{description}").strip()


def as_vector(stored: bytes | memoryview) -> np.ndarray:
    return np.frombuffer(stored, np.float16)


def encode_new_reports(row: SentenceEncoder, *, wait: bool = False) -> int:
    """Store the vectors of some of the reports that have none, the newest first. Return how many."""
    has_one = Exists(row.vectors.filter(case_id=OuterRef("pk")))
    # With one writer at a time, ids commit in order, and a reader can follow them.
    with only_one("report vectors", wait=wait) as is_ours:
        missing = Nonconformance.objects.filter(~has_one).order_by("-pk")[: AT_ONCE * is_ours]
        texts = {
            pk: report_text(*report) for pk, *report in missing.values_list("pk", "title", "description")
        }
        if not texts:
            return 0
        encoder = loaded_encoder(row.file_id)
        made = [
            ReportVector(encoder=row, case_id=pk, text_key=text_key(text), vector=encoder.run(text).tobytes())
            for pk, text in texts.items()
        ]
        return len(ReportVector.objects.bulk_create(made, ignore_conflicts=True))


def encoder_knowing(row: SentenceEncoder, cases: QuerySet[Nonconformance]) -> Encoder:
    """Return an encoder that has these reports' vectors already, so that a refit encodes only what is new."""
    while encode_new_reports(row, wait=True):
        pass
    encoder = read_encoder(row.file_id)
    stored = row.vectors.filter(case_id__in=cases.values("pk")).values_list("text_key", "vector")
    encoder.known.update((key, as_vector(vector)) for key, vector in stored.iterator())
    return encoder
