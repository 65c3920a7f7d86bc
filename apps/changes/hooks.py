from collections.abc import Iterator
from functools import partial
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from apps.changes import carrying, release, workflows
from apps.changes.imports import CHANGE_LOG
from apps.changes.models import Change, Task
from qms import sdk
from qms.sdk import Queue, blocks

LISTED = {"self": 2.2, "title": 5, "kind": 1.8, "status": 2.2, "effective_on": 1.9, "outcome": 2.6}


def _marks(product_id: int) -> Iterator[sdk.Mark]:
    changes = Change.objects.filter(products=product_id, effective_on__isnull=False)
    for change in changes.only("number", "effective_on", "ended_on", "check_on"):
        assert change.effective_on
        yield sdk.Mark(change.effective_on, str(change))
        if change.ended_on and change.check_on:
            yield sdk.Mark(change.check_on, _("%(change)s undone") % {"change": change})


def _of_the_period(period: Any) -> QuerySet[Change]:
    days = (
        Q(requested_on__range=period.days)
        | Q(effective_on__range=period.days)
        | Q(closed_on__range=period.days)
    )
    return Change.objects.filter(days, products=period.product)


def _in_the_review(period: Any) -> Iterator[blocks.Block]:
    yield blocks.heading(_("Changes requested, put into effect or closed"))
    yield blocks.listing(_of_the_period(period), "requested_on", LISTED)


def _in_the_package(batch: sdk.Batch) -> Iterator[blocks.Block]:
    yield blocks.heading(_("Changes under which it was made"))
    yield blocks.records_table(Change.over_batch(batch), LISTED)


sdk.register(
    workflows.CHANGE,
    sdk.Assignments(
        Change,
        "assess",
        to_reassign=Queue("changes_to_reassign", _("Changes to reassign"), order=80),
        overdue=Queue("overdue_changes", _("Overdue changes")),
    ),
    # Not the queue of the step `end`, which would lose a change whose versions must first be replaced.
    sdk.Watch(
        "expired_changes",
        _("Temporary changes to undo"),
        lambda user: Q(
            workflows.STILL_APPLIES, status=Change.Status.EFFECTIVE, expires_on__lte=timezone.localdate()
        ),
        is_urgent=True,
        model=Change,
        who=workflows.QA,
        shown_under=sdk.Group.DO,
    ),
    workflows.TASK,
    sdk.Assignments(
        Task,
        "complete",
        to_reassign=Queue("tasks_to_reassign", _("Tasks of changes to reassign"), order=80),
        overdue=Queue("overdue_tasks", _("Overdue tasks of changes")),
    ),
    *workflows.RULES,
    sdk.DraftChanging(carrying.keep_as_approved),
    sdk.AddedNeeds(carrying.needs_added),
    *(
        sdk.Watch(
            f"{kind.model._meta.model_name}s_without_a_change",
            format_lazy(
                _("New {versions} that need a change"), versions=kind.model._meta.verbose_name_plural
            ),
            partial(carrying.lacks_a_change, kind),
            model=kind.model,
            who=(sdk.Role.ANALYST, sdk.Role.QA),
            shown_under=sdk.Group.DO,
        )
        for kind in sdk.Versioned.all()
    ),
    sdk.Shows(Change, carrying.shown_with),
    release.CONDITION,
    sdk.Shows(sdk.Batch, lambda pk: [Change.over_batch(batch) for batch in sdk.Batch.objects.filter(pk=pk)]),
    sdk.TrendMarks(_marks),
    sdk.ReviewSection(
        82,
        _in_the_review,
        figures=lambda period: [
            sdk.Figure("changes", _("Changes"), _of_the_period(period), "status", grows=True)
        ],
    ),
    sdk.PackageSection(60, _in_the_package),
    sdk.Number(
        "changes_in_effect",
        _("Changes put into effect"),
        _("Those that took effect in the period."),
        sdk.select(Change),
        "effective_on",
        by={"area": "area", "product": "product"},
        on_dashboard=True,
    ),
    CHANGE_LOG,
)
