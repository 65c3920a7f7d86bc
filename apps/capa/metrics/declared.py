from datetime import date, timedelta
from typing import Any

from django.db.models.functions import TruncDate
from django.utils.translation import gettext_lazy as _

from apps.capa.metrics import charts
from apps.capa.metrics.filters import FILTERS
from apps.capa.models import Action, Comparison, EffectivenessCheck, Nonconformance
from frame.metrics.kinds import Bars, MedianDays, Number, Rate
from frame.pages.selection import Selection, select

OLD_AFTER = timedelta(days=90)
BY = {"area": "area", "product": "concerns"}
OF_CASES: dict[str, Any] = {"by": BY, "topic": _("Nonconformances")}
OF_ACTIONS: dict[str, Any] = {"by": BY, "topic": _("Actions")}
CASES = select(Nonconformance, cancelled=False)
REPORTED_HERE = CASES.where(history=False)
CLOSED = select(Nonconformance, status="closed")
FELL_DUE = select(Action, fell_due=True)


def _open(cases: Selection, day: date) -> Selection:
    return cases.where(open_on=day)


def _old(cases: Selection, day: date) -> Selection:
    return cases.where(open_on=day, reported_at_before=day - OLD_AFTER - timedelta(days=1))


def _not_compared(cases: Selection) -> Any:
    count = cases.rows().filter(Comparison.is_awaited()).count()
    return count and _("It may be too low. Not yet compared with earlier cases: %(count)d.") % {
        "count": count
    }


METRICS = [
    *FILTERS,
    Number(
        "reported",
        _("Nonconformances reported"),
        _("Those reported in the period, without the cancelled ones."),
        CASES,
        "reported_at",
        is_headline=True,
        on_dashboard=True,
        dashboard_months="by_month",
        **OF_CASES,
    ),
    Rate(
        "closed_on_time",
        _("Closed on time"),
        _(
            "Of the nonconformances closed in the period, those closed by their due date, or else investigated "
            "and given an action by then and closed by the due date of their last action. Approved extensions "
            "count. Imported ones are left out."
        ),
        CLOSED.where(history=False),
        "ended_on",
        part={"on_time": True},
        higher_is_better=True,
        is_headline=True,
        **OF_CASES,
    ),
    MedianDays(
        "closed",
        _("Time to close"),
        _("The median of the days from report to closure, of the nonconformances closed in the period."),
        CLOSED,
        "ended_on",
        start=TruncDate("reported_at"),
        end="ended_on",
        on_dashboard=True,
        dashboard_months="closed_by_month",
        **OF_CASES,
    ),
    Rate(
        "cases_extended",
        _("Investigations extended"),
        _(
            "Of the nonconformances reported in the period, those with an approved extension. Cancelled and "
            "imported ones are left out."
        ),
        REPORTED_HERE,
        "reported_at",
        part={"extended": True},
        **OF_CASES,
    ),
    Number(
        "open",
        _("Open at the period's end"),
        _(
            "Nonconformances reported by the period's last day and not closed by then. Cancelled ones are left "
            "out, and a reopened one counts as open from its report."
        ),
        CASES,
        on_day=_open,
        **OF_CASES,
    ),
    Number(
        "open_over_90_days",
        _("Open for more than 90 days"),
        _("Of the nonconformances open at the period's end, those reported more than 90 days before it."),
        CASES,
        on_day=_old,
        **OF_CASES,
    ),
    Number(
        "overdue_investigations",
        _("Overdue investigations"),
        _("Open nonconformances whose investigation or plan of actions is past its due date."),
        select(Nonconformance, overdue=True),
        **OF_CASES,
    ),
    Rate(
        "recurrence",
        _("Confirmed repeats"),
        _(
            "Of the nonconformances reported in the period and not cancelled, those that a person has linked as "
            "a recurrence of an earlier one. Imported ones are left out, since an import brings no links."
        ),
        REPORTED_HERE,
        "reported_at",
        part={"recurrence": True},
        on_dashboard=True,
        **OF_CASES,
    ),
    Rate(
        "likely_repeats",
        _("Proposed repeats, not yet decided"),
        _(
            "Of the nonconformances reported in the period and not cancelled, those that were proposed while they "
            "were open, and that nobody has yet confirmed or dismissed. One is proposed if it reads like one of the "
            "year before it that names the same product, area or equipment. Imported ones are left out."
        ),
        REPORTED_HERE,
        "reported_at",
        part={"likely_repeat": True},
        caveat=_not_compared,
        **OF_CASES,
    ),
    Bars(
        "by_age",
        _("Ageing"),
        _("The nonconformances open at the period's end."),
        CASES,
        on_day=_open,
        split=charts.by_age,
        x_label=_("Days since the report"),
        **OF_CASES,
    ),
    Bars(
        "by_risk",
        _("Nonconformances by risk"),
        _("Those reported in the period and not cancelled."),
        CASES,
        "reported_at",
        split=charts.by_risk,
        x_label=_("Risk"),
        on_dashboard=True,
        **OF_CASES,
    ),
    Bars(
        "by_cause",
        _("Root causes (Pareto), with their cumulative share"),
        _("Those reported in the period and not cancelled. One with two causes counts under both."),
        CASES,
        "reported_at",
        split=charts.by_cause,
        x_label=_("Cause"),
        on_dashboard=True,
        **OF_CASES,
    ),
    Rate(
        "actions_on_time",
        _("Actions done on time"),
        _(
            "Of the actions whose due date, as extended, lies in the period and has passed, those done by it. One "
            "that is still open counts as late. Cancelled and imported ones are left out."
        ),
        FELL_DUE,
        "due_on",
        part={"on_time": True},
        higher_is_better=True,
        is_headline=True,
        **OF_ACTIONS,
    ),
    Rate(
        "actions_extended",
        _("Actions extended"),
        _(
            "Of the actions whose due date, as extended, lies in the period and has passed, those with an "
            "approved extension. Cancelled and imported ones are left out."
        ),
        FELL_DUE,
        "due_on",
        part={"extended": True},
        **OF_ACTIONS,
    ),
    Number(
        "overdue_actions",
        _("Overdue actions"),
        _("Open actions that are past their due date."),
        select(Action, overdue=True),
        **OF_ACTIONS,
    ),
    Rate(
        "effective_actions",
        _("Effective actions"),
        _(
            "Of the verdicts signed in the period, those that are “effective”. “Inconclusive” counts against it. "
            "Imported verdicts have no date, and are left out."
        ),
        select(EffectivenessCheck, judged=True),
        "decided_on",
        part={"status": "effective"},
        higher_is_better=True,
        on_dashboard=True,
        **OF_ACTIONS,
    ),
]
