"""Each test of a product over a period: its values against their limits, and its capability."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

import numpy as np
from django.contrib.postgres.aggregates import ArrayAgg
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Aggregate, BinaryField, Case, FloatField, Func, OuterRef, Q, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from analytics.contract import UnusableData
from apps.inspections.judging.staged import ACCEPTANCE_VALUE
from apps.inspections.models import ReportableResult, Verdict
from apps.inspections.trends import is_bound, standing_failure
from apps.products.models import Characteristic, Limit, Product, Stage
from apps.products.trends import Mark
from frame.records.display import Badge
from frame.records.times import within

if TYPE_CHECKING:
    from analytics.spc.capability import Capability

FEWEST_FOR_CAPABILITY = 10
CAPABLE, BARELY_CAPABLE = 1.33, 1.0


POINT = np.dtype(
    [
        ("at", float),  # In seconds since 1970.
        ("batch_id", np.int64),
        ("value", float),  # Unrounded. A choice, or a result such as “ND” with no bound, has NaN.
        (
            "has_failed",
            bool,
        ),  # Also where a retest is reported in place of a failure that was not invalidated.
        ("is_unjudged", bool),
        ("is_out_of_trend", bool),
        ("is_bound", bool),
        ("limit_id", np.int64),  # The one that judged it, or 0.
    ]
)
"""A year can have a million results, so they are rows of an array rather than objects."""


class Packed(Aggregate):
    """A group's numbers as one string of bytes, which is read far sooner than a row for each."""

    template = "string_agg(float8send(%(expressions)s), '')"
    output_field = BinaryField()


def day_of(seconds: float) -> date:
    return timezone.localdate(datetime.fromtimestamp(seconds, UTC))


def placed(marks: Sequence[Mark], points: np.ndarray) -> dict[int, str]:
    """Return the labels of the marks that lie between two points, by the index of the later one."""
    labels = defaultdict(list)
    for mark in marks:
        if 0 < (index := bisect_left(points["at"], mark.day, key=day_of)) < len(points):
            labels[index].append(mark.label)
    return {index: ", ".join(each) for index, each in labels.items()}


@dataclass(frozen=True)
class Trend:
    characteristic: Characteristic
    stage: Stage
    points: np.ndarray
    """A `POINT` for each batch, oldest first."""
    limits: dict[int, Limit]
    """Those that judged the points, by id."""
    limit: Limit | None
    """The newest of those that judged the points. Capability is against it."""
    capability: "Capability | None"
    why_no_capability: str

    @property
    def values(self) -> np.ndarray:
        return _values(self.points)

    @property
    def unit(self) -> str:
        return _("acceptance value") if _is_uniformity(self.limit) else self.characteristic.unit

    @property
    def failed(self) -> int:
        return int(self.points["has_failed"].sum())

    @property
    def out_of_trend(self) -> int:
        return int(self.points["is_out_of_trend"].sum())

    @property
    def caveats(self) -> list[str]:
        """Say which of the batches the statistics and the chart do not show as they are."""
        counts = {
            _("not judged: %(count)d"): self.points["is_unjudged"].sum(),
            _("given as a bound: %(count)d"): self.points["is_bound"].sum(),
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
    """Return a trend for each test and stage that has a reportable result on these days, in four queries."""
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
    rows = ReportableResult.objects.filter(chosen, characteristic__in=tests)
    states = [Q(verdict=Verdict.FAIL), Q(verdict=Verdict.UNDETERMINED), Q(is_out_of_trend=True), is_bound()]
    bits = [Case(When(state, then=1 << place), default=0) for place, state in enumerate(states)]
    groups = rows.values("characteristic", "card__stage").annotate(
        at=Packed(Func(Value("epoch"), "measured_at", function="date_part", output_field=FloatField())),
        batch_id=Packed("card__batch"),
        value=Packed(Coalesce("number", Value(np.nan))),
        limit_id_or_0=Packed(Coalesce("limit", 0, output_field=FloatField())),
        states=Packed(reduce(add, bits)),
        cards=Packed("card"),
    )
    # Asked apart, since inside an aggregate Postgres would look for an investigation of each result in turn.
    investigated = (
        rows.filter(standing_failure()).values_list("characteristic").annotate(cards=ArrayAgg("card"))
    )
    failed_cards = dict(investigated)
    series = {(group["characteristic"], group["card__stage"]): group for group in groups}
    return [
        _trend(
            test, stage, _points(series[test.pk, stage.value], failed_cards.get(test.pk, [])), limits_by_id
        )
        for stage in Stage
        for test in tests.values()
        if (test.pk, stage.value) in series
    ]


def _points(group: Mapping[str, Any], failed_cards: list[int]) -> np.ndarray:
    def unpacked(name: str) -> np.ndarray:
        return np.frombuffer(group[name], ">f8")

    states = unpacked("states").astype(int)
    points = np.empty(len(states), POINT)
    for name in ("at", "batch_id", "value"):
        points[name] = unpacked(name)
    points["limit_id"] = unpacked("limit_id_or_0")
    for place, name in enumerate(("has_failed", "is_unjudged", "is_out_of_trend", "is_bound")):
        points[name] = states & 1 << place
    points["has_failed"] |= np.isin(unpacked("cards"), failed_cards)
    points["is_unjudged"] &= ~points["has_failed"]
    return points[np.lexsort((unpacked("cards"), points["at"]))]


def _values(points: np.ndarray) -> np.ndarray:
    return points["value"][~np.isnan(points["value"])]


def _trend(test: Characteristic, stage: Stage, points: np.ndarray, known: dict[int, Limit]) -> Trend:
    from analytics.spc.capability import capability  # Its SciPy would slow the start of every web process.

    limits = {pk: known[pk] for pk in np.unique(points["limit_id"]).tolist() if pk in known}
    limit = max(limits.values(), key=lambda limit: limit.specification.version, default=None)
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
    return Trend(test, stage, points, limits, limit, found, why_not)
