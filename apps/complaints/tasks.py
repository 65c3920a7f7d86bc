from celery import shared_task

from apps.complaints.handling import advice


@shared_task
def advise(pk: int) -> None:
    for complaint in advice.awaiting_advice().filter(pk=pk):
        advice.advise(complaint)


@shared_task(every=120)
def advise_on_the_rest() -> None:
    """Catch up on those whose task was lost, or that came before the advisor in use."""
    for complaint in advice.awaiting_advice():
        advice.advise(complaint)
