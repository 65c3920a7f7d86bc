"""The evidence for an effectiveness check. Higher apps register an `EvidenceSource` for their part."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any, Literal

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.capa.models import EffectivenessCheck, ListEntry, Nonconformance, RelatedCase
from frame.records.display import plain
from frame.records.models import Listed
from frame.registry import Hook
from frame.site.words import site_words


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    """Not included."""
    follows_a_change: bool = False
    """Then a batch that was made earlier says nothing of the change, even if it was tested in this period."""

    @classmethod
    def from_day(cls, first: date, days: int) -> "Period":
        start, end = (datetime.combine(first + timedelta(days=offset), time()) for offset in (0, days))
        return cls(timezone.make_aware(start), timezone.make_aware(end))

    def __str__(self) -> str:
        return f"{self.start.date()} – {self.end.date() - timedelta(days=1)}"


@dataclass(frozen=True)
class EvidenceSource(Hook):
    key: Literal["characteristic", "stream"]
    model: type[Listed]
    figures: Callable[[Any, Period], Mapping[Any, Any]]
    """Given the characteristic or the stream, returns its figures by their labels. Called for before and after."""


@site_words()  # A verdict compares the labels too, so a worker must word them as a page does.
def gather(check: EffectivenessCheck) -> dict[str, Any]:
    """Compare the check's period with one as long that ends on the day when the action was done."""
    assert check.ends_on
    first = check.ends_on - timedelta(days=check.days - 1)
    sources: list[tuple[Any, Any]] = [(_("Nonconformances"), lambda period: _case_counts(check, period))]
    comparison = _compare(first, check.days, [*sources, *_measures(_compared(check))])
    recurrences = _recurrences(check, Period.from_day(first, check.days)).order_by("reported_at", "pk")
    titles = dict(recurrences.values_list("number", "title"))
    return comparison | {
        "recurrences": list(titles),
        "confirmed": list(recurrences.filter(_confirmed(check)).values_list("number", flat=True)),
        "titles": titles,
    }


def before_and_after(first: date, days: int, records: Iterable[Listed]) -> dict[str, Any]:
    """Compare characteristics or streams over so many days from `first` with as many before it."""
    return _compare(first, days, _measures(records))


def _compare(first: date, days: int, measures: list[tuple[Any, Any]]) -> dict[str, Any]:
    before = Period.from_day(first - timedelta(days=days), days)
    after = replace(Period.from_day(first, days), follows_a_change=True)
    figures = []
    for subject, measure in measures:
        earlier, later = measure(before), measure(after)
        figures += [
            {
                "of": str(subject),
                "figure": str(name),
                "before": plain(earlier.get(name)),
                "after": plain(later.get(name)),
            }
            for name in {**earlier, **later}
        ]
    return {"before": str(before), "after": str(after), "figures": figures}


def _measures(records: Iterable[Listed]) -> list[tuple[Any, Any]]:
    return [
        (record, partial(source.figures, record))
        for record in records
        for source in EvidenceSource.all()
        if isinstance(record, source.model)
    ]


def _compared(check: EffectivenessCheck) -> list[Listed]:
    found: list[Listed] = [check.characteristic] if check.characteristic else []
    if check.stream and (source := EvidenceSource.find("stream")):
        found.append(source.model._default_manager.get(**{source.model.code_field: check.stream}))
    return found


def _reported_in(period: Period) -> Any:
    cases = Nonconformance.objects.filter(reported_at__gte=period.start, reported_at__lt=period.end)
    return cases.exclude(status=Nonconformance.Status.CANCELLED)


def _confirmed(check: EffectivenessCheck) -> Q:
    served = check.action.nonconformances.all()
    marked = RelatedCase.objects.filter(other__in=served, kind=RelatedCase.Kind.RECURRENCE)
    return Q(pk__in=marked.values("nonconformance"))


def _recurrences(check: EffectivenessCheck, period: Period) -> Any:
    """Return the period's cases that a person marked as recurrences, or that share a root cause."""
    served = check.action.nonconformances.all()
    causes = ListEntry.objects.filter(pk__in=served.values("root_causes"))
    cases = _reported_in(period)
    return cases.filter(Q(pk__in=cases.filter(root_causes__in=causes)) | _confirmed(check))


def _case_counts(check: EffectivenessCheck, period: Period) -> dict[str, int]:
    served, recurrences = check.action.nonconformances.all(), _recurrences(check, period)
    alike = recurrences.exclude(_confirmed(check))
    counts = {
        _("Confirmed as a recurrence"): recurrences.filter(_confirmed(check)).count(),
        _("Others with the same root cause"): alike.count(),
    }
    if served.exclude(product=None).exists():
        counts[_("Of those others, on the same product")] = alike.filter(
            product__in=served.values("product")
        ).count()
    # These may yet turn out to be recurrences.
    unexplained = _reported_in(period).filter(
        Q(category__in=served.values("category")) | Q(category=None), root_causes=None
    )
    return counts | {_("Without a root cause, in the same category or in none yet"): unexplained.count()}
