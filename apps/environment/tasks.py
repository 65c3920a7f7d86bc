from celery import shared_task

from apps.environment.models import SamplingPoint
from apps.environment.schedule import IS_SCHEDULED, find_missed
from qms import sdk

POINTS_AT_ONCE = 100


@shared_task(every=3600)
def find_missed_samples() -> None:
    ids = list(SamplingPoint.objects.filter(IS_SCHEDULED).values_list("pk", flat=True))
    for start in range(0, len(ids) if sdk.site().runs("environment") else 0, POINTS_AT_ONCE):
        with sdk.acting(sdk.system_user("sampling schedule")):
            find_missed(SamplingPoint.objects.filter(pk__in=ids[start : start + POINTS_AT_ONCE]))
