"""Nonconformances and their actions on the home page."""

from itertools import accumulate
from typing import Any

from django.db import models
from django.db.models import Aggregate, Count, F, Func
from django.db.models.functions import Greatest, TruncDate, TruncMonth
from django.utils.translation import gettext_lazy as _

from apps.capa.models import EffectivenessCheck, Nonconformance
from frame.inbox.guide import HomeButton
from frame.inbox.metrics import Bars, Durations, Number, Rate, Series, Share, Tally, Year
from frame.pages.selection import Selection, select

CAUSES = 10
CASES = _("Nonconformances")


class Median(Aggregate):
    template = "percentile_cont(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = models.FloatField()


def _reported(year: Year) -> Selection:
    return select(Nonconformance, cancelled=False).during("reported_at", *year.days)


def _closed(year: Year) -> Selection:
    return select(Nonconformance, status="closed").during("ended_on", *year.days)


def _counts(rows: models.QuerySet[Any], key: Any) -> dict[Any, int]:
    return dict(rows.values(key=key).annotate(count=Count("pk")).values_list("key", "count"))


def _by_month(year: Year) -> Series:
    reported = _reported(year)
    counts = _counts(reported.rows(), TruncMonth("reported_at", output_field=models.DateField()))
    return Series(
        [
            Tally(f"{first:%Y-%m}", counts.get(first, 0), reported.during("reported_at", first, last))
            for first, last in year.months
        ]
    )


def _by_risk(year: Year) -> Series:
    reported, risks = _reported(year), Nonconformance.Risk
    counts = _counts(reported.rows(), F("risk"))
    rated = [Tally(risk, counts.get(risk, 0), reported.where(risk=risk)) for risk in risks.values]
    unrated = Tally("", counts.get("", 0), reported.where(has_risk=False))
    return Series([*rated, unrated], [*map(str, risks.labels), str(_("Not assessed"))])


def _by_cause(year: Year) -> Series:
    """A case counts under each of its causes."""
    reported = _reported(year)
    counts = _counts(reported.rows(), F("root_causes__label"))
    left_out = {"none": counts.pop(None, 0), "rarer": max(len(counts) - CAUSES, 0)}
    most = sorted(counts, key=lambda cause: (-counts[cause], cause))[:CAUSES]
    running = accumulate(counts[cause] for cause in most)
    return Series(
        [Tally(cause, counts[cause], reported.where(root_cause=cause)) for cause in most],
        [f"{cause} ({total / sum(counts.values()):.0%})" for cause, total in zip(most, running, strict=True)],
        _("Not shown: nonconformances with no root cause (%(none)d), and rarer causes (%(rarer)d).")
        % left_out,
    )


def _days_to_close() -> dict[str, Any]:
    between: dict[str, Any] = {"template": "(%(expressions)s)", "arg_joiner": " - "}
    days = Func("ended_on", TruncDate("reported_at"), output_field=models.IntegerField(), **between)
    return {"count": Count("pk"), "median_days": Median(Greatest(days, 0))}


def _closures(year: Year) -> Durations:
    return Durations("", selection=_closed(year), **_closed(year).rows().aggregate(**_days_to_close()))


def _closures_by_month(year: Year) -> Series:
    closed, none = _closed(year), {"count": 0, "median_days": None}
    rows = closed.rows().values(month=TruncMonth("ended_on")).annotate(**_days_to_close())
    found = {row.pop("month"): row for row in rows}
    return Series(
        [
            Durations(
                f"{first:%Y-%m}", selection=closed.during("ended_on", first, last), **found.get(first, none)
            )
            for first, last in year.months
        ]
    )


def _effective(year: Year) -> Share:
    judged = select(EffectivenessCheck, judged=True).during("decided_on", *year.days)
    return Share.of(judged, status="effective")


METRICS = [
    HomeButton(Nonconformance, "add"),
    Number(
        "reported",
        _("Nonconformances reported"),
        lambda year: Tally.of(_reported(year)),
        _("Without the cancelled ones"),
    ),
    Number("closed", _("Days to close"), _closures, _("The median of %(count)d closed"), in_days=True),
    Rate(
        "recurrence",
        _("Recurrence rate"),
        lambda year: Share.of(_reported(year), recurrence=True),
        _("nonconformances were confirmed to repeat an earlier one"),
    ),
    Rate("effective_actions", _("Effective actions"), _effective, _("that have a verdict")),
    Bars("by_month", _("Nonconformances by month"), _by_month, x_label=_("Month reported"), y_label=CASES),
    Bars("by_risk", _("Nonconformances by risk"), _by_risk, x_label=_("Risk"), y_label=CASES),
    Bars(
        "by_cause",
        _("Root causes (Pareto), with their cumulative share"),
        _by_cause,
        x_label=_("Cause"),
        y_label=CASES,
    ),
    Bars(
        "closed_by_month",
        _("Time to close"),
        _closures_by_month,
        x_label=_("Month closed"),
        y_label=_("Median days"),
        in_days=True,
    ),
]
