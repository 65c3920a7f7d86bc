"""What people did with the advisor's suggestions, month by month."""

from typing import Any

from django.db.models import Count, Q
from django.db.models.functions import TruncMonth

from apps.capa.models import SuggestionOutcome


def acceptance_by_month() -> list[dict[str, Any]]:
    """Return the count of each outcome for each month and target, oldest first."""
    counts = {name: Count("pk", filter=Q(outcome=name)) for name in SuggestionOutcome.Outcome.values}
    rows = SuggestionOutcome.objects.values("target", month=TruncMonth("decided_on")).annotate(**counts)
    tallies: list[dict[str, Any]] = [dict(row) for row in rows.order_by("month", "target")]
    for tally in tallies:
        decided = tally["accepted"] + tally["partly"] + tally["overridden"]
        tally["month"] = f"{tally['month']:%Y-%m}"
        tally["accepted_percent"] = round(100 * tally["accepted"] / decided, 1) if decided else None
    return tallies
