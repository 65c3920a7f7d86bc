"""The example plant's certificates, and last year's product quality review."""

from datetime import timedelta

from apps.demo.calendar import Story
from apps.demo.plant import DAYS, Plant
from apps.inspections.documents.issuing import issue_certificate
from apps.products.models import Batch
from apps.reviews.services import approve_review, start_review, write_review
from frame.records.signing import Proof


def schedule(plant: Plant) -> None:
    plant.calendar.begin(_issued(plant), plant.calendar.after(DAYS - 1))


def _issued(plant: Plant) -> Story:
    tablets, last_day = plant.products["PARA-500"], plant.calendar.after(-30)
    for batch in tablets.batches.filter(status=Batch.Status.RELEASED).order_by("-id")[:2]:
        issue_certificate(plant.qa, batch, proof=Proof(plant.qa.pk))
    review = start_review(
        plant.qa, product=tablets, first_day=last_day - timedelta(days=364), last_day=last_day
    )
    conclusion = (
        "The process stays in control. Dissolution follows the particle size of the active ingredient."
    )
    write_review(plant.qa, review, conclusion=conclusion)
    approve_review(plant.qa2, review, proof=Proof(plant.qa2.pk))
    yield from ()
