from celery import shared_task

from apps.capa.models import SentenceEncoder, Suggestion
from apps.capa.services.effectiveness import end_periods
from apps.capa.services.encoders import encode_new_reports
from apps.capa.services.repeats import compare_new_cases
from apps.capa.services.suggestions import make_suggestion, queue_missed_suggestions


@shared_task
def suggest(*suggestion_ids: int) -> None:
    for pk in suggestion_ids:
        make_suggestion(pk)


@shared_task(every=15)
def sweep_suggestions() -> None:
    Suggestion.sweep(suggest)
    queue_missed_suggestions()


@shared_task(every=10)
def encode_reports() -> None:
    if encoder := SentenceEncoder.in_use():
        encode_new_reports(encoder)


@shared_task(every=600)
def gather_due_evidence() -> None:
    end_periods()


@shared_task(every=15)
def propose_repeats() -> None:
    compare_new_cases()
