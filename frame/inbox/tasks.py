from celery import shared_task

from frame.inbox import digest, figures
from frame.site.words import site_words


@shared_task(every=900)
def send_digests() -> None:
    with site_words():
        digest.send_digests()


@shared_task(every=120)
def refresh_figures() -> None:
    with site_words():
        figures.refresh_figures()
