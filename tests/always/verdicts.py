"""Judging stored values again, from the written rules and with none of the product's code."""

from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal
from statistics import mean

from tests.always.facts import rows

COUNTS = {"0 of 200": "pass", "9 of 200": "fail"}
"""Defects in a lot of 5,000 at an AQL of 1.0. The normal, tightened and reduced plans all agree on these."""


def rounded(number, limit):
    return number.quantize(Decimal(limit), ROUND_HALF_UP)


def verdict(text, lower, upper):
    """Round half up to the limit's decimals and compare inclusively. A bound counts only where it settles it."""
    if text in COUNTS:
        return COUNTS[text]
    if text[0] in "<>":
        bound = Decimal(text[1:])
        if text[0] == ">":
            return "fail" if upper and bound >= Decimal(upper) else "undetermined"
        if lower:
            return "fail" if bound <= Decimal(lower) else "undetermined"
        return "pass" if not upper or bound <= Decimal(upper) else "undetermined"
    if not text[-1].isdigit():
        return "undetermined"
    is_low = lower and rounded(Decimal(text), lower) < Decimal(lower)
    return "fail" if is_low or (upper and rounded(Decimal(text), upper) > Decimal(upper)) else "pass"


def is_possible(text, limit):
    """A calculated value has no range of its own: it is its inputs that are queried and confirmed."""
    if limit.formula or text in COUNTS or text[0] in "<>" or not text[-1].isdigit():
        return True
    return Decimal(text) >= 0 and (limit.rule != "dissolution" or Decimal(text) <= 150)


def passes(texts, limit):
    """Say whether the values of one determination, in the order of their replicates, meet the limit."""
    if limit.rule != "dissolution":
        verdicts = [verdict(text, limit.lower, limit.upper) for text in texts]
        return "fail" not in verdicts and verdicts[: limit.replicates] == ["pass"] * limit.replicates
    q, units = Decimal(limit.q), [Decimal(text) for text in texts]
    if len(units) >= 6 and min(units[:6]) >= q + 5:
        return True
    if len(units) >= 12 and rounded(mean(units[:12]), q) >= q and min(units[:12]) >= q - 15:
        return True
    is_near = sum(unit < q - 15 for unit in units[:24]) <= 2 and min(units) >= q - 25
    return len(units) >= 24 and rounded(mean(units[:24]), q) >= q and is_near


def results(**where):
    """Return the results that were neither invalidated nor withdrawn, the corrected ones among them."""
    found = rows("Result", invalidations=None, **where).select_related(
        "limit", "card__batch", "characteristic"
    )
    gone = {each.pk for word in words(("withdrawn",)) for each in word.results.all()}
    return [result for result in found if result.pk not in gone]


def words(kinds, **where):
    """Return what second people have signed about results."""
    return [each for each in rows("Assessment", **where) if getattr(each, "kind", "assessed") in kinds]


def determinations(batch, limit):
    """Return the current values of each run of a test, by the run's number."""
    runs = defaultdict(list)
    current = results(
        card__batch=batch, card__stage=limit.stage, characteristic=limit.characteristic_id, corrections=None
    )
    for result in sorted(current, key=lambda result: result.replicate):
        runs[result.determination].append(result)
    return dict(runs)


def failing(**where):
    """Return the single values that are outside the limit that judged them, and that still count."""
    return [
        result
        for result in results(limit__isnull=False, **where)
        if result.limit.rule != "dissolution"
        and verdict(result.value, result.limit.lower, result.limit.upper) == "fail"
    ]
