"""Why a value is undetermined: it cannot be true, or it does not say enough to be judged."""

from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.inspections.judging.criteria import Criteria
from apps.inspections.judging.values import BELOW, Value
from apps.inspections.judging.verdicts import UNDETERMINED
from apps.products.models import Limit


def query(limit: Limit, value: Value, measured_at: datetime, made_at: datetime | None) -> str:
    """Say what cannot be true of a measurement, or return the empty text."""
    text, number, sign = value
    if number is not None:
        lowest, highest = limit.possible_range
        if number < lowest and (not sign or sign in BELOW):
            return _("%(value)s is below the lowest possible value, %(bound)s") % {
                "value": text,
                "bound": lowest,
            }
        if number > highest and sign not in BELOW:
            return _("%(value)s is above the highest possible value, %(bound)s") % {
                "value": text,
                "bound": highest,
            }
    if made_at and measured_at < made_at:
        return _("measured on %(day)s, before the batch was made") % {"day": timezone.localdate(measured_at)}
    return ""


def why_undetermined(criteria: Criteria, value: Value) -> str:
    """Say what a value lacks for its limit to judge it, or return the empty text."""
    if value.is_exact or criteria.judge_value(value)[1] != UNDETERMINED:
        return ""
    if criteria.is_staged:
        text = _("%(value)s is no number, and this test needs one for each unit")
    elif value.number is None and value.sign in BELOW:
        text = _(
            "the specification has no limit of detection or quantitation to judge %(value)s by: "
            "correct it to a bound such as <0.05, or add that limit in a new version"
        )
    elif value.number is not None:
        text = _("%(value)s could lie on either side of the limit")
    else:
        text = _("it gives no number to judge")
    return text % {"value": value.text}
