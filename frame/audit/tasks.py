from celery import shared_task
from django.db.models import QuerySet

from frame.audit import chain
from frame.records.models import AuditEntry


@shared_task(every=2)
def seal_trail() -> None:
    chain.seal(wait=False)


def next_to_seal() -> QuerySet[AuditEntry]:
    # Asked for the earliest time of them all, Postgres may walk the whole trail in the order of time.
    return AuditEntry.objects.filter(position=None).order_by("id")[:1]
