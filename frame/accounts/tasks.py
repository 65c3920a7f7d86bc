from celery import shared_task
from django.core.management import call_command


@shared_task(every=24 * 3600)
def forget_expired_logins() -> None:
    call_command("clearsessions")
