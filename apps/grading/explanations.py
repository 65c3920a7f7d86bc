"""Why a prediction is what it is, in the tests' own units."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from analytics.contract import LabelledCards
from analytics.wording import significant
from apps.grading.models import Grade

USUAL = (0.1, 0.9)
"""The quantiles between which a class's values count as usual."""


def usual_values(cards: LabelledCards) -> dict[str, list[list[float] | None]]:
    """Return, for each class and input, the low and high end of what is usual, and the mean. A version keeps them."""
    labels = np.array(cards.labels)
    return {label: list(map(_usual, cards.values[labels == label].T)) for label in sorted(set(cards.labels))}


def _usual(column: np.ndarray) -> list[float] | None:
    known = column[~np.isnan(column)]
    if not len(known):
        return None
    return [significant(each, 6) for each in (*np.quantile(known, USUAL, method="nearest"), known.mean())]


@dataclass(frozen=True)
class Reason:
    input: str
    value: str
    usual: dict[str, str]
    """By class. Empty for a version that did not keep it."""
    share: float
    """Of all that the inputs weighed, from −1 to 1. Above 0 it speaks for the prediction."""
    note: str


def reasons_for(grade: Grade) -> list[Reason]:
    """Return the inputs that had a part in it, the weightiest first."""
    settings, total = grade.version.settings, sum(map(abs, grade.parts)) or 1
    side, notes = -1 if grade.score < 0 else 1, grade.notes or [""] * len(grade.parts)
    reasons = []
    for place, (column, value, part) in enumerate(
        zip(settings["_columns"], grade.values, grade.parts, strict=True)
    ):
        if notes[place] or abs(part) >= total / 200:
            is_answer = column["answer"] is not None
            usual = {
                label: _range(each[place], is_answer) for label, each in settings.get("_usual", {}).items()
            }
            reasons.append(
                Reason(column["name"], _value(value, is_answer), usual, side * part / total, notes[place])
            )
    return sorted(reasons, key=lambda reason: -abs(reason.share))


def main_reasons(grade: Grade, most: int = 3) -> str:
    """Give a line to each of the inputs that spoke most for it, beside what is usual for a good card."""
    good, lines = grade.version.settings["good_class"], []
    for reason in [each for each in reasons_for(grade) if each.share > 0][:most]:
        beside = reason.note or (
            reason.usual.get(good) and _("good cards: %(usual)s") % {"usual": reason.usual[good]}
        )
        lines.append(f"{reason.input}: {reason.value}" + (f" ({beside})" if beside else ""))
    return "\n".join(filter(None, [grade.statement, *lines]))


def _value(value: float | None, is_answer: bool) -> str:
    if value is None:
        return _("no value")
    return (_("yes") if value else _("no")) if is_answer and value in (0, 1) else f"{value:.6g}"


def _range(usual: Any, is_answer: bool) -> str:
    if usual is None:
        return ""
    low, high, mean = usual
    if is_answer:
        return _("yes in %(share).0f %%") % {"share": 100 * mean}
    return f"{low:g}" if low == high else _("%(low)g to %(high)g") % {"low": low, "high": high}
