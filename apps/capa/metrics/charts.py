"""Nonconformances divided by risk, cause and age."""

from datetime import date, timedelta
from itertools import accumulate
from typing import Any

from django.db.models import Count, F
from django.utils.translation import gettext_lazy as _

from apps.capa.metrics.filters import BEFORE_ANY_REPORT
from apps.capa.models import Nonconformance
from frame.metrics.kinds import Series, Tally
from frame.pages.selection import Selection
from frame.records.times import within

CAUSES = 10
AGES = [(0, 30), (31, 60), (61, 90), (91, 180), (181, None)]
"""The least and the most days of each bar."""


def _counts(cases: Selection, field: str) -> dict[Any, int]:
    return dict(cases.rows().values(key=F(field)).annotate(count=Count("pk")).values_list("key", "count"))


def by_risk(cases: Selection, last_day: date) -> Series:
    counts, risks = _counts(cases, "risk"), Nonconformance.Risk
    rated = [Tally.bar(risk, counts.get(risk, 0), cases.where(risk=risk)) for risk in risks.values]
    unrated = Tally.bar("", counts.get("", 0), cases.where(has_risk=False))
    return Series([*rated, unrated], [*map(str, risks.labels), str(_("Not assessed"))])


def by_cause(cases: Selection, last_day: date) -> Series:
    counts = _counts(cases, "root_causes__label")
    left_out = {"none": counts.pop(None, 0), "rarer": max(len(counts) - CAUSES, 0)}
    most = sorted(counts, key=lambda cause: (-counts[cause], cause))[:CAUSES]
    running = accumulate(counts[cause] for cause in most)
    return Series(
        [Tally.bar(cause, counts[cause], cases.where(root_cause=cause)) for cause in most],
        [f"{cause} ({total / sum(counts.values()):.0%})" for cause, total in zip(most, running, strict=True)],
        _("Not shown: nonconformances with no root cause (%(none)d), and rarer causes (%(rarer)d).")
        % left_out,
    )


def by_age(cases: Selection, last_day: date) -> Series:
    reported = {
        f"{least}–{most}" if most else f"{least}+": (
            last_day - timedelta(most) if most else BEFORE_ANY_REPORT,
            last_day - timedelta(least),
        )
        for least, most in AGES
    }
    counts = cases.rows().aggregate(
        **{
            f"bar_{n}": Count("pk", filter=within("reported_at", *days))
            for n, days in enumerate(reported.values())
        }
    )
    return Series(
        [
            Tally.bar(label, counts[f"bar_{n}"], cases.during("reported_at", *days))
            for n, (label, days) in enumerate(reported.items())
        ]
    )
