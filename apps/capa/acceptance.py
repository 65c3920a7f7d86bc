"""What people did with the advisor's suggestions, month by month."""

from collections import defaultdict
from typing import Any

from django.db.models import Count

from apps.capa.models import SuggestionOutcome


def acceptance_by_month() -> list[dict[str, Any]]:
    """Return the count of each outcome for each month and target, oldest first."""
    # By day, the index alone answers, in its own order.
    days = SuggestionOutcome.objects.values_list("decided_on", "target", "outcome").annotate(count=Count("*"))
    months: dict[Any, dict[str, int]] = defaultdict(
        lambda: dict.fromkeys(SuggestionOutcome.Outcome.values, 0)
    )
    for day, target, outcome, count in days:
        months[day.replace(day=1), target][outcome] += count
    return [
        {"month": f"{month:%Y-%m}", "target": target, **counts, "accepted_percent": _accepted_percent(counts)}
        for (month, target), counts in sorted(months.items())
    ]


def _accepted_percent(counts: dict[str, int]) -> float | None:
    decided = counts["accepted"] + counts["partly"] + counts["overridden"]
    return round(100 * counts["accepted"] / decided, 1) if decided else None
