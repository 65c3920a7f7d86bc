"""A lot's sampling plans as a table, and their operating curves."""

from itertools import count
from typing import Any

from django.utils.translation import gettext as _

from analytics.sampling.plans import SamplingPlan
from apps.suppliers.models import Receipt

POINTS = 50


def curve(plan: SamplingPlan) -> list[tuple[float, float]]:
    """Return (defects in a hundred units, chance of acceptance in %), as far as there is any chance to speak of."""
    highest = float("inf") if plan.counts_defects else 100
    ends = (step * 10.0**power for power in count(-2) for step in (1, 2, 5))
    end = next(end for end in ends if end >= highest or plan.chance_of_acceptance(end) < 0.01)
    shares = (round(end * index / POINTS, 6) for index in range(POINTS + 1))
    return [(share, round(100 * plan.chance_of_acceptance(share), 2)) for share in shares]


def plans_table(receipt: Receipt) -> tuple[list[str], list[list[Any]]]:
    columns = [_("Test"), _("Requirement"), _("Inspection"), _("Sample"), _("Accept up to"), _("Reject from")]
    rows = [
        [
            limit.name,
            limit.requirement,
            receipt.get_severity_display(),
            _("The whole lot, %(n)d") % {"n": plan.n} if plan.n == receipt.units else plan.n,
            plan.accept,
            plan.reject,
        ]
        for limit, plan in receipt.plans()
    ]
    return columns, rows


def charts(receipt: Receipt) -> list[Any]:
    from analytics.contract import Chart, Trace  # It loads numpy, which the pages otherwise do without.

    return [
        Chart(
            title=_("%(test)s: operating curve") % {"test": limit.name},
            x_label=_("Defects in a hundred units") if plan.counts_defects else _("Defective units, %"),
            y_label=_("Lots accepted, %"),
            traces=[Trace(name=limit.name, x=[x for x, _y in points], y=[y for _x, y in points])],
            help=_("How often this plan accepts the lots of a process of a given quality."),
        )
        for limit, plan in receipt.plans()
        if (points := curve(plan))
    ]
