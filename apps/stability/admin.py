"""The lists and pages of stability."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from analytics.contract import Chart, Trace
from apps.stability import chambers, documents, evaluation
from apps.stability.models import CELSIUS, Condition, Drafted, Protocol, Pull, Report, Study, TrendWarning
from apps.stability.series import Series, read_series
from apps.stability.workflows import IS_OVERDUE
from qms import sdk

MOST_DAYS = 1830


@admin.register(Protocol)
class ProtocolAdmin(sdk.RecordAdmin):
    menu = sdk.Menu(sdk.LABORATORY, 80, _("Stability"), roles=(sdk.Role.QA,))
    about = _(
        "A protocol says how batches are stored and when they are tested. Open one for its studies and shelf life."
    )
    columns = ["number", "title", "product", "status"]
    facts = ["title", "product", "programme", "assay", "authors"]
    badges = ["status"]
    filters = ["product", "status"]
    search_fields = ["number", "title"]


@admin.register(Condition)
class ConditionAdmin(sdk.RecordAdmin):
    columns = facts = ["name", "protocol", "storage", "time_points", "window_days", "programme", "chamber"]
    filters = ["protocol"]


@admin.register(Study)
class StudyAdmin(sdk.RecordAdmin):
    columns = ["number", "batch", "pack", "protocol", "started_on", "status"]
    facts = ["batch", "batch__expires_on", "pack", "protocol", "started_on", "source_system"]
    badges = ["status"]
    filters = ["protocol", "batch__product", "status", "started_on"]
    search_fields = ["number"]


@admin.register(Pull)
class PullAdmin(sdk.RecordAdmin):
    menu = sdk.Menu(sdk.LABORATORY, 81, _("Stability calendar"), roles=(sdk.Role.ANALYST,))
    about = _("Every time point of every study, by its date.")
    columns = ["due_on", "study", "study__batch", "condition", "months_in", "closes_on", "status", "timing"]
    facts = [
        "study",
        "study__batch",
        "study__pack",
        "condition",
        "months_in",
        "opens_on",
        "due_on",
        "closes_on",
        "sample",
        "sample__taken_at",
    ]
    badges = ["status", "timing"]
    related = ["sample"]
    shortcuts = [
        (_("To come"), "status=planned"),
        (_("Overdue"), "overdue=true"),
        (_("Missed"), "status=missed"),
    ]
    filters = [
        "study",
        "study__batch__product",
        "status",
        "due_on",
        ("overdue", sdk.ConditionFilter(_("Overdue"), lambda user: IS_OVERDUE)),
    ]
    ordering = ["due_on", "id"]

    @admin.display(description=_("Months"))
    def months_in(self, pull: Pull) -> str:
        return f"{pull.months:g}"


@admin.register(TrendWarning)
class TrendWarningAdmin(sdk.RecordAdmin):
    columns = ["pull", "pull__study__batch", "characteristic", "text", "status"]
    facts = ["text", "pull__study", "pull__study__batch", "pull__sample", "characteristic", "basis", "reason"]
    badges = ["status"]
    filters = ["status", "pull__study"]


@admin.register(Report)
class ReportAdmin(sdk.RecordAdmin):
    columns = ["number", "protocol", "proposed_months", "status"]
    facts = ["protocol", "protocol__product", "proposed_months", "conclusion", "authors"]
    badges = ["status"]
    filters = ["protocol", "status"]
    search_fields = ["number"]


def _trace(name: Any, pairs: Any, style: Any = "line") -> Trace:
    return Trace(name=str(name), style=style, x=[x for x, _y in pairs], y=[y for _x, y in pairs])


def _limit_names(series: Series) -> list[Any]:
    return [
        name
        for name, end in zip((_("Lower limit"), _("Upper limit")), series.ends, strict=True)
        if end is not None
    ]


def _chart(title: str, series: Series, traces: list[Trace]) -> Chart:
    return Chart(
        title=title, x_label=str(_("Months")), y_label=series.limit.characteristic.unit, traces=traces
    )


def _bound_chart(estimate: evaluation.Estimate) -> Chart:
    line, bounds, limits = estimate.curves()
    apart = estimate.used[-4:]
    traces = [_trace(each.study.batch.number, each.measurements, "points") for each in apart]
    if rest := [pair for each in estimate.used[:-4] for pair in each.measurements]:
        traces.append(_trace(_("Earlier batches"), rest, "points"))
    traces += [_trace(_("Line that decides"), line), *(_trace(_("95 % bound"), bound) for bound in bounds)]
    return _chart(
        estimate.title, estimate.latest, [*traces, *map(_trace, _limit_names(estimate.latest), limits)]
    )


def _shelf_life(protocol: Protocol) -> sdk.Panel | None:
    estimates = evaluation.evaluate(evaluation.series_of(protocol))
    rows, charts = [each.row() for each in estimates], [_bound_chart(each) for each in estimates if each.fit]
    return sdk.charts_panel(_("Shelf life"), list(evaluation.COLUMNS), rows, charts, help=evaluation.METHOD)


@sdk.panel(Protocol, 10)
def conditions(protocol: Protocol, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(
        _("Conditions"),
        protocol.conditions.all(),
        ["self", "storage", "time_points", "window_days", "programme", "chamber"],
    )


@sdk.panel(Protocol, 20)
def studies(protocol: Protocol, user: sdk.User) -> sdk.Panel | None:
    every = sdk.Link(_("All studies"), Study.list_url(protocol=protocol.number))
    return sdk.records_table(
        _("Studies"),
        protocol.studies.order_by("-pk"),
        ["self", "batch", "pack", "started_on", "status"],
        links=[every],
    )


@sdk.panel(Protocol, 30)
def shelf_life(protocol: Protocol, user: sdk.User) -> sdk.Panel | None:
    return _shelf_life(protocol)


@sdk.panel(Protocol, 40)
def reports(protocol: Protocol, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(
        _("Reports"), protocol.reports.order_by("-pk"), ["self", "proposed_months", "status"]
    )


@sdk.panel(Report, 10)
def estimates(report: Report, user: sdk.User) -> sdk.Panel | None:
    if report.status == Drafted.DRAFT:
        return _shelf_life(report.protocol)
    return sdk.table(
        _("Shelf life, as signed"), list(evaluation.COLUMNS), report.estimates, help=evaluation.METHOD
    )


@sdk.panel(Study, 5)
def warnings(study: Study, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(
        _("Warnings"),
        TrendWarning.objects.filter(pull__study=study).order_by("pk"),
        ["self", "text", "status"],
    )


@sdk.panel(Study, 10)
def results(study: Study, user: sdk.User) -> sdk.Panel | None:
    series, by_test = read_series([study]), defaultdict(list)
    points = sorted({value.pull.months for each in series for value in each.values})
    for each in series:
        if len(each.pairs) > 1:
            by_test[each.code].append(each)
    charts = []
    for first, *others in by_test.values():
        limits = [[(0, end), (points[-1], end)] for end in first.ends if end is not None]
        traces = [_trace(each.condition, each.pairs) for each in (first, *others)]
        charts.append(_chart(first.limit.name, first, [*traces, *map(_trace, _limit_names(first), limits)]))
    rows = [[each.condition.name, *documents.result_row(each, points)] for each in series]
    return sdk.charts_panel(_("Results"), [_("Condition"), *documents.result_headings(points)], rows, charts)


@sdk.panel(Study, 20)
def pulls(study: Study, user: sdk.User) -> sdk.Panel | None:
    rows = study.pulls.select_related("sample").order_by("due_on", "pk")
    return sdk.records_table(_("Pulls"), rows, ["self", "due_on", "status", "timing"])


@sdk.panel(Pull, -5)
def sample(pull: Pull, user: sdk.User) -> sdk.Panel | None:
    return sdk.sample_results(pull.sample, user) if pull.sample else None


@sdk.panel(TrendWarning, 10)
def its_study(warning: TrendWarning, user: sdk.User) -> sdk.Panel | None:
    return results(warning.pull.study, user)


@sdk.panel(sdk.Batch, 45)
def of_batch(batch: sdk.Batch, user: sdk.User) -> sdk.Panel | None:
    if not user.has_role(*Study.readers):
        return None
    return sdk.records_table(
        _("Stability"),
        sdk.Kept(batch.pk, lambda pk: Study.standing().filter(batch=pk).order_by("pk")),
        ["self", "pack", "started_on", "status"],
    )


@sdk.panel(sdk.Stream, 60)
def temperatures(stream: Any, user: sdk.User) -> sdk.Panel | None:
    variables = stream.variables.filter(unit__in=CELSIUS)[:20]
    rows = [[sdk.Link(each.name, reverse("admin:kinetic_temperature", args=[each.pk]))] for each in variables]
    return sdk.table(_("Mean kinetic temperature"), [_("Work it out for")], rows)


class PeriodForm(sdk.StepForm):
    first_day = forms.DateField(label=_("From"))
    last_day = forms.DateField(label=_("To"))

    def clean(self) -> None:
        first, last = map(self.cleaned_data.get, ("first_day", "last_day"))
        if (
            first
            and last
            and not (
                first.year >= 1970
                and first <= last <= timezone.localdate()
                and (last - first).days <= MOST_DAYS
            )
        ):
            raise sdk.Refused(_("Choose up to five years that have passed, with the earlier day first."))


@sdk.page("stability/temperature/<int:pk>/", "kinetic_temperature", sdk.QUALITY_READERS)
def kinetic_temperature(request: sdk.Request, pk: int) -> HttpResponse:
    variable, today = get_object_or_404(sdk.Variable, pk=pk, unit__in=CELSIUS), timezone.localdate()
    form = PeriodForm(request.GET or {"first_day": today - timedelta(30), "last_day": today})
    rows = [chambers.temperature_row(variable, **form.cleaned_data)] if form.is_valid() else []
    panel = sdk.table(variable.name, list(chambers.COLUMNS), rows, help=chambers.METHOD)
    title = _("Mean kinetic temperature")
    return sdk.render_page(
        request,
        "stability/temperature.html",
        title,
        crumbs=[variable.stream],
        form=form,
        panels=[panel] * len(rows),
    )
