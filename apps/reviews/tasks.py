from celery import shared_task

from apps.reviews.models import ProductReview
from apps.reviews.services import flag_if_overtaken
from frame.records.acting import system_user


@shared_task(every=3600)
def flag_overtaken_reviews() -> None:
    for review in ProductReview.objects.filter(status=ProductReview.Status.APPROVED).select_related(
        "product"
    ):
        flag_if_overtaken(system_user("reviews"), review)
