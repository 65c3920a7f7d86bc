"""The trends and capability on a product's page."""

from math import isnan
from typing import Any

from django.utils.translation import gettext as _

from analytics.contract import Chart, Trace
from apps.inspections.capability import Trend, bound_of, latest_trends, placed
from apps.products.models import Batch, Product
from apps.products.trends import Mark, marks_of
from frame.pages.panels import Panel, panel, table
from frame.records.display import Link
from frame.records.models import User

LATEST = 60


@panel(Product, 25)
def trends(product: Product, user: User) -> Panel | None:
    found = latest_trends(product, LATEST)
    columns = [
        _("Test"),
        _("Stage"),
        _("Requirement"),
        _("Batches"),
        _("Failed"),
        _("Out of trend"),
        _("Mean"),
    ]
    summary = table(
        _("Capability"), [*columns, "Cpk", "Ppk", _("Capability"), _("Note")], map(_summary, found)
    )
    words = _(
        "Each test's latest %(count)d results. Cpk and Ppk give the room between the mean and the nearer limit, "
        "from the short-term and from the overall spread. A Ppk of 1.33 or more is usually taken as capable, "
        "but never over a failure. A result such as >3000 is drawn and counted at its bound."
    )
    marks = marks_of(product.pk) if found else []
    drawn = Batch.objects.filter(pk__in={pk for trend in found for pk in trend.points["batch_id"].tolist()})
    numbers = dict(drawn.values_list("pk", "number"))
    charts = [_chart(trend, marks, numbers) for trend in found if len(trend.values)]
    context = {"summary": summary, "charts": charts}
    title = _("Trends and capability")
    return summary and Panel(title, "inspections/trends_panel.html", context, words % {"count": LATEST})


def _summary(trend: Trend) -> list[Any]:
    test = Link(trend.characteristic.name, trend.characteristic.get_absolute_url())
    row: list[Any] = [test, trend.stage.label, trend.limit and trend.limit.requirement]
    row += [len(trend.points), trend.failed, trend.out_of_trend]
    found, notes = trend.capability, "; ".join(filter(None, [trend.why_no_capability, *trend.caveats]))
    indices = [f"{found.mean:.4g}", f"{found.cpk:.2f}", f"{found.ppk:.2f}"] if found else [None] * 3
    return [*row, *indices, trend.rating, notes]


def _chart(trend: Trend, marks: list[Mark], numbers: dict[int, str]) -> tuple[Chart, list[str]]:
    """Draw each value with the limits that judged it, so that a change of specification shows as a step."""
    test, points = trend.characteristic, trend.points
    batch_ids = points["batch_id"].tolist()
    batches = [numbers[pk] for pk in batch_ids]
    results = [None if isnan(value) else value for value in points["value"].tolist()]
    lines: dict[str, list[float | None]] = {_("Result"): results}
    for name, end in ((_("Upper limit"), "upper"), (_("Lower limit"), "lower"), ("Q", "q")):
        bounds = [bound_of(trend.limits.get(pk), end) for pk in points["limit_id"].tolist()]
        if any(bounds):
            lines[name] = [float(bound) if bound else None for bound in bounds]
    traces = [Trace(name=name, x=batches, y=values) for name, values in lines.items()]
    if any(
        bounds_only := [
            value if is_bound else None for value, is_bound in zip(results, points["is_bound"], strict=True)
        ]
    ):
        traces.append(Trace(name=_("Given as a bound"), style="points", x=batches, y=bounds_only))
    drawn = [value for values in lines.values() for value in values if value is not None]
    for index, label in placed(marks, points).items():
        traces.append(Trace(name=label, x=[batches[index]] * 2, y=[min(drawn), max(drawn)]))
    chart = Chart(
        title=f"{test.name}, {trend.stage.label.lower()}",
        x_label=_("Batch"),
        y_label=trend.unit,
        traces=traces,
    )
    return chart, [Batch(pk=pk).get_absolute_url() for pk in batch_ids]
