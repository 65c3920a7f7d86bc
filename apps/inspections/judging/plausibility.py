"""Values that cannot be true. One that would pass is undetermined until it is corrected or confirmed."""

from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.inspections.judging.values import BELOW, Value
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
