"""The size of a change, the chart of one point for each batch, and what QA has signed as the new normal."""

from typing import Any

from django.utils.translation import gettext as _

from analytics.contract import Chart, Trace
from analytics.wording import significant
from apps.streams.judging.sizes import Size
from apps.streams.models import Alarm, BatchPoint, Monitor
from apps.streams.models.alarm import sizes_in_words
from apps.streams.sources import labels_of
from frame.pages.panels import MAX_ROWS, Panel, panel, table
from frame.records.models import User

SHOWN_BATCHES = 60


def sizes_table(title: Any, alarm: Alarm, sizes: list[Size], **more: Any) -> Panel | None:
    if not sizes or not alarm.monitor:
        return None
    labels, words = labels_of(alarm.monitor), {"level": _("Level"), "spread": _("Spread (σ)")}
    rows = [
        [
            labels.get(each["name"], each["name"]),
            words[each["of"]],
            *(each[name] and significant(each[name], _digits(each)) for name in ("expected", "found")),
            _change(each),
        ]
        for each in sizes
    ]
    return table(title, [_("Variable"), _("Of"), _("Expected"), _("Found"), _("Change")], rows, **more)


def _digits(size: Size) -> int:
    return (
        4
        if size["expected"] is None or abs(size["found"] - size["expected"]) > abs(size["found"]) / 100
        else 6
    )


def _change(size: Size) -> str:
    if size["expected"] is None:
        return ""
    change = size["found"] - size["expected"]
    share = f" ({significant(100 * change / abs(size['expected']), 2):+g} %)" if size["expected"] else ""
    return f"{significant(change, 3):+g}{share}"


@panel(Alarm, -5)
def size_of_change(alarm: Alarm, user: User) -> Panel | None:
    words = (
        _("The latest unlike batch, beside the good ones.")
        if alarm.kind == Alarm.Kind.UNLIKE
        else _("While the change stood out, after any averaging and centring.")
    )
    return sizes_table(_("Size of the change"), alarm, alarm.sizes[:MAX_ROWS], help=words)


@panel(Alarm, -4)
def signed_normal(alarm: Alarm, user: User) -> Panel | None:
    return sizes_table(
        _("Signed as the new normal"), alarm, alarm.new_normal["sizes"] if alarm.new_normal else []
    )


@panel(Monitor, 28)
def new_normals(monitor: Monitor, user: User) -> Panel | None:
    signed = monitor.alarms.filter(new_normal__isnull=False, version__watch__is_active=True)
    return table(
        _("New normals"),
        [_("Alarm"), _("Since"), _("Signed as normal")],
        (
            [alarm, alarm.changed_at, sizes_in_words((alarm.new_normal or {})["sizes"][:10])]
            for alarm in signed.order_by("-id")[:10]
        ),
        help=_("They hold for the version in use. A new version learns from its own good period."),
    )


def _batch_chart(**chosen: Any) -> Panel | None:
    found = BatchPoint.objects.filter(**chosen).select_related("batch").defer("summary").order_by("-at")
    if not (points := list(found[:SHOWN_BATCHES])[::-1]):
        return None
    numbers = [point.batch.number for point in points]
    chart = Chart(
        title=_("How far each batch is from the good ones"),
        x_label=_("Batch"),
        y_label=_("Times the limit"),
        traces=[
            Trace(
                name=_("Largest difference in a level or spread"),
                style="points",
                x=numbers,
                y=[significant(point.statistic, 3) for point in points],
            ),
            Trace(name=_("Limit"), x=numbers, y=[1] * len(points)),
        ],
    )
    context = {"chart": chart, "links": [point.batch.get_absolute_url() for point in points]}
    return Panel(_("One point for each batch"), "streams/batches_panel.html", context)


@panel(Monitor, 27)
def batches_of_monitor(monitor: Monitor, user: User) -> Panel | None:
    return _batch_chart(watch__monitor=monitor, watch__is_active=True) if monitor.stream_id else None


@panel(Alarm, 9)
def batches_of_alarm(alarm: Alarm, user: User) -> Panel | None:
    if alarm.kind != Alarm.Kind.UNLIKE:
        return None
    return _batch_chart(
        watch__version=alarm.version_id, **{"at__lte": alarm.last_at} if alarm.ended_at else {}
    )
