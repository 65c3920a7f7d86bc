"""How a supplier's lots have fared."""

from datetime import date, timedelta
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.suppliers.models import Receipt
from qms import sdk

HEADINGS = {
    "lots": _("Lots"),
    "released": _("Released"),
    "rejected": _("Rejected"),
    "rejected_percent": _("Rejected, % of those decided"),
    "failed_samples": _("Samples not accepted"),
    "cases": _("Nonconformances"),
}


def a_year_ago() -> date:
    return timezone.localdate() - timedelta(days=365)


def _is_about_the_lot(link: str) -> Q:
    """A link made in error, or moved to another case, says nothing of the lot."""
    return Q(**{f"{link}__decision__in": ["", "no_impact", "reject"]})


def scores(receipts: QuerySet[Receipt], *by: str) -> list[dict[str, Any]]:
    """Count the lots, in one query, for each value of the fields `by`. Those registered in error are left out."""
    counting = [status for status in sdk.Nonconformance.Status.values if status != "cancelled"]
    link = "batch__affected_by"
    is_a_case = _is_about_the_lot(link) & Q(**{f"{link}__nonconformance__status__in": counting})
    rows: list[dict[str, Any]] = list(
        receipts.exclude(batch__status="cancelled")
        .values(*by)
        .annotate(
            lots=Count("pk", distinct=True),
            released=Count("pk", Q(batch__status="released"), distinct=True),
            rejected=Count("pk", Q(batch__status="rejected"), distinct=True),
            failed_samples=Count("pk", Q(outcome=Receipt.Outcome.REJECTED), distinct=True),
            cases=Count(f"{link}__nonconformance", is_a_case, distinct=True),
        )
        .order_by(*by)
    )
    for row in rows:
        decided = row["released"] + row["rejected"]
        row["rejected_percent"] = round(100 * row["rejected"] / decided, 1) if decided else None
    return rows


def cases_of(receipts: QuerySet[Receipt]) -> QuerySet[sdk.Nonconformance]:
    lots = receipts.exclude(batch__status="cancelled").values("batch")
    linked = sdk.Nonconformance.objects.filter(_is_about_the_lot("affected"), affected__batch__in=lots)
    return sdk.Nonconformance.objects.filter(pk__in=linked.values("pk")).exclude(status="cancelled")
