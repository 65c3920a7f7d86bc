"""The live chart: its panel, and the two addresses that its script reads."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.http import HttpResponse, JsonResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.products.models import Characteristic, Stage
from apps.records.roles import QUALITY_STAFF
from apps.records.ui.pages import Request, page
from apps.records.ui.panels import Panel
from apps.streams import plots
from apps.streams.models import Alarm, BatchSpan, Monitor, Observation, Stream, Watch
from apps.streams.storage.thinning import MAX_POSITIONS

AROUND_AN_ALARM = 300
"""Observations on either side."""
LAST_SECOND = 2**33


def chart_panel(
    source: Stream | Monitor | Characteristic,
    *,
    watches: Iterable[Watch] | None = None,
    variables: Sequence[str] = (),
    period: tuple[datetime, datetime] | None = None,
    at: datetime | None = None,
) -> Panel:
    """Chart a source, with the control chart of one of `watches`: by default those in use."""
    stream = source if isinstance(source, Stream) else getattr(source, "stream", None)
    test = source if isinstance(source, Characteristic) else getattr(source, "characteristic", None)
    if watches is None:
        watches = Watch.objects.filter(is_active=True, monitor__in=(stream or test).monitors.all()).order_by(
            "id"
        )  # type: ignore[union-attr]
    if hasattr(watches, "values_list"):
        watches = watches.values_list(
            "pk", "version__subject_name", "version__number", "version__settings__variables"
        )
    charts = [
        {
            "id": pk,
            "label": _("%(name)s, version %(number)d") % {"name": name, "number": number},
            "watches": watched,
        }
        for pk, name, number, watched in watches
    ]  # type: ignore[misc]
    names = list(stream.variables.values_list("name", flat=True)) if stream else []
    if stream and not variables:
        alarm = stream.alarms.exclude(variables=[]).last()
        named = [each["name"] for each in alarm.variables] if alarm else []
        variables = list(dict.fromkeys([*named, *(charts[0]["watches"] if charts else names)]))[:3]
    query = (
        {"stream": stream.pk}
        if stream
        else {"characteristic": test.pk, "stage": getattr(source, "stage", "")}
    )  # type: ignore[union-attr]
    options = {
        "chartUrl": reverse("admin:streams_chart"),
        "pointUrl": reverse("admin:streams_point"),
        "query": query,
        "variables": variables,
        "period": period and [time.timestamp() for time in period],
        "at": at and at.timestamp(),
        "zone": timezone.get_current_timezone_name(),
        "mostVariables": MAX_POSITIONS,
    }
    return Panel(
        _("Chart"), "streams/chart_panel.html", {"options": options, "charts": charts, "names": names}
    )


def surroundings(alarm: Alarm) -> tuple[datetime, datetime] | None:
    """Return a period that shows the alarm and what came before it."""
    if not alarm.stream_id:
        return None
    times = Observation.objects.filter(owner_id=alarm.stream_id).values_list("at", flat=True)
    before = times.filter(at__lt=alarm.changed_at).order_by("-at")[:AROUND_AN_ALARM]
    after = times.filter(at__gt=alarm.last_at).order_by("at")[: AROUND_AN_ALARM // 3]
    # A campaign that ended months ago would squeeze the alarm into one column.
    near = [alarm.changed_at, *before, alarm.last_at, *after]
    reach = max(
        sorted(abs(time - alarm.changed_at) for time in near[: len(before) + 1])[:20][-1] * 30,
        timedelta(seconds=1),
    )
    return max(min(near), alarm.changed_at - reach), min(max(near), alarm.last_at + reach)


def batch_url(span: BatchSpan) -> str:
    return (
        f"{span.stream.get_absolute_url()}#{span.first_at.timestamp():.0f}-{span.last_at.timestamp() + 1:.0f}"
    )


class Asked(forms.Form):
    stream = forms.ModelChoiceField(Stream.objects.all(), required=False)
    characteristic = forms.ModelChoiceField(Characteristic.objects.all(), required=False)
    stage = forms.ChoiceField(choices=Stage.choices, required=False)
    watch = forms.ModelChoiceField(Watch.objects.exclude(version=None), required=False)
    start = forms.FloatField(required=False, min_value=-LAST_SECOND, max_value=LAST_SECOND)
    end = forms.FloatField(required=False, min_value=-LAST_SECOND, max_value=LAST_SECOND)
    length = forms.FloatField(required=False, min_value=0, max_value=LAST_SECOND)
    """Of a period that ends with the latest value. 0 is all there is."""


def _micros(seconds: float | None) -> Any:
    return None if seconds is None else round(seconds * 1e6)


@page("streams/chart/", "streams_chart", QUALITY_STAFF)
def chart(request: Request) -> HttpResponse:
    form = Asked(request.GET)
    if not form.is_valid() or not ((asked := form.cleaned_data)["stream"] or asked["characteristic"]):
        return JsonResponse({"errors": form.errors}, status=400)
    view = plots.View(*(_micros(asked[name]) for name in ("start", "end", "length")))
    if stream := asked["stream"]:
        revision = plots.revision_of(stream)
        if request.GET.get("seen") == revision:
            return HttpResponse(status=204)
        names = request.GET.getlist("variable")[:MAX_POSITIONS]
        return JsonResponse(plots.of_stream(stream, names, asked["watch"], view) | {"revision": revision})
    return JsonResponse(plots.of_results(asked["characteristic"], asked["stage"], asked["watch"], view))


@page("streams/point/", "streams_point", QUALITY_STAFF)
def point(request: Request) -> HttpResponse:
    form = Asked(request.GET)
    if not form.is_valid() or None in ((asked := form.cleaned_data)["watch"], asked["start"], asked["end"]):
        return JsonResponse({"errors": form.errors}, status=400)
    return JsonResponse(plots.contributions(asked["watch"], _micros(asked["start"]), _micros(asked["end"])))
