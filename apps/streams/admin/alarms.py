from typing import Any

import django_filters
from django.contrib import admin
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from django_filters.widgets import BooleanWidget

from apps.products.filtering import by_batch
from apps.streams.admin.charts import chart_panel, surroundings
from apps.streams.models import Alarm, Watch
from apps.streams.models.alarm import in_words
from apps.streams.names import PROCESS
from frame.pages.page import Menu
from frame.pages.panels import Panel, panel, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link, value_of
from frame.records.models import User
from frame.site.kept_rows import Kept
from frame.workflow.standing import links

SHOWN = 10


def _newest(pk: int, model: Any, most: int) -> models.QuerySet[Alarm]:
    return model(pk=pk).alarms.order_by("-id")[:most]


def alarms_table(record: models.Model, *more: Link, most: int = SHOWN) -> Panel | None:
    return table(
        _("Alarms"),
        [_("Alarm"), _("Began"), _("Finding"), _("Status")],
        (
            [alarm, alarm.started_at, alarm.finding, value_of(alarm, "status")]
            for alarm in Kept(record.pk, _newest, (type(record), most))
        ),
        links=more,
    )


def lasting_panel(user: User, **chosen: Any) -> Panel | None:
    """Lead from the oldest change that does not end to a decision."""
    found = Alarm.lasting().filter(**chosen).select_related("monitor").order_by("id")[:1]
    return table(
        _("A change that lasts"),
        [_("Alarm"), _("Finding"), _("Since")],
        ([alarm, alarm.finding, alarm.changed_at] for alarm in found),
        links=[
            link
            for alarm in found
            if alarm.monitor
            for link in (*links(alarm, user, "new-normal"), *links(alarm.monitor, user, "new-baseline"))
        ],
        help=_(
            "Further batches join this alarm, and a smaller change can hide behind it. Raise a nonconformance and "
            "put the process right or, if it is acceptable as it now runs, have QA sign it as the new normal or "
            "approve a new baseline."
        ),
    )


@admin.register(Alarm)
class AlarmAdmin(RecordAdmin):
    menu = Menu(PROCESS, 10)
    about = _(
        "One excursion is one alarm. A batch that it affects cannot be released until QA has cleared it."
    )
    shortcuts = [(_("Open"), "status=open"), (_("Acknowledged"), "status=acknowledged")]
    columns = ["name", "started_at", "source", "finding", "batches", "status"]
    facts = [
        *(
            "responsible",
            "farthest_values",
            "cause",
            "stream",
            "monitor",
            "version",
            "changed_at",
            "started_at",
            "last_at",
        ),
        *("ended_at", "points", "raised_at", "response", "nonconformance"),
    ]
    badges = ["kind_badge", "status", "going_on"]
    related = ["stream", "monitor"]
    filters = [
        *["stream", "status", "kind", "started_at"],
        ("monitor", "monitor__id"),
        by_batch("batches", distinct=True),
        (
            "going_on",
            django_filters.BooleanFilter(
                "ended_at", "isnull", label=_("Still going on"), widget=BooleanWidget
            ),
        ),
    ]
    search_fields = ["stream__code", "monitor__name", "variables", "response"]

    @admin.display(description=_("Alarm"))
    def name(self, alarm: Alarm) -> str:
        return str(alarm)

    @admin.display(description=_("Variables, the most responsible first"))
    def responsible(self, alarm: Alarm) -> str:
        return in_words(alarm.variables, most=50)

    @admin.display(description=_("Farthest values, after any averaging and centring"))
    def farthest_values(self, alarm: Alarm) -> str:
        return in_words(alarm.farthest, most=50)

    @admin.display(description=_("Kind"))
    def kind_badge(self, alarm: Alarm) -> Badge:
        return Badge(alarm.get_kind_display())

    @admin.display(description=_("Going on"))
    def going_on(self, alarm: Alarm) -> Any:
        return None if alarm.ended_at else Badge(_("Still going on"), "warn")

    def named(self, words: str) -> Q | None:
        number = words.rpartition(" ")[2]
        is_alarm = number.isdecimal() and words.casefold() == str(Alarm(pk=int(number))).casefold()
        return Q(pk=int(number)) if is_alarm else None


@panel(Alarm, -10)
def lasting_alarm(alarm: Alarm, user: User) -> Panel | None:
    return lasting_panel(user, pk=alarm.pk)


@panel(Alarm, 10)
def alarm_chart(alarm: Alarm, user: User) -> Panel:
    source = alarm.monitor or alarm.stream
    assert source
    watches = Watch.objects.filter(version=alarm.version_id) if alarm.kind == Alarm.Kind.EXCURSION else None
    names = [each["name"] for each in alarm.variables[:3]]
    return chart_panel(
        source, watches=watches, variables=names, period=surroundings(alarm), at=alarm.started_at
    )


@panel(Alarm, 20)
def affected_batches(alarm: Alarm, user: User) -> Panel | None:
    return table(
        _("Batches affected"),
        [_("Batch"), _("Status"), _("This alarm")],
        (
            [
                link.batch,
                value_of(link.batch, "status"),
                Badge(_("Cleared"), "good") if link.is_cleared else Badge(_("Not cleared"), "bad"),
            ]
            for link in alarm.affected.select_related("batch__product").order_by("id")
        ),
    )
