"""The mean kinetic temperature of a chamber, from its stream."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

import analytics
from qms import sdk

COLUMNS = {
    _("Chamber"): 3,
    _("From"): 1.6,
    _("To"): 1.6,
    _("Mean kinetic temperature"): 2,
    _("Lowest"): 1.3,
    _("Highest"): 1.3,
    _("Time covered"): 1.4,
}
METHOD = _(
    "With an activation energy of 83.144 kJ/mol. A reading stands for the time until the next, but for no more than "
    "three usual intervals. Gaps are left out, and lower the time covered."
)


def temperature_row(variable: Any, first_day: date, last_day: date) -> list[Any]:
    import numpy as np  # The web server starts without it.

    start, end = (
        timezone.make_aware(datetime.combine(day, time())) for day in (first_day, last_day + timedelta(1))
    )
    end = min(end, timezone.now())
    seconds, celsius = sdk.readings_of(variable, start, end)
    row = [f"{variable.stream.code} {variable.name}", first_day, last_day]
    if len(np.unique(seconds)) < 2:
        return [*row, _("Too few readings"), None, None, None]
    lowest, highest, gaps = celsius.min(), celsius.max(), np.diff(seconds, append=end.timestamp())
    weights = np.minimum(gaps, 3 * np.median(np.diff(np.unique(seconds))))
    try:
        mean = f"{analytics.mean_kinetic_temperature(celsius, weights):.2f} °C"
    except ValueError:
        mean = str(_("None: a reading is below absolute zero"))
    return [
        *row,
        mean,
        f"{lowest:.1f} °C",
        f"{highest:.1f} °C",
        f"{weights.sum() / (end - start).total_seconds():.0%}",
    ]
