"""Each test of a product over a period: its values against their limits, and its capability."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, NamedTuple

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Case, OuterRef, Q, Value, When
from django.utils import timezone
from django.utils.translation import gettext as _

from analytics.contract import UnusableData
from apps.inspections.judging.staged import ACCEPTANCE_VALUE
from apps.inspections.models import ReportableResult, Verdict
from apps.inspections.trends import has_failed, is_bound
from apps.products.models import Characteristic, Limit, Product, Stage
from apps.products.trends import Mark
from frame.records.display import Badge
from frame.records.times import within

if TYPE_CHECKING:
    from analytics.spc.capability import Capability

FEWEST_FOR_CAPABILITY = 10
CAPABLE, BARELY_CAPABLE = 1.33, 1.0


class Point(NamedTuple):
    at: datetime
    batch_id: int
    batch: str
    value: float | None
    """Unrounded. A choice, or a result such as “ND” with no bound, has none."""
    text: str
    verdict: str
    """`fail` also where a retest is reported in place of a failure that was not invalidated."""
    is_out_of_trend: bool
    is_bound: bool
    limit: Limit | None
    """The one that judged it."""


def placed(marks: Sequence[Mark], points: list[Point]) -> dict[int, str]:
    """Return the labels of the marks that lie between two points, by the index of the later one."""
    days = [timezone.localdate(point.at) for point in points] if marks else []
    labels = defaultdict(list)
    for mark in marks:
        if 0 < (index := bisect_left(days, mark.day)) < len(days):
            labels[index].append(mark.label)
    return {index: ", ".join(each) for index, each in labels.items()}


@dataclass(frozen=True)
class Trend:
    characteristic: Characteristic
    stage: Stage
    points: list[Point]
    """One for each batch, oldest first."""
    limit: Limit | None
    """The newest of those that judged the points. Capability is against it."""
    capability: "Capability | None"
    why_no_capability: str

    @property
    def values(self) -> list[float]:
        return _values(self.points)

    @property
    def unit(self) -> str:
        return _("acceptance value") if _is_uniformity(self.limit) else self.characteristic.unit

    @property
    def failed(self) -> int:
        return sum(point.verdict == Verdict.FAIL for point in self.points)

    @property
    def out_of_trend(self) -> int:
        return sum(point.is_out_of_trend for point in self.points)

    @property
    def caveats(self) -> list[str]:
        """Say which of the batches the statistics and the chart do not show as they are."""
        counts = {
            _("not judged: %(count)d"): sum(point.verdict == Verdict.UNDETERMINED for point in self.points),
            _("given as a bound: %(count)d"): sum(point.is_bound for point in self.points),
            _("with no number to draw: %(count)d"): self.characteristic.kind != Characteristic.Kind.CHOICE
            and len(self.points) - len(self.values),
        }
        return [words % {"count": count} for words, count in counts.items() if count]

    @property
    def rating(self) -> Badge:
        """A failure outweighs any index, and an index from doubtful values earns no good word."""
        if self.failed:
            return Badge(_("Not capable"), "bad")
        if self.capability is None:
            return Badge(_("Not rated"))
        index = round(self.capability.ppk, 2)
        if index < BARELY_CAPABLE:
            return Badge(_("Not capable"), "bad")
        if index < CAPABLE:
            return Badge(_("Marginal"), "warn")
        return Badge(_("Not rated")) if self.caveats else Badge(_("Capable"), "good")


def _is_uniformity(limit: Limit | None) -> bool:
    return limit is not None and limit.rule == Limit.Rule.UNIFORMITY


def bound_of(limit: Limit | None, name: str) -> str:
    """Return one of a limit's bounds, or "". That of uniformity is the pharmacopoeia's, and no field."""
    if name == "upper" and _is_uniformity(limit):
        return str(ACCEPTANCE_VALUE.upper)
    return getattr(limit, name, "")


def product_trends(product: Product, first_day: date, last_day: date) -> list[Trend]:
    """Return a trend for each test and stage that has a reportable result on these days, in three queries."""
    return _trends(product, within("measured_at", first_day, last_day))


def latest_trends(product: Product, count: int) -> list[Trend]:
    """Return the trends of each test's latest `count` results, at a cost that the older ones do not raise."""
    latest = ReportableResult.objects.filter(characteristic=OuterRef("pk")).order_by("-measured_at")
    ids = product.characteristics.values_list(ArraySubquery(latest.values("pk")[:count]), flat=True)
    return _trends(product, Q(pk__in=[pk for of_test in ids for pk in of_test]))


def _trends(product: Product, chosen: Q) -> list[Trend]:
    tests = {test.pk: test for test in product.characteristics.all()}
    limits = Limit.objects.filter(characteristic__in=tests).select_related("characteristic", "specification")
    limits_by_id = limits.in_bulk()
    rows = (
        ReportableResult.objects.filter(chosen, characteristic__in=tests)
        .annotate(
            outcome=Case(When(has_failed(), Value(Verdict.FAIL)), default="verdict"), is_bound=is_bound()
        )
        .order_by("measured_at", "card")
        .values_list(
            *("characteristic", "card__stage", "limit", "measured_at", "card__batch", "card__batch__number"),
            *("number", "text", "outcome", "is_out_of_trend", "is_bound"),
        )
    )
    series = defaultdict(list)
    for test_id, stage, limit_id, *point in rows:
        series[test_id, stage].append(Point._make([*point, limits_by_id.get(limit_id)]))
    return [
        _trend(test, stage, series[test.pk, stage.value])
        for stage in Stage
        for test in tests.values()
        if (test.pk, stage.value) in series
    ]


def _values(points: list[Point]) -> list[float]:
    return [point.value for point in points if point.value is not None]


def _trend(test: Characteristic, stage: Stage, points: list[Point]) -> Trend:
    from analytics.spc.capability import capability  # Its SciPy would slow the start of every web process.

    limits = {point.limit for point in points if point.limit}
    limit = max(limits, key=lambda limit: limit.specification.version, default=None)
    values, found, why_not = _values(points), None, ""
    if limit and limit.rule in (Limit.Rule.DISSOLUTION, Limit.Rule.UNIFORMITY):
        why_not = _("Judged in stages")
    elif limit is None or not (limit.lower or limit.upper):
        why_not = _("No numeric limit")
    elif len(values) < FEWEST_FOR_CAPABILITY:
        why_not = _("Fewer than %(count)d values") % {"count": FEWEST_FOR_CAPABILITY}
    else:
        try:
            found = capability(values, *(float(end) if end else None for end in (limit.lower, limit.upper)))
        except UnusableData as refusal:
            why_not = str(refusal)
    return Trend(test, stage, points, limit, found, why_not)
