from celery import shared_task

from frame.site.numbers import open_series


@shared_task(every=60)
def open_number_series() -> None:
    open_series()
