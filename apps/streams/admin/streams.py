import json
from typing import Any

from django.contrib import admin
from django.db import models
from django.db.models import Count, Exists, OuterRef, Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from apps.streams.admin.alarms import alarms_table, lasting_panel
from apps.streams.admin.charts import chart_panel
from apps.streams.admin.monitors import monitors_table
from apps.streams.models import Alarm, Delivery, Stream, Variable, Watch
from apps.streams.names import PROCESS
from frame.imports.models import Import
from frame.pages.page import Menu
from frame.pages.panels import Panel, panel, records_table, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link
from frame.records.models import User
from frame.records.roles import Role
from frame.workflow.steps import step_named

SHOWN_VARIABLES = 60


@admin.register(Stream)
class StreamAdmin(RecordAdmin):
    menu = Menu(PROCESS, 20, roles=(Role.ANALYST,))
    about = _(
        "A stream is what the sensors of a machine or a process report. A monitor watches it for changes."
    )
    columns = ["code", "name", "product", "equipment", "last_at", "state"]
    facts = [
        *("product", "equipment", "observations", "first_at", "last_at", "heard_at", "running_condition"),
        *("settling_seconds", "silent_minutes"),
    ]
    badges = ["state", "clock"]
    filters = ["product"]
    search_fields = ["code", "name", "equipment"]
    ordering = ["code"]

    def rows(self, user: User) -> models.QuerySet[Any]:
        watches = Watch.objects.filter(stream=OuterRef("pk"), is_active=True)
        return (
            super()
            .rows(user)
            .annotate(
                open_alarms=Count("alarms", filter=Q(alarms__status=Alarm.Status.OPEN)),
                acknowledged_alarms=Count("alarms", filter=Q(alarms__status=Alarm.Status.ACKNOWLEDGED)),
                is_monitored=Exists(watches.exclude(monitor=None)),
                has_failed=Exists(watches.exclude(error="")),
            )
        )

    @admin.display(description=_("Observations"))
    def observations(self, stream: Stream) -> str:
        return f"{stream.kept:,}"

    @admin.display(description=_("Clock"))
    def clock(self, stream: Stream) -> Badge | None:
        return Badge(_("Has a time in the future"), "warn") if stream.is_ahead else None

    @admin.display(description=_("State"))
    def state(self, stream: Any) -> Badge:
        if stream.has_failed:
            return Badge(_("A monitor has stopped"), "bad")
        if stream.open_alarms:
            return Badge(_("Open alarms: %(count)d") % {"count": stream.open_alarms}, "bad")
        if stream.acknowledged_alarms:
            return Badge(
                _("Alarms for QA to clear: %(count)d") % {"count": stream.acknowledged_alarms}, "warn"
            )
        return Badge(_("No open alarm"), "good") if stream.is_monitored else Badge(_("No monitor in use"))


def _import_links(stream: Stream, user: User) -> list[Link]:
    url = Import.list_url("add", kind="observations", values=json.dumps({"stream": stream.code}))
    return [Link(_("Import a file"), url)] if step_named(Import, "add").admits(user) else []


@panel(Stream, -40)
def lasting_on_stream(stream: Stream, user: User) -> Panel | None:
    return lasting_panel(user, stream=stream)


@panel(Stream, -30)
def stream_chart(stream: Stream, user: User) -> Panel | None:
    if stream.kept:
        return chart_panel(stream, watches=stream.watches.filter(is_active=True))
    return table(
        _("Chart"),
        [],
        [],
        _("No observations yet. Import a file, or have a system send them to %(address)s.")
        % {"address": reverse("api:streams-observations", args=[stream.code])},
        links=_import_links(stream, user),
    )


@panel(Stream, -20)
def stream_alarms(stream: Stream, user: User) -> Panel | None:
    return alarms_table(stream, Link(_("All alarms"), Alarm.list_url(stream=stream.code)))


@panel(Stream, -10)
def stream_monitors(stream: Stream, user: User) -> Panel | None:
    return monitors_table(stream.monitors.all(), _("None yet. Only the variables' limits are checked."))


@panel(Stream, 20)
def stream_variables(stream: Stream, user: User) -> Panel | None:
    return records_table(
        _("Variables"),
        stream.variables.all()[:SHOWN_VARIABLES],
        ["self", "kind", "unit", "lower", "upper", "smallest_change"],
        empty=_("None yet. Add them, or let an import do so."),
        links=[Link(_("All variables"), Variable.list_url(stream=stream.code))],
    )


@panel(Stream, 30)
def stream_deliveries(stream: Stream, user: User) -> Panel | None:
    return records_table(
        _("Latest deliveries"),
        stream.deliveries.order_by("-last_number")[:5],
        ["self", "received_at", "sender", "stored", "late"],
        links=[
            Link(_("All deliveries"), Delivery.list_url(stream=stream.code)),
            *_import_links(stream, user),
        ],
    )


@admin.register(Variable)
class VariableAdmin(RecordAdmin):
    about = _("What the sensors of each stream measure. Open one to see its chart, or to give it limits.")
    columns = ["name", "stream", "kind", "unit", "lower", "upper", "smallest_change"]
    facts = [*columns[1:], "categories"]
    filters = ["stream", "kind"]
    search_fields = ["name"]
    ordering = ["id"]


@panel(Variable, 10)
def variable_chart(variable: Variable, user: User) -> Panel | None:
    return chart_panel(variable.stream, variables=[variable.name]) if variable.stream.kept else None


@admin.register(Delivery)
class DeliveryAdmin(RecordAdmin):
    about = _(
        "Each call or part of a file that added observations. A late one is older than the stream's latest."
    )
    columns = ["received_at", "stream", "sender", "stored", "repeated", "late", "first_at", "last_at"]
    facts = [*columns, "source", "is_history", "sha256"]
    filters = ["stream", "received_at"]
