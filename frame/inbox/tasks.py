from celery import shared_task

from frame.inbox import digest
from frame.site.words import site_words


@shared_task(every=900)
def send_digests() -> None:
    with site_words():
        digest.send_digests()
