"""Mean kinetic temperature: the steady temperature that would age a product as a varying one did."""

import numpy as np
from numpy.typing import ArrayLike

ACTIVATION = 10_000.0
"""The customary activation energy, 83.144 kJ/mol, over the gas constant, in kelvin."""
ZERO_CELSIUS = 273.15


def mean_kinetic_temperature(celsius: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Return it in °C. `weights` are the times that the readings stand for, by default all equal."""
    kelvin = np.asarray(celsius, dtype=float) + ZERO_CELSIUS
    if not kelvin.size or not (np.isfinite(kelvin) & (kelvin > 0)).all():
        raise ValueError("Give at least one temperature, all finite and above absolute zero.")
    exponents = -ACTIVATION / kelvin
    highest = exponents.max()
    mean = np.average(np.exp(exponents - highest), weights=weights)  # type: ignore[arg-type]
    return float(-ACTIVATION / (highest + np.log(mean)) - ZERO_CELSIUS)
