"""The example plant's targets, and a management review of the last quarter that awaits its approval."""

from datetime import timedelta
from decimal import Decimal

from apps.demo.calendar import Story
from apps.demo.plant import DAYS, Plant
from apps.management_review.services import add_decision, start_review, write_minutes
from frame.metrics.models import Target
from frame.metrics.scope import Period
from frame.records.acting import acting

TARGETS = {
    **{"closed_on_time": 90, "closed": 45, "open_over_90_days": 0, "recurrence": 15, "actions_on_time": 90},
    **{"effective_actions": 80, "right_first_time": 90, "time_to_release": 14, "oos_invalidated": 30},
    **{"overdue_training": 0, "overdue_equipment": 0},
}


def schedule(plant: Plant) -> None:
    plant.calendar.begin(_reviewed(plant), plant.calendar.after(DAYS - 1))


def _reviewed(plant: Plant) -> Story:
    with acting(plant.qa):
        Target.objects.bulk_create(Target(metric=key, value=Decimal(value)) for key, value in TARGETS.items())
    quarter, today = Period.last_finished(3), plant.calendar.today
    review = start_review(plant.qa2, first_day=quarter.first_day, last_day=quarter.last_day)
    write_minutes(
        plant.qa2,
        review,
        held_on=today,
        attendees="Site head, head of QA, head of production, head of the laboratory",
        evaluation="Most targets were met. The same causes keep coming back, above all worn equipment.",
        conclusion="The quality system is suitable. Repeated nonconformances need more attention.",
    )
    what = "Go through the likely repeats, and bring the three most frequent causes to the next meeting."
    add_decision(plant.qa2, review, description=what, owner=plant.analyst, due_on=today + timedelta(days=60))
    yield from ()
