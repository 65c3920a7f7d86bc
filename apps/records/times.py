"""Times as other systems send them."""

from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _


def aware_time(given: Any) -> datetime:
    """Read ISO 8601, or raise `ValueError` with the reason. A time without an offset is in the site's zone."""
    try:
        time = given if isinstance(given, datetime) else datetime.fromisoformat(given)
    except (TypeError, ValueError):
        raise ValueError(_("Write the time as in 2027-03-31T14:05:00+02:00.")) from None
    if time.tzinfo is None:
        time = timezone.make_aware(time)
        if time.utcoffset() != time.replace(fold=1).utcoffset():
            raise ValueError(_("The clocks changed at this local time. Give its offset from UTC."))
    return time
