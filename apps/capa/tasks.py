"""The services enqueue these tasks, so each task imports its service when it runs."""

from celery import shared_task
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Suggestion
from frame.health.checks import WaitingWork
from frame.registry import register


@shared_task
def suggest(*suggestion_ids: int) -> None:
    from apps.capa.services.suggestions import make_suggestion

    for pk in suggestion_ids:
        make_suggestion(pk)


@shared_task(every=15)
def sweep_suggestions() -> None:
    from apps.capa.services.suggestions import queue_missed_suggestions

    Suggestion.sweep(suggest)
    queue_missed_suggestions()


@shared_task(every=600)
def gather_due_evidence() -> None:
    from apps.capa.services.effectiveness import end_periods

    end_periods()


register(WaitingWork("suggestions", _("Suggestions to make"), Suggestion.unfinished, "asked_at"))
