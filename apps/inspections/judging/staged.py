"""Tests that go on to more units when a stage is not met: USP <711> and USP <905>."""

from collections.abc import Callable, Mapping
from decimal import Decimal, localcontext

from django.utils.translation import gettext as _

from apps.inspections.judging.judgement import Judgement, mean_of
from apps.inspections.judging.values import EXACT, Value
from apps.inspections.judging.verdicts import FAIL, PASS, UNDETERMINED, Bounds, exactly, rounded
from apps.products.models import Limit

SIZES: dict[str, tuple[int, ...]] = {Limit.Rule.DISSOLUTION: (6, 12, 24), Limit.Rule.UNIFORMITY: (10, 30)}
ACCEPTANCE_VALUE = Bounds(upper=Decimal("15.0"))
REFERENCE = Decimal("98.5"), Decimal("101.5")
K = {10: Decimal("2.4"), 30: Decimal("2.0")}
LOWEST, HIGHEST = Decimal("0.75"), Decimal("1.25")

Stage = Callable[[list[Decimal], Decimal], tuple[bool, str, str, Decimal]]
"""From a stage's units and their mean: whether it is met, its text, its note and its number."""


def dissolution(units: Mapping[int, Value], q: Decimal) -> Judgement:
    """Judge immediate-release dissolution. Units and their mean are rounded to the decimals of Q."""
    sizes, at_least_q = SIZES[Limit.Rule.DISSOLUTION], Bounds(q)

    def stage(numbers: list[Decimal], mean: Decimal) -> tuple[bool, str, str, Decimal]:
        lowest, highest = rounded(min(numbers), q), rounded(max(numbers), q)
        has_mean = at_least_q.verdict(exactly(mean)) == PASS
        # S3's limits on single units can be broken at any stage, so `is_lost` holds them.
        is_met = {6: lowest >= q + 5, 12: has_mean and lowest >= q - 15, 24: has_mean}[len(numbers)]
        note = f"S{sizes.index(len(numbers)) + 1}: {lowest:f}–{highest:f}"
        return is_met, at_least_q.reported(exactly(mean)), note, mean

    def count_below(bound: Decimal) -> int:
        return sum(Bounds(bound).verdict(unit) == FAIL for unit in units.values())

    return _by_stages(units, sizes, stage, is_lost=count_below(q - 25) > 0 or count_below(q - 15) > 2)


def uniformity(units: Mapping[int, Value], target: Decimal | None = None) -> Judgement:
    """Judge uniformity of dosage units, in % of the label claim. A target above 101.5 % widens M's range to it."""
    sizes = SIZES[Limit.Rule.UNIFORMITY]
    references = REFERENCE[0], max(REFERENCE[1], target or REFERENCE[1])

    def stage(numbers: list[Decimal], mean: Decimal) -> tuple[bool, str, str, Decimal]:
        count = len(numbers)
        with localcontext(EXACT):
            reference = _within(mean, *references)
            deviation = (sum((number - mean) ** 2 for number in numbers) / Decimal(count - 1)).sqrt()
            acceptance = abs(reference - mean) + K[count] * deviation
            is_near = count == 10 or LOWEST * reference <= min(numbers) <= max(numbers) <= HIGHEST * reference
        is_met = is_near and ACCEPTANCE_VALUE.verdict(exactly(acceptance)) == PASS
        note = _("%(count)d units: %(low)s–%(high)s") % {
            "count": count,
            "low": min(numbers),
            "high": max(numbers),
        }
        return is_met, ACCEPTANCE_VALUE.reported(exactly(acceptance)), note, acceptance

    widest = Bounds(LOWEST * references[0], HIGHEST * references[1])
    is_lost = any(widest.verdict(unit) == FAIL for unit in units.values())
    judgement = _by_stages(units, sizes, stage, is_lost=is_lost)
    if not judgement.is_complete and judgement.size == sizes[-1]:
        known = [unit.number for unit in units.values() if unit.number is not None and not unit.sign]
        if not _thirty_could_pass(known, *references):
            return _by_stages(units, sizes, stage, is_lost=True)
    return judgement


def _thirty_could_pass(known: list[Decimal], lowest_m: Decimal, highest_m: Decimal) -> bool:
    """Whether any further units could bring 10 to 29 known ones to an acceptance value that passes.

    The best further units are all alike. If they move the mean by d, the variance of the 30 is `variance + cost·d²`.
    The acceptance value is convex in the mean, so the best allowed mean is the one nearest to the best of all.
    """
    count = len(known)
    with localcontext(EXACT):
        # The values of M that keep every known unit within 25 % of it.
        m_from, m_to = max(known) / HIGHEST, min(known) / LOWEST
        if max(m_from, lowest_m) > min(m_to, highest_m):
            return False
        mean = sum(known, Decimal(0)) / count
        variance = sum(((number - mean) ** 2 for number in known), Decimal(0)) / 29
        cost = Decimal(30 * count) / (29 * (30 - count))
        worth_moving = (variance / (K[30] ** 2 * cost**2 - cost)).sqrt()
        best = _within(_within(mean, lowest_m, highest_m), mean - worth_moving, mean + worth_moving)
        if m_from > lowest_m:
            best = max(best, m_from)
        if m_to < highest_m:
            best = min(best, m_to)
        deviation = (variance + cost * (best - mean) ** 2).sqrt()
        acceptance = abs(_within(best, lowest_m, highest_m) - best) + K[30] * deviation
    return ACCEPTANCE_VALUE.verdict(exactly(acceptance)) == PASS


def _within(number: Decimal, lowest: Decimal, highest: Decimal) -> Decimal:
    return min(max(number, lowest), highest)


def _by_stages(
    units: Mapping[int, Value], sizes: tuple[int, ...], stage: Stage, *, is_lost: bool
) -> Judgement:
    """Stop at the first stage that is met. `is_lost` says that no further unit could save the test."""
    unmet = FAIL if is_lost else UNDETERMINED
    text, note, number = "", ", ".join(units[index].text for index in sorted(units)), None
    for size in sizes:
        present = [units[index] for index in range(1, size + 1) if index in units]
        if len(present) < size:
            if is_lost:
                return Judgement(FAIL, text, note, number, size)
            wanted = _("%(count)d of %(size)d units") % {"count": len(present), "size": size}
            note = (
                _("%(note)s; next stage needed, %(wanted)s") % {"note": note, "wanted": wanted}
                if text
                else wanted
            )
            return Judgement(UNDETERMINED, text, note, None, size, is_complete=False)
        numbers = [unit.number for unit in present if unit.number is not None and not unit.sign]
        mean = mean_of(numbers)
        if mean is None or len(numbers) < size:
            return Judgement(unmet, ", ".join(unit.text for unit in present), size=size)
        is_met, text, note, number = stage(numbers, mean)
        if is_met and not is_lost:
            return Judgement(PASS, text, note, number, size)
    return Judgement(FAIL, text, note, number, sizes[-1])
