"""Figures as rows, for a spreadsheet."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.translation import gettext as _

from frame.metrics.figures import Figure, remarks_on, rounded
from frame.metrics.kinds import Tally
from frame.metrics.scope import Scope
from frame.pages.exports import export


def as_csv(request: HttpRequest, scope: Scope, figures: list[Figure]) -> HttpResponseBase:
    headings = [
        *(_("Key"), _("Metric"), _("Covers"), _("Value"), _("Unit"), _("Numerator"), _("Records counted")),
        *(_("List"), _("Target"), _("Target met"), _("Notes"), _("Definition")),
    ]
    covers = ", ".join(map(str, [scope.period, *scope.chosen.values()]))
    rows = [row for figure in figures for row in _rows(request, figure, covers)]
    rows += [["", "", covers, *[""] * 7, remark, ""] for remark in remarks_on(scope)]
    return export(f"metrics-{scope.period.first_day}-{scope.period.last_day}", "csv", headings, rows)


def _rows(request: HttpRequest, figure: Figure, covers: str) -> Iterator[list[Any]]:
    """Yield the figure, then the period before, then its months or bars."""
    metric, counted = figure.metric, figure.counted

    def row(covers: str, tally: Tally | None, *more: Any) -> list[Any]:
        cells: list[Any] = [""] * 5
        if tally:
            value = None if tally.value is None else float(rounded(tally.value))
            url = request.build_absolute_uri(tally.selection.url)
            cells = [value, metric.unit, tally.part and tally.part.count, tally.count, url]
        return [metric.key, metric.label, covers, *cells, *(more or [""] * 4)]

    about = figure.target_text, figure.meets_target, " ".join(figure.notes), metric.meaning
    today = ", ".join(map(str, [_("Today"), *figure.scope.chosen.values()]))
    yield row(today if metric.is_todays else covers, figure.total, *about)
    if counted and counted.before:
        yield row(str(figure.scope.period.before), counted.before)
    yield from (row(label, tally) for label, tally in figure.details)
