"""Reportable results over time: for monitors, and as the evidence of an effectiveness check."""

from collections.abc import Collection
from math import inf
from typing import Any, cast

from django.db import connection, transaction
from django.db.models import Avg, Count, Exists, Max, Min, OuterRef, Q, StdDev, Subquery
from django.db.models.functions import Ord
from django.db.models.lookups import Range
from django.utils.translation import gettext as _

from apps.capa.evidence import Period
from apps.inspections.judging.criteria import NOT_CALCULABLE
from apps.inspections.models import LabInvestigation, ReportableResult, TrendPoint
from apps.products import trends
from apps.products.models import Batch, Characteristic, Stage

_MATCHES = (
    "(point.card_id, point.characteristic_id, point.number) = (r.card_id, r.characteristic_id, r.number)"
)
# Ids commit out of order, so values get their cursor here, from one reader at a time, after they have committed.
_CATCH_UP = f"""
    SELECT pg_advisory_xact_lock(hashtextextended('trend ' || %(test)s, 0));
    DELETE FROM inspections_trendpoint AS point WHERE characteristic_id = %(test)s
        AND NOT EXISTS (SELECT FROM inspections_reportableresult AS r WHERE {_MATCHES});
    INSERT INTO inspections_trendpoint (card_id, characteristic_id, number)
    SELECT card_id, characteristic_id, number FROM inspections_reportableresult AS r
    WHERE characteristic_id = %(test)s AND number IS NOT NULL
        AND NOT EXISTS (SELECT FROM inspections_trendpoint AS point WHERE {_MATCHES})
    ORDER BY measured_at, card_id ON CONFLICT DO NOTHING
"""
_POINTS = f"""
    SELECT r.measured_at, card.batch_id, r.number, point.id
    FROM inspections_trendpoint AS point JOIN inspections_reportableresult AS r ON {_MATCHES}
        JOIN inspections_inspectioncard AS card ON card.id = point.card_id
    WHERE point.characteristic_id = %s AND card.stage = %s AND point.id > %s ORDER BY point.id LIMIT %s
"""


class ReportableValues(trends.Source):
    @transaction.atomic
    def points(
        self, characteristic: Characteristic, stage: str, after: int = 0, limit: int | None = None
    ) -> list[trends.Point]:
        with connection.cursor() as cursor:
            for statement in _CATCH_UP.split(";"):
                cursor.execute(statement, {"test": characteristic.pk})
            cursor.execute(_POINTS, [characteristic.pk, str(stage), after, limit])
            return [trends.Point(*row) for row in cursor.fetchall()]

    def latest(
        self, characteristic: Characteristic, stage: str, count: int, period: trends.Period | None = None
    ) -> list[trends.Value]:
        results = characteristic.reportables.filter(card__stage=stage, number__isnull=False)
        results = results.filter(measured_at__range=period) if period else results
        newest = results.order_by("-measured_at", "-card_id").values_list("measured_at", "number")[:count]
        return cast(list[trends.Value], list(newest)[::-1])

    def cursor_of(self, characteristic: Characteristic, stage: str, batch_id: int) -> float:
        own = characteristic.reportables.filter(card__batch=batch_id, card__stage=stage, number__isnull=False)
        point = TrendPoint.objects.filter(
            **{name: OuterRef(name) for name in ("card", "characteristic", "number")}
        )
        return max(
            (cursor or inf for cursor in own.values_list(Subquery(point.values("pk")), flat=True)), default=0
        )

    def revision_of(self, characteristic: Characteristic) -> str:
        return "{count}:{last}".format(
            **characteristic.reportables.aggregate(count=Count("pk"), last=Max("pk"))
        )

    @transaction.atomic
    def flag(self, cursors: Collection[int]) -> None:
        Batch.lock_all(TrendPoint.objects.filter(pk__in=cursors).values_list("card__batch", flat=True))
        with connection.cursor() as cursor:
            cursor.execute(
                "UPDATE inspections_reportableresult AS r SET is_flagged = true "
                f"FROM inspections_trendpoint AS point WHERE point.id = ANY (%s) AND {_MATCHES}",
                [list(cursors)],
            )


def standing_failure() -> Exists:
    """Match a reportable result whose test has a failure that was not invalidated, whatever is reported."""
    failures = LabInvestigation.objects.filter(
        card=OuterRef("card"), characteristic=OuterRef("characteristic")
    )
    return Exists(failures.exclude(status=LabInvestigation.Status.INVALIDATED))


def has_failed() -> Q:
    """Match a reportable result that counts as out of specification. Imported history has no investigations."""
    return Q(verdict="fail") | Q(standing_failure())


def is_bound() -> Q:
    """Match a reportable result that holds a value such as `>3000`, `<0.05` or `ND`."""
    # The pattern is slow, and most results are one number that begins with a digit.
    is_one_number = Q(Range(Ord("text"), (ord("0"), ord("9"))), ~Q(text__contains=","))
    is_no_number = ~is_one_number & Q(text__regex=r"(^|, )[^-−+.0-9]") & ~Q(text=NOT_CALCULABLE)
    return is_no_number & ~Q(characteristic__kind=Characteristic.Kind.CHOICE)


def figures(characteristic: Characteristic, period: Period) -> dict[str, Any]:
    """Summarise a period. Stages are kept apart, since their limits and samples differ."""
    measures = {
        _("Batches tested"): Count("pk"),
        _("Out of specification"): Count("pk", filter=has_failed()),
        _("Not judged"): Count("pk", filter=Q(verdict="undetermined")),
        _("Given only as a bound"): Count("pk", filter=is_bound()),
        _("Out of trend"): Count("pk", filter=Q(is_out_of_trend=True)),
        _("Mean"): Avg("number"),
        _("Standard deviation"): StdDev("number", sample=True),
        _("Lowest"): Min("number"),
        _("Highest"): Max("number"),
    }
    results = ReportableResult.objects.filter(
        characteristic=characteristic, measured_at__gte=period.start, measured_at__lt=period.end
    )
    stages = sorted(set(characteristic.limits.values_list("stage", flat=True)))
    found: dict[str, Any] = {}
    if period.follows_a_change:
        made_earlier = Q(card__batch__manufactured_on__lt=period.start.date())
        found[_("Left out, as their batches were made before")] = results.filter(made_earlier).count() or None
        results = results.exclude(made_earlier)
    for stage in stages:
        values = results.filter(card__stage=stage).aggregate(
            **{f"m{n}": how for n, how in enumerate(measures.values())}
        )
        suffix = f" ({Stage(stage).label})" if len(stages) > 1 else ""
        found |= {f"{label}{suffix}": values[f"m{n}"] for n, label in enumerate(measures)}
    return {label: value for label, value in found.items() if value is not None}
