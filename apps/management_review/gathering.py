"""What a review says of other records, as plain text that can be stored and signed."""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from frame.metrics.figures import Figure, figures_of, in_words, remarks_on
from frame.metrics.scope import Scope
from frame.records.display import plain


def gather(review: Any) -> dict[str, Any]:
    scope = Scope(review.period)
    return {
        "counted_on": plain(timezone.localdate()),
        "remarks": remarks_on(scope),
        "figures": [_figure(each) for each in figures_of(scope)],
        "follow_up": _decisions(review.to_follow_up()),
        "decisions": _decisions(review.decided().exclude(status__in=["dropped", "cancelled"])),
    }


def _figure(figure: Figure) -> dict[str, Any]:
    metric, total = figure.metric, figure.total
    return {
        "key": metric.key,
        "topic": str(metric.topic),
        "label": str(metric.label),
        "meaning": str(metric.meaning),
        "is_chart": figure.is_chart,
        "is_todays": metric.is_todays,
        "text": figure.text,
        "basis": figure.basis,
        "url": total.selection.url if total else "",
        "before": figure.before_text,
        "before_basis": figure.before_basis,
        "target": figure.target_text,
        "meets_target": figure.meets_target,
        "notes": figure.notes,
        "unit": str(metric.unit),
        "details": [[label, in_words(None, tally.value)] for label, tally in figure.details],
    }


def _decisions(decisions: QuerySet[Any]) -> list[dict[str, Any]]:
    return [
        {
            "number": each.number,
            "url": each.get_absolute_url(),
            "review": each.review.number,
            "what": each.description,
            "owner": str(each.owner),
            "due_on": plain(each.due_on),
            "status": each.status,
            "standing": _standing(each),
            "ended_on": plain(each.ended_on),
            "outcome": each.outcome,
        }
        for each in decisions.select_related("review", "owner").order_by("pk")
    ]


def _standing(decision: Any) -> str:
    is_late = (decision.ended_on or timezone.localdate()) > decision.due_on
    late = {"open": _("Overdue"), "done": _("Done late")}
    return str((is_late and late.get(decision.status)) or decision.get_status_display())
