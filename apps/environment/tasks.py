from datetime import timedelta

from celery import shared_task
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.environment.models import SamplingPoint
from apps.environment.schedule import IS_SCHEDULED, find_missed
from apps.environment.trends import trends_of
from qms import sdk

POINTS_AT_ONCE = 100
RISING = sdk.Phrase("point.rising", _("%(point)s: growth is found more often than before."))
LATELY = timedelta(30)


@shared_task(every=3600)
def find_missed_samples() -> None:
    ids = list(SamplingPoint.objects.filter(IS_SCHEDULED).values_list("pk", flat=True))
    for start in range(0, len(ids) if sdk.site().runs("environment") else 0, POINTS_AT_ONCE):
        with sdk.acting(sdk.system_user("sampling schedule")):
            find_missed(SamplingPoint.objects.filter(pk__in=ids[start : start + POINTS_AT_ONCE]))


@shared_task(every=24 * 3600)
def tell_of_rising_growth() -> None:
    """A rise can stay below every limit, and then nothing else tells QA. Each is told once a month."""
    if not sdk.site().runs("environment"):
        return
    since = timezone.now() - LATELY
    sampled = sdk.Sample.standing(SamplingPoint).filter(taken_at__gte=since, source_system="")
    points = SamplingPoint.objects.filter(pk__in=sampled.values("record_id"))
    rising = [point for point in points if any(trend.is_rising for trend in trends_of(point))]
    for person in sdk.User.holding(sdk.Role.QA) if rising else ():
        told = set(person.notices.filter(code=RISING.key, at__gte=since).values_list("record_id", flat=True))
        sdk.notify([person], [(point, RISING % {"point": point}) for point in rising if point.pk not in told])
