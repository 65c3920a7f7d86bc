"""The figures as the home page draws them. Each chart has a table of links, for those without a mouse."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from django.utils.translation import gettext as _

from analytics.contract import Chart, Trace
from apps.capa.models import Nonconformance
from apps.reviews.dashboard.figures import Figures, Tally
from frame.pages.panels import Panel, table
from frame.records.display import Link


@dataclass(frozen=True)
class LinkedChart:
    chart: Chart
    links: list[str]
    table: Panel | None


def charts_of(figures: Figures) -> list[LinkedChart]:
    cases, risks = _("Nonconformances"), dict(Nonconformance.Risk.choices)
    causes, closures = figures.by_cause, figures.closed_by_month
    running = list(accumulate(cause.count for cause in causes))
    shares = [f"{total / figures.causes_named:.0%}" for total in running]
    pareto = [f"{cause.label} ({share})" for cause, share in zip(causes, shares, strict=True)]
    return [
        _bars(_("Nonconformances by month"), _("Month reported"), cases, figures.by_month),
        _bars(
            _("Nonconformances by risk"),
            _("Risk"),
            cases,
            figures.by_risk,
            labels=[str(risks.get(risk.label, _("Not assessed"))) for risk in figures.by_risk],
        ),
        _bars(
            _("Root causes (Pareto), with their cumulative share"),
            _("Cause"),
            cases,
            causes,
            labels=pareto,
            help=_("Not shown: nonconformances with no root cause (%(none)d), and rarer causes (%(rarer)d).")
            % {"none": figures.without_cause, "rarer": figures.causes_left_out},
        ),
        _bars(
            _("Time to close"),
            _("Month closed"),
            _("Median days"),
            closures,
            values=[month.median_days for month in closures],
        ),
    ]


def _bars(
    title: str,
    x_label: str,
    y_label: str,
    tallies: Sequence[Tally],
    labels: list[str] | None = None,
    values: list[Any] | None = None,
    help: str = "",
) -> LinkedChart:
    labels = labels or [tally.label for tally in tallies]
    values = values or [tally.count for tally in tallies]
    links = [tally.selection.url for tally in tallies]
    trace = Trace(name=y_label, style="bars", x=labels, y=values)
    rows = [[label, Link(value, url)] for label, value, url in zip(labels, values, links, strict=True)]
    chart = Chart(title=title, x_label=x_label, y_label=y_label, traces=[trace], help=help)
    return LinkedChart(chart, links, table(title, [x_label, y_label], rows, empty=_("None in this period.")))
