"""How one test is judged: each value by itself, and the replicates of a determination together."""

from collections.abc import Iterable, Mapping
from decimal import Context, Decimal, localcontext
from functools import lru_cache

from apps.inspections.judging import staged
from apps.inspections.judging.counts import Counting, Lot
from apps.inspections.judging.judgement import Judgement, mean_of
from apps.inspections.judging.values import EXACT, MAX_DIGITS, Value, read_choice, read_number
from apps.inspections.judging.verdicts import FAIL, PASS, UNDETERMINED, Bounds, exactly, rounded, written
from apps.products.formulas import parse_formula
from apps.products.models import Characteristic, Limit
from frame.records.refusals import Refused

NOT_CALCULABLE = "not calculable"
_SHOWN = Context(prec=15)
_KEPT = Context(prec=MAX_DIGITS - 2)


def _decimal(text: str) -> Decimal | None:
    return Decimal(text) if text else None


def _inside(limit: Decimal | None, steps: int) -> Decimal | None:
    """Results are rounded to a limit's decimals, so “below 0.25” is “at most 0.24”."""
    if limit is None or not steps:
        return limit
    return limit + Decimal(steps).scaleb(limit.as_tuple().exponent)  # type: ignore[arg-type]


class Criteria:
    """A characteristic with its limit, read once. Without a limit, every value is undetermined."""

    def __init__(
        self, characteristic: Characteristic, limit: Limit | None = None, lot: Lot | None = None
    ) -> None:
        self.characteristic, self.limit = characteristic, limit
        rules = limit or Limit()
        self.characteristic_id, self.limit_id, self.unit = characteristic.pk, rules.pk, characteristic.unit
        self.method, self.rule, self.below_limit = rules.method, rules.rule, rules.below_limit
        self.written_bounds = lower, upper = _decimal(rules.lower), _decimal(rules.upper)
        self.bounds = Bounds(_inside(lower, rules.excludes_lower), _inside(upper, -rules.excludes_upper))
        self.alert = Bounds(_decimal(rules.alert_lower), _decimal(rules.alert_upper))
        self.has_alert = self.alert != Bounds()
        self.lod, self.loq, self.q = _decimal(rules.lod), _decimal(rules.loq), _decimal(rules.q)
        self.target = _decimal(rules.uniformity_target)
        self.accepted = {answer.strip().casefold() for answer in rules.accepted}
        self.is_choice = characteristic.kind == Characteristic.Kind.CHOICE
        self.is_calculated = characteristic.kind == Characteristic.Kind.CALCULATED
        self.formula = parse_formula(rules.formula) if rules.formula else None
        self.is_staged = rules.rule in staged.SIZES
        self.sizes = staged.SIZES.get(rules.rule, (rules.replicates,))
        """How many values each stage of the test takes in all."""
        self.is_single = self.sizes == (1,)
        self.counting = Counting(rules, lot) if rules.rule == Limit.Rule.SAMPLING else None

    def slot(self, replicate: int | None) -> int | None:
        """Return a replicate's place in its determination: in a test of two, the third begins another."""
        return (replicate - 1) % self.sizes[-1] + 1 if replicate and self.limit else replicate

    def read(self, text: str) -> Value:
        if self.counting:
            return self.counting.read(text)
        if self.is_choice:
            return read_choice(text, self.characteristic.options)
        return read_number(text, self.unit, self.lod, self.loq)

    def reread(self, text: str, unit: str) -> Value:
        """Read a stored value. Its characteristic may have changed while no specification rested on it."""
        try:
            return self.read(text) if unit == self.unit else Value(text)
        except Refused:
            return Value(text)

    def judge_value(self, value: Value) -> tuple[str, str]:
        """Return what is reported of one value, and its verdict. A unit of a staged test has none of its own."""
        if self.counting:
            return value.text, self.counting.judge(value).verdict
        if self.limit is None or self.is_staged:
            is_rounded = self.q is not None and value.is_exact
            return Bounds(self.q).reported(value) if is_rounded else value.text, UNDETERMINED
        if self.is_choice:
            return value.text, PASS if value.text.casefold() in self.accepted else FAIL
        if value.number is None and not value.sign:
            return value.text, UNDETERMINED
        # “<0.25” meets the limit “<0.25”.
        is_at_limit = value.sign in ("<", ">") and value.number in self.written_bounds
        bounds = Bounds(*self.written_bounds) if is_at_limit else self.bounds
        return bounds.reported(value), bounds.verdict(value)

    def judge(self, values: Mapping[int, Value]) -> Judgement:
        """Judge a determination from its values by replicate number, whatever the order in which they came."""
        if self.is_staged:
            return staged.dissolution(values, self.q) if self.q else staged.uniformity(values, self.target)
        size = self.sizes[0]
        if size == len(values) == 1 and (only := values.get(1)):
            if self.counting:
                return self.counting.judge(only)
            return _judged_alone(self, only)
        planned = [values[replicate] for replicate in range(1, size + 1) if replicate in values]
        is_complete = len(planned) == size
        every = {replicate: self.judge_value(values[replicate]) for replicate in sorted(values)}
        # A value beyond those that the limit calls for is not reported, unless it fails.
        judged = [
            one for replicate, one in every.items() if replicate <= size or one[1] == FAIL or not self.limit
        ]
        verdicts = {verdict for _text, verdict in judged}
        # Rounding keeps order, so a mean is within the limits whenever each of its preparations is.
        verdict = FAIL if FAIL in verdicts else PASS if is_complete and verdicts == {PASS} else UNDETERMINED
        mean = mean_of([value.trended(self.below_limit) for value in planned]) if is_complete else None
        each = ", ".join(text for text, _verdict in judged)
        if mean is not None and self.rule == Limit.Rule.MEAN and all(value.is_exact for value in planned):
            watched = [Value(written(_SHOWN.plus(mean)), mean)]
            text, note = self.bounds.reported(watched[0]), each
        else:
            watched, text, note = planned, each, ""
        is_out_of_trend = verdict == PASS and any(self.alert.verdict(value) == FAIL for value in watched)
        return Judgement(verdict, text, note, mean, size, is_complete, is_out_of_trend)

    def calculate(self, inputs: Mapping[str, Iterable[Value]]) -> str:
        """Apply the formula to the unrounded mean of each input's values."""
        assert self.formula
        means = {
            code: mean_of([value.counted(self.below_limit) for value in values])
            for code, values in inputs.items()
        }
        known = {code: mean for code, mean in means.items() if mean is not None}
        if len(known) < len(means):
            return NOT_CALCULABLE
        try:
            with localcontext(EXACT):
                # Far more digits than are kept, so that a / 3 * 3 comes back as a.
                number = _KEPT.plus(self.formula(known))
            shortest = EXACT.normalize(rounded(number, Decimal(1).scaleb(-MAX_DIGITS)))
            return self.read(exactly(shortest).text).text
        except (ArithmeticError, Refused):
            return NOT_CALCULABLE


@lru_cache(maxsize=16384)
def _judged_alone(criteria: Criteria, value: Value) -> Judgement:
    text, verdict = criteria.judge_value(value)
    is_out_of_trend = criteria.has_alert and verdict == PASS and criteria.alert.verdict(value) == FAIL
    return Judgement(verdict, text, "", value.trended(criteria.below_limit), 1, True, is_out_of_trend)
