"""Counts of defects in a sample, which a sampling plan judges."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _

from analytics.sampling.plans import HIGHEST_PERCENT, SamplingPlan, sampling_plan
from apps.inspections.judging.judgement import Judgement
from apps.inspections.judging.values import Value
from apps.inspections.judging.verdicts import FAIL, PASS, UNDETERMINED, Bounds
from apps.products.models import Limit
from frame.records.refusals import Refused
from frame.registry import Hook

_COUNT = re.compile(r"([0-9]{1,9}) ?(?:/|of|out of|in) ?([1-9][0-9]{0,8})", re.IGNORECASE)


class Lot(NamedTuple):
    units: int
    severity: str

    def plan_for(self, limit: Limit) -> SamplingPlan:
        return sampling_plan(self.units, limit.aql, limit.inspection_level, self.severity)


@dataclass(frozen=True)
class LotSizes(Hook):
    """From batches' ids, how each is sampled. That must change only under the batch's lock."""

    of: Callable[[Collection[int]], Mapping[int, Lot]]


class Counting:
    """One sampled test of one lot. Without the lot's size there is no plan, and every count is undetermined."""

    def __init__(self, limit: Limit, lot: Lot | None) -> None:
        self.limit, self.lot, self.plan = limit, lot, lot.plan_for(limit) if lot else None

    def __str__(self) -> str:
        if not (self.lot and self.plan):
            return _("the lot's size is not recorded, so it has no sampling plan")
        words = _("%(severity)s inspection: sample %(n)d, accept %(accept)d, reject %(reject)d")
        severities = {"normal": _("normal"), "tightened": _("tightened"), "reduced": _("reduced")}
        return words % (self.plan._asdict() | {"severity": severities[self.lot.severity]})

    def read(self, text: str) -> Value:
        if not (found := _COUNT.fullmatch(text)):
            raise Refused(_("Write the defects found and the units inspected, such as “2 of 125”."))
        defects, units = map(int, found.groups())
        if defects > units and Decimal(self.limit.aql) <= HIGHEST_PERCENT:
            raise Refused(
                _("More units cannot be defective than were inspected. Write the defective ones first.")
            )
        return Value(f"{defects} of {units}", Decimal(defects))

    def refuse_a_short_sample(self, value: Value) -> None:
        """One that rejects the lot already is taken: further units could not save it."""
        if self.plan and _units(value) < self.plan.n and self.judge(value).verdict != FAIL:
            words = _("The sample is short: this lot needs %(n)d units, and %(units)d were inspected.")
            raise Refused(words % {"n": self.plan.n, "units": _units(value)})

    def judge(self, value: Value) -> Judgement:
        verdict, note = UNDETERMINED, str(self)
        if self.plan and value.number is not None:
            verdict, units = Bounds(upper=Decimal(self.plan.reject - 1)).verdict(value), _units(value)
            # Fewer units can prove only a failure, and more units only a pass.
            if (units < self.plan.n and verdict == PASS) or (units > self.plan.n and verdict == FAIL):
                words = _("%(plan)s; correct it to the count among exactly %(n)d units")
                verdict, note = UNDETERMINED, words % {"plan": note, "n": self.plan.n}
            elif verdict == PASS and self.lot and units > self.lot.units:
                words = _("%(plan)s; the lot has only %(units)d units, so correct the count or its size")
                verdict, note = UNDETERMINED, words % {"plan": note, "units": self.lot.units}
        return Judgement(verdict, value.text, note, value.number)


def _units(value: Value) -> int:
    return int(value.text.rpartition(" ")[2])
