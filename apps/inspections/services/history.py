"""Judging history that was imported before its product had a specification."""

from django.db.models import Min, QuerySet
from django.db.models.functions import TruncDate

from apps.inspections.worksheets.loading import Worksheets
from apps.inspections.worksheets.storing import store
from apps.products.models import Batch, Product
from apps.products.services.batches import versions_of_their_time
from frame.records.acting import service
from frame.records.models import Signature, User

BATCHES_AT_ONCE = 500


def unjudged_history(product: Product) -> QuerySet[Batch]:
    """A batch that was signed here, as by a hold, is left as it was signed."""
    signed = Signature.objects.filter(record_table=Batch._meta.db_table).values("record_id")
    return product.batches.filter(specification=None).exclude(source_system="").exclude(pk__in=signed)


@service()
def judge_history_now(user: User, product: Product) -> Product:
    judge_history(user, product)
    return product


def judge_history(user: User, product: Product) -> None:
    """Give each such batch the version of its time, as an import would now, and judge its results."""
    ids = list(unjudged_history(product).order_by("pk").values_list("pk", flat=True))
    if ids:
        Batch.lock_all(ids)
    for start in range(0, len(ids), BATCHES_AT_ONCE):
        some = ids[start : start + BATCHES_AT_ONCE]
        found = Batch.objects.filter(pk__in=some, specification=None).select_related("product")
        batches = list(found.annotate(tested_on=TruncDate(Min("cards__results__measured_at"))))
        tested_on = {batch.code: batch.tested_on for batch in batches}
        for batch, version in zip(batches, versions_of_their_time(batches, tested_on), strict=True):
            batch.specification = version
        pinned = [batch for batch in batches if batch.specification]
        Batch.objects.bulk_update(pinned, ["specification"])
        store(user, list(Worksheets(pinned).sheets.values()))
