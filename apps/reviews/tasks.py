from celery import shared_task

from apps.reviews.dashboard import digest, figures


@shared_task(every=900)
def send_digests() -> None:
    digest.send_digests()


@shared_task(every=120)
def refresh_figures() -> None:
    figures.refresh_figures()
