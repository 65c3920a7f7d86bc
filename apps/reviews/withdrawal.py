"""An approved review rests on all that was imported before it about its product."""

from collections.abc import Iterator

from django.db.models import Q

from apps.capa.models import Nonconformance
from apps.products.models import Batch
from apps.reviews.models import ProductReview
from frame.imports.leaving import Leaving, OnWithdrawal


def _approved_since(leaving: Leaving) -> Iterator[str]:
    batches, cases = (leaving.reached(model).values("product") for model in (Batch, Nonconformance))
    reviews = ProductReview.objects.filter(Q(product__in=batches) | Q(product__in=cases))
    return leaving.signed_since(reviews.filter(status=ProductReview.Status.APPROVED))


WITHDRAWAL = OnWithdrawal(obstacles=_approved_since)
