"""A figure's months or bars as a picture."""

from django.utils.translation import gettext as _

from analytics.contract import Chart, Trace
from frame.metrics.figures import Figure, in_words, rounded
from frame.metrics.kinds import Bars
from frame.pages.panels import Panel, table
from frame.records.display import Link

WIDTH, HEIGHT = 120, 24


def sparkline(figure: Figure) -> list[dict[str, str]]:
    """Return a small bar for each month that has a value, on a scale from zero."""
    details = figure.details
    values = [tally.value for _label, tally in details]
    if len(details) < 2 or not any(values):
        return []
    step, scale = WIDTH / len(details), (HEIGHT - 1) / max(value or 0 for value in values)
    return [
        {
            "x": f"{place * step:.1f}",
            "y": f"{HEIGHT - 1 - tally.value * scale:.1f}",
            "width": f"{0.75 * step:.1f}",
            "height": f"{1 + tally.value * scale:.1f}",
            "title": f"{label}: {in_words(figure.metric, tally.value)}",
        }
        for place, (label, tally) in enumerate(details)
        if tally.value is not None
    ]


def chart_of(figure: Figure) -> tuple[Chart, list[str], Panel | None]:
    """Return the chart, each bar's link, and the same as a table for those without a mouse."""
    metric, details = figure.metric, figure.details
    title, y_label = str(metric.label), str(metric.unit) or _("Records")
    x_label = str(metric.x_label) if isinstance(metric, Bars) else _("Month")
    labels = [label for label, _tally in details]
    values = [None if tally.value is None else float(rounded(tally.value)) for _label, tally in details]
    traces = [Trace(name=title, style="bars", x=labels, y=values)]
    if figure.target is not None:
        traces.append(Trace(name=figure.target_text, x=labels, y=[float(figure.target)] * len(labels)))
    rows = [
        [
            label,
            Link(in_words(metric, tally.value), (tally.part or tally).selection.url),
            Link(tally.count, tally.selection.url) if metric.unit else None,
        ]
        for label, tally in details
    ]
    about = " ".join([str(metric.meaning), *figure.notes]) if figure.is_chart else ""
    return (
        Chart(title=title, x_label=x_label, y_label=y_label, traces=traces, help=about),
        [(tally.part or tally).selection.url for _label, tally in details],
        table(title, [x_label, _("Value"), _("Records counted")], rows),
    )
