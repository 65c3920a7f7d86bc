from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.http.response import HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from frame.metrics.drawing import chart_of, sparkline
from frame.metrics.figures import Figure, figures_of, remarks_on
from frame.metrics.forms import ScopeForm
from frame.metrics.models import Target
from frame.metrics.scope import Dimension, Period, Scope
from frame.metrics.tables import as_csv
from frame.pages.page import Menu, Request, Section, page, render_page
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Link
from frame.records.models.base import address
from frame.records.roles import QUALITY_STAFF
from frame.workflow.steps import step_named

TITLE = _("Metrics")


@admin.register(Target)
class TargetAdmin(RecordAdmin):
    about = _("What each metric is held to. QA sets a target beside its figure on the page of metrics.")
    columns = facts = ["metric", "value"]
    search_rank = None

    def crumbs(self, record: Any) -> list[Any]:
        return [Link(TITLE, address("admin:metrics")), self.list_link()]


@page("metrics/", "metrics", QUALITY_STAFF, Menu(Section.OVERSIGHT, 5, TITLE))
def metrics(request: Request) -> HttpResponseBase:
    form = ScopeForm(request.GET)
    if not form.is_valid():
        return render_page(request, "metrics/page.html", TITLE, form=_with_wholes(form))
    scope, counted_at = form.cleaned_data["scope"], timezone.now()
    figures = figures_of(scope, form.cleaned_data["metric"])
    if request.GET.get("export") == "csv":
        return as_csv(request, scope, figures)
    one = {"metric": key} if (key := form["metric"].value()) else {}
    return render_page(
        request,
        "metrics/page.html",
        figures[0].metric.label if one else TITLE,
        crumbs=[Link(TITLE, _address(scope))] if one else [],
        form=_with_wholes(ScopeForm(initial=scope.query | one)),
        periods=[
            (label, _address(Scope(period, scope.chosen), **one), period == scope.period)
            for label, period in _usual_periods()
        ],
        csv_url=_address(scope, **one, export="csv"),
        targets_url=Target.list_url(),
        counted_at=counted_at,
        remarks=remarks_on(scope),
        topics=_topics(request, figures, is_alone=bool(one)),
        is_alone=bool(one),
    )


def _address(scope: Scope, **more: str) -> str:
    return f"{address('admin:metrics')}?{urlencode(scope.query | more)}"


def _usual_periods() -> list[tuple[Any, Period]]:
    today = timezone.localdate()
    return [
        (_("Last twelve months"), Period.last_twelve_months()),
        (_("Last month"), Period.last_finished(1)),
        (_("Last quarter"), Period.last_finished(3)),
        (_("This year"), Period(today.replace(month=1, day=1), today)),
        (_("Last year"), Period.last_finished(12)),
    ]


def _with_wholes(form: Any) -> Any:
    for each in Dimension.all():
        form.fields[each.key].empty_label = _("All")
    return form


def _topics(request: Request, figures: list[Figure], *, is_alone: bool) -> list[tuple[str, dict[str, Any]]]:
    may_set = step_named(Target, "add").admits(request.user)
    targets = {each.metric: each.url("edit") for each in Target.objects.all()} if may_set else {}
    topics: dict[str, dict[str, Any]] = {}
    for figure in figures:
        key, topic = (
            figure.metric.key,
            topics.setdefault(str(figure.metric.topic), {"rows": [], "charts": []}),
        )
        if figure.details and (figure.is_chart or is_alone):
            topic["charts"].append(chart_of(figure))
        if not (figure.is_chart and figure.counted):
            can_have_one = may_set and not figure.is_chart
            target_url = can_have_one and (targets.get(key) or Target.list_url("add", metric=key))
            topic["rows"].append((figure, _address(figure.scope, metric=key), sparkline(figure), target_url))
    return list(topics.items())
