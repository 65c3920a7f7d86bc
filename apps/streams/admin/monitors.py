from typing import Any

from django.contrib import admin
from django.db import models
from django.db.models import Exists, OuterRef, Subquery
from django.utils.translation import gettext_lazy as _

from analytics.wording import listed
from apps.streams.admin.alarms import alarms_table, lasting_panel
from apps.streams.admin.charts import chart_panel
from apps.streams.capability import capability_table
from apps.streams.models import Monitor, Watch
from apps.streams.names import PROCESS
from apps.streams.sources import latest_lab_rows
from frame.pages.page import Menu
from frame.pages.panels import Panel, panel, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge
from frame.records.models import User


def with_state(monitors: models.QuerySet[Monitor]) -> models.QuerySet[Any]:
    watch = Watch.objects.filter(monitor=OuterRef("pk"), is_active=True)
    return monitors.annotate(
        failure=Subquery(watch.values("error")),
        method=Subquery(watch.values("version__plugin_title")),
        has_acted=Exists(Watch.objects.filter(monitor=OuterRef("pk"))),
    )


def state_of(monitor: Any) -> Badge:
    if monitor.failure:
        return Badge(_("Stopped by an error"), "bad")
    if monitor.method:
        return Badge(_("In use"), "good")
    if monitor.ended_at:
        return Badge(_("No longer needed"))
    return Badge(_("Out of use"), "bad") if monitor.has_acted else Badge(_("No approved version"), "warn")


def monitors_table(monitors: models.QuerySet[Monitor], empty: Any = "") -> Panel | None:
    rows = ([monitor, state_of(monitor)] for monitor in with_state(monitors).order_by("id"))
    return table(_("Monitors"), [_("Monitor"), _("State")], rows, empty)


@admin.register(Monitor)
class MonitorAdmin(RecordAdmin):
    menu = Menu(PROCESS, 30, roles=())
    about = _(
        "A monitor learns what is normal from a good period, and alarms on a change. "
        "Set one up on the page of a stream, or of a characteristic for its lab results."
    )
    columns = ["name", "stream", "characteristic", "method", "state"]
    facts = [
        *(
            "failure",
            "stream",
            "product",
            "characteristic",
            "stage",
            "good_from",
            "good_until",
            "left_out_batches",
            "watched",
        ),
        *("running_condition", "settling_seconds", "averaging_seconds", "centring_minutes"),
        *("tolerable_false_alarms", "raises_nonconformance", "ended_at"),
    ]
    badges = ["state"]
    filters = ["stream", ("product", "characteristic__product")]
    search_fields = ["name"]

    def rows(self, user: User) -> models.QuerySet[Any]:
        return with_state(super().rows(user))

    def value(self, record: Any, name: str) -> Any:
        value = super().value(record, name)
        return None if type(value) is int and not value else value  # A setting of 0 is switched off.

    @admin.display(description=_("State"))
    def state(self, monitor: Monitor) -> Badge:
        return state_of(monitor)

    @admin.display(description=_("Variables"))
    def watched(self, monitor: Monitor) -> Any:
        names = listed((variable.name for variable in monitor.variables.all()), most=30)
        if names and monitor.leave_out:
            return _("All that suit, except %(names)s") % {"names": names}
        return monitor.stream and (names or _("All that suit"))


@panel(Monitor, -10)
def lasting_on_monitor(monitor: Monitor, user: User) -> Panel | None:
    return lasting_panel(user, monitor=monitor)


@panel(Monitor, 25)
def monitor_chart(monitor: Monitor, user: User) -> Panel:
    return chart_panel(monitor, watches=monitor.watches.all())


@panel(Monitor, 30)
def monitor_alarms(monitor: Monitor, user: User) -> Panel | None:
    return alarms_table(monitor)


@panel(Monitor, 40)
def capability_of_results(monitor: Monitor, user: User) -> Panel | None:
    if not monitor.characteristic:
        return None
    rows = latest_lab_rows(monitor)
    found = capability_table(monitor, [monitor.characteristic.code], rows.readings)
    title = _("Capability, over the latest %(count)d batches") % {"count": len(rows)}
    return table(title, found.columns, found.rows, help=found.help)
