from celery import shared_task

from frame.metrics.kept import DASHBOARD, HEADLINES
from frame.site.words import site_words


@shared_task(every=120)
def refresh_figures() -> None:
    with site_words():
        HEADLINES.refresh()
        DASHBOARD.refresh()
