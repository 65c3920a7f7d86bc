"""The results of studies, as a series for each study, condition and test."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from apps.stability.models import Pull, Study
from qms import sdk

SIGNIFICANT_CHANGE = 0.05


class Value(NamedTuple):
    pull: Pull
    months: float
    number: float | None
    text: str
    verdict: str
    limit: Any
    repeats: list[float] | None
    """Each value, where the test was measured more than once."""


@dataclass
class Series:
    study: Study
    condition: Any
    code: str
    values: list[Value]
    """In order of age."""

    @property
    def limit(self) -> Any:
        """The limit that judged the latest result."""
        return self.values[-1].limit

    @property
    def ends(self) -> tuple[float | None, float | None]:
        """The lower and the upper limit of the mean. For dissolution the lower is Q."""
        lower, upper = self.limit.lower or self.limit.q, self.limit.upper
        return float(lower) if lower else None, float(upper) if upper else None

    @property
    def pairs(self) -> list[tuple[float, float]]:
        return [(value.months, value.number) for value in self.values if value.number is not None]

    @property
    def measurements(self) -> list[tuple[float, float]]:
        """As `pairs`, with each replicate and retest on its own."""
        numbered = [value for value in self.values if value.number is not None]
        return [
            (value.months, number) for value in numbered for number in value.repeats or [value.number or 0]
        ]

    def change_at(self, value: Value) -> float | None:
        """Return the assay's change from its initial result, as a share, if that is a significant change."""
        initial = self.values[0]
        if (
            self.code != self.study.protocol.assay.lower()
            or initial.pull.months
            or not initial.number
            or value.number is None
        ):
            return None
        change = value.number / initial.number - 1
        return change if round(abs(change), 9) >= SIGNIFICANT_CHANGE else None

    @property
    def has_changed(self) -> bool:
        """Whether it shows what ICH Q1A calls a significant change: a failure, or 5 % in the assay."""
        return any(value.verdict == "fail" or self.change_at(value) for value in self.values)

    @property
    def subject(self) -> tuple[int, str, str, str]:
        """What the series of comparable studies share."""
        return self.study.protocol_id, self.study.pack, self.condition.name, self.code


def read_series(studies: Iterable[Study]) -> list[Series]:
    """Return them in the order in which the studies began, in a fixed number of queries.

    A condition with no result of its own at month 0 starts from the study's initial result.
    """
    by_id = {study.pk: study for study in studies}
    found = Pull.objects.filter(study__in=by_id, sample__isnull=False).select_related("condition", "sample")
    pulls = {pull.sample_id: pull for pull in found if pull.sample_id}
    for pull in pulls.values():
        pull.study = by_id[pull.study_id]
    results = sdk.ReportableResult.objects.filter(card__sample__in=pulls, limit__isnull=False).order_by(
        "limit", "pk"
    )
    rows = list(results.values_list("card__sample", "number", "text", "verdict", "limit"))
    limits = sdk.Limit.objects.select_related("characteristic").in_bulk({row[-1] for row in rows})
    repeats = sdk.repeated_values(pulls)
    ages = {sample: pull.age for sample, pull in pulls.items()}
    grouped: dict[tuple[int, str, str], list[Value]] = defaultdict(list)
    initial: dict[tuple[int, str], Value] = {}
    for sample, number, text, verdict, limit in rows:
        pull, code = pulls[sample], limits[limit].characteristic.code.lower()
        value = Value(
            pull,
            ages[sample],
            number,
            text,
            verdict,
            limits[limit],
            repeats.get((sample, limits[limit].characteristic_id)),
        )
        grouped[pull.study_id, pull.condition.name, code].append(value)
        if pull.months == 0:
            initial.setdefault((pull.study_id, code), value)
    series = []
    for (study, _condition, code), values in grouped.items():
        first = initial.get((study, code))
        start = [first] if first and all(value.pull.months for value in values) else []
        in_order = sorted([*start, *values], key=lambda value: value.months)
        series.append(Series(by_id[study], values[0].pull.condition, code, in_order))
    return sorted(series, key=lambda each: (each.study.started_on, each.study.pk, each.condition.pk))
