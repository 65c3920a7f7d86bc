"""The shelf life that a protocol's long-term results support, for each pack, condition and test."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext_lazy as _

import analytics
from apps.stability.models import Protocol, Storage, Study
from apps.stability.series import Series, read_series

if TYPE_CHECKING:
    from analytics.stability.shelf_life import ShelfLife

MODELS = {
    "pooled": _("One line for all"),
    "common_slope": _("A common slope"),
    "separate": _("A line for each batch"),
}
COLUMNS = {
    _("Test"): 2.6,
    _("Limit"): 1.7,
    _("Batches"): 1.2,
    _("Model"): 2.6,
    _("Bound meets limit"): 1.5,
    _("Supports"): 1.4,
    _("Notes"): 3,
}
METHOD = _(
    "By ICH Q1E, from every valid long-term value. "
    "Slopes, then intercepts, are pooled unless p is below 0.25. The bound is "
    "the 95 % confidence bound of the mean, one-sided for one limit. "
    "A test supports at most twice the months observed in three batches, "
    "at most 12 beyond them, and nothing past the last time point before a failure. All figures are in months."
)
LEAST_TIME_POINTS = 3
PRIMARY_BATCHES = 3
"""A period counts as observed once so many batches have reached it, or all if there are fewer."""
Curve = list[tuple[float, float]]


@dataclass
class Estimate:
    series: list[Series]
    has_changed: bool
    """Whether the pack showed a significant change away from long-term storage."""
    fit: "ShelfLife | None" = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.latest = max(self.series, key=lambda each: each.limit.specification_id)
        self.used = [each for each in self.series if len(dict(each.pairs)) >= LEAST_TIME_POINTS]
        self.is_fitted = any(end is not None for end in self.latest.ends)
        if not self.is_fitted:
            self.notes.append(str(_("No line is fitted to this kind of test.")))
        elif left_out := [each.study.batch.number for each in self.series if each not in self.used]:
            self.notes.append(
                _("Left out of the line, with under three time points: %(batches)s.")
                % {"batches": ", ".join(left_out)}
            )
        if self.is_fitted and self.used:
            rows = [(*pair, each.study.batch.number) for each in self.used for pair in each.measurements]
            self.fit = analytics.shelf_life(*zip(*rows, strict=True), *self.latest.ends)
        values = [value for each in self.series for value in each.values]
        self.failed_at = min((value.months for value in values if value.verdict == "fail"), default=math.inf)
        self.passed_until = max(
            (value.months for value in values if value.verdict == "pass" and value.months < self.failed_at),
            default=0,
        )
        counts = (
            (
                _("Undetermined, and left out: %(count)d."),
                sum(value.verdict == "undetermined" for value in values),
            ),
            (
                _("Given as a bound: %(count)d."),
                sum(value.text[:1] in "<>N" for value in values) * self.is_fitted,
            ),
            (_("Failed: %(count)d."), sum(value.verdict == "fail" for value in values)),
        )
        self.notes += [words % {"count": count} for words, count in counts if count]
        if self.has_changed:
            self.notes.append(str(_("After a significant change, nothing is extrapolated.")))

    @property
    def title(self) -> str:
        return f"{self.latest.limit.name}, {self.latest.condition}, {self.latest.study.pack}"

    @property
    def supports(self) -> int:
        """The longest shelf life that may be proposed."""
        covered = self.used if self.fit else self.series
        observed = sorted((each.values[-1].months for each in covered), reverse=True)[:PRIMARY_BATCHES][-1]
        may_extrapolate = (self.fit or not self.is_fitted) and not self.has_changed
        longest = min(2 * observed, observed + 12) if may_extrapolate else observed
        most = math.floor(min(longest, self.fit.months if self.fit else math.inf))
        return min(most, math.floor(self.passed_until)) if self.failed_at < math.inf else most

    def row(self) -> list[str]:
        fit, model, meets = self.fit, "", ""
        if fit:
            tests = ((_("slopes"), fit.slopes), (_("intercepts"), fit.intercepts))
            model = "; ".join(
                [str(MODELS[fit.model]), *(f"{name} p = {test.p:.2g}" for name, test in tests if test)]
            )
            meets = f"{fit.months:.2f}" if math.isfinite(fit.months) else str(_("Never"))
            meets += f" ({fit.batch})" if fit.batch and math.isfinite(fit.months) else ""
        count = len(self.used if fit else self.series)
        return [
            self.title,
            self.latest.limit.requirement,
            str(count),
            model,
            meets,
            str(self.supports),
            " ".join(self.notes),
        ]

    def curves(self) -> tuple[Curve, list[Curve], list[Curve]]:
        """Return the line that decides, its bounds and the limits, as far as is worth drawing."""
        fit = self.fit
        assert fit
        end = max(fit.observed, min(1.15 * fit.months, 2 * fit.observed))
        grid = [end * step / 40 for step in range(41)]
        line = fit.lines.get(fit.batch) or next(iter(fit.lines.values()))
        sides = [
            (side, limit)
            for side, limit in zip(("lower", "upper"), self.latest.ends, strict=True)
            if limit is not None
        ]
        return (
            [(month, line.at(month)) for month in (0, end)],
            [[(month, fit.bound(month, side)) for month in grid] for side, _limit in sides],
            [[(0, limit), (end, limit)] for _side, limit in sides],
        )


def series_of(protocol: Protocol) -> list[Series]:
    return read_series(Study.standing().filter(protocol=protocol).select_related("batch", "protocol"))


def evaluate(series: list[Series]) -> list[Estimate]:
    grouped: dict[Any, list[Series]] = defaultdict(list)
    for each in series:
        if each.condition.storage == Storage.LONG_TERM:
            grouped[each.subject].append(each)
    changed = {
        each.study.pack for each in series if each.condition.storage != Storage.LONG_TERM and each.has_changed
    }
    return [Estimate(group, group[0].study.pack in changed) for group in grouped.values()]
