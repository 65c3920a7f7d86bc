"""The live chart: its panel, and the two addresses that its script reads."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_high
from typing import Any

from django import forms
from django.db import models
from django.db.models import F
from django.http import HttpResponse, JsonResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.products.models import Characteristic, Stage
from apps.streams import plots
from apps.streams.models import Alarm, BatchSpan, Monitor, Observation, Stream, Watch
from apps.streams.storage.thinning import MAX_POSITIONS
from frame.model_versions.models import ModelVersion
from frame.pages.page import Request, page
from frame.pages.panels import Panel
from frame.records.roles import QUALITY_STAFF

FIRST_TRACES = 3
AROUND_AN_ALARM = 300
"""In observations."""
LAST_SECOND = 2**33


def chart_panel(
    source: Stream | Monitor | Characteristic,
    *,
    watches: models.QuerySet[Watch] | None = None,
    variables: Sequence[str] = (),
    period: tuple[datetime, datetime] | None = None,
    at: datetime | None = None,
) -> Panel:
    """Chart a source, with the control chart of one of `watches`, and explain the point of the time `at`."""
    measured = (source.stream or source.characteristic) if isinstance(source, Monitor) else source
    assert measured
    versions = ModelVersion.objects.filter(watch__in=Watch.objects.none() if watches is None else watches)
    charts = versions.order_by("-id").values(
        "watch", "subject_name", "number", watched=F("settings__variables")
    )
    names: list[str] = []
    if isinstance(measured, Stream):
        names = list(measured.variables.values_list("name", flat=True))
        if not variables:
            alarm = measured.alarms.exclude(variables=[]).last()
            named = [each["name"] for each in alarm.variables] if alarm else []
            variables = list(dict.fromkeys([*named, *(charts[0]["watched"] if charts else names)]))[
                :FIRST_TRACES
            ]
    options = {
        "chartUrl": reverse("admin:streams_chart"),
        "pointUrl": reverse("admin:streams_point"),
        "query": {measured._meta.model_name: measured.pk, "stage": getattr(source, "stage", "")},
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
    """Return a period that shows the alarm and what came before it, at the stream's usual pace."""
    if not alarm.stream_id:
        return None
    times = Observation.objects.filter(owner_id=alarm.stream_id, at__lte=alarm.last_at).order_by("-at")
    pauses = [later - earlier for later, earlier in pairwise(times.values_list("at", flat=True)[:100])]
    reach = max(
        AROUND_AN_ALARM * median_high(pauses or [timedelta()]), (alarm.last_at - alarm.changed_at) / 2
    )
    return alarm.changed_at - reach, alarm.last_at + reach / 3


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
    stream, test = asked["stream"], asked["characteristic"]
    revision = plots.revision_of(stream) if stream else plots.revision_of_results(test)
    if request.GET.get("seen") == revision:
        return HttpResponse(status=204)
    if stream:
        drawn = plots.of_stream(stream, request.GET.getlist("variable")[:MAX_POSITIONS], asked["watch"], view)
    else:
        drawn = plots.of_results(test, asked["stage"], asked["watch"], view)
    return JsonResponse(drawn | {"revision": revision})


@page("streams/point/", "streams_point", QUALITY_STAFF)
def point(request: Request) -> HttpResponse:
    form = Asked(request.GET)
    if not form.is_valid() or None in ((asked := form.cleaned_data)["watch"], asked["start"], asked["end"]):
        return JsonResponse({"errors": form.errors}, status=400)
    return JsonResponse(plots.contributions(asked["watch"], _micros(asked["start"]), _micros(asked["end"])))
