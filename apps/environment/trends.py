"""A point's latest results, test by test."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from analytics.contract import Chart, Trace
from analytics.spc.recovery import WINDOW, recovery, rolling_rates
from apps.environment.models import SamplingPoint
from qms import sdk

MOST_SAMPLES, MOST_DRAWN = 220, 60
COUNT_UNITS = re.compile(r"cfu|kbe|ufc|colon|mpn", re.IGNORECASE)
COLUMNS = [
    _("Test"),
    _("Action limit"),
    _("Samples"),
    _("Beyond alert"),
    _("Beyond action"),
    _("Growth, latest"),
    _("Growth, before"),
    _("Trend"),
]
METHOD = _(
    "Of the latest samples, at most 220. A count is trended by how often anything grows, since most are zero. "
    "It is rising when growth in the latest 20 samples is more frequent than before (Fisher's exact test, p < 0.01)."
)


@dataclass
class Trend:
    results: list[Any]
    """Reportable results, oldest first."""

    def __post_init__(self) -> None:
        self.limit = self.results[-1].limit
        self.is_count = bool(COUNT_UNITS.search(self.limit.characteristic.unit))
        self.counted = [each for each in self.results if each.number is not None or each.verdict == "fail"]
        # A failure has growth even where it has no number, as with TNTC.
        self.growth = [each.verdict == "fail" or _value(each, is_count=True) > 0 for each in self.counted]

    @property
    def is_rising(self) -> bool:
        return self.is_count and recovery(self.growth).is_rising

    def row(self) -> list[Any]:
        alerts = sum(each.is_beyond_alert and each.verdict == "pass" for each in self.results)
        row = [
            self.limit.name,
            self.limit.requirement,
            len(self.results),
            alerts,
            sum(each.verdict == "fail" for each in self.results),
        ]
        if not self.is_count:
            return [*row, None, None, None]
        found = recovery(self.growth)
        trend = (
            sdk.Badge(_("Rising"), "warn")
            if found.is_rising
            else _("No rise")
            if found.earlier_total >= WINDOW
            else _("Too few samples")
        )
        shares = [
            _("%(some)d of %(all)d") % {"some": some, "all": total} if total else None
            for some, total in (found[:2], found[2:])
        ]
        return [*row, *shares, trend]

    def charts(self) -> list[Chart]:
        if not (drawn := self.counted[-MOST_DRAWN:]):
            return []
        x = [f"{timezone.localtime(each.card.sample.taken_at):%Y-%m-%d %H:%M}" for each in drawn]
        values = [None if each.number is None else _value(each, self.is_count) for each in drawn]
        traces = [Trace(name=str(_("Result")), style="bars" if self.is_count else "line", x=x, y=values)]
        for name, end in (
            (_("Alert limit"), "alert_upper"),
            (_("Action limit"), "upper"),
            (_("Lower action limit"), "lower"),
        ):
            if any(ends := [getattr(each.limit, end) for each in drawn]):
                traces.append(Trace(name=str(name), x=x, y=[float(each) if each else None for each in ends]))
        taken = str(_("Taken"))
        charts = [
            Chart(title=self.limit.name, x_label=taken, y_label=self.limit.characteristic.unit, traces=traces)
        ]
        rates = [None if rate is None else 100 * rate for rate in rolling_rates(self.growth)[-MOST_DRAWN:]]
        if self.is_count and rates[-1] is not None:
            title = _("%(test)s: growth among the latest 20 samples") % {"test": self.limit.name}
            charts.append(
                Chart(title=title, x_label=taken, y_label="%", traces=[Trace(name=title, x=x, y=rates)])
            )
        return charts


def _value(result: Any, is_count: bool) -> float:
    """A count such as <1 or ND means that nothing grew."""
    return 0 if is_count and not re.search(r"(^|, )[>\d.]", result.text) else float(result.number)


def trends_of(point: SamplingPoint) -> list[Trend]:
    latest = list(point.samples.order_by("-taken_at").values_list("pk", flat=True)[:MOST_SAMPLES])
    results = sdk.ReportableResult.objects.filter(
        card__sample__in=latest, limit__isnull=False
    ).select_related("card__sample")
    by_test = defaultdict(list)
    for result in results.prefetch_related("limit__characteristic").order_by(
        "card__sample__taken_at", "limit"
    ):
        by_test[result.characteristic_id].append(result)
    return [Trend(each) for each in by_test.values()]
