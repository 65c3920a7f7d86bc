"""Puts variables on one scale, and sets aside those that never varied."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from analytics.contract import UnusableData
from analytics.wording import listed

CONSTANT_MOVED = "A variable that was constant has changed"
_FARTHEST = 1e6


def rounding_noise(value: np.ndarray) -> np.ndarray:
    """How far a constant may seem to move when it is averaged and centred in floating point."""
    return 1e-10 * np.abs(value) + 1e-12


@dataclass(frozen=True)
class Scaling:
    centre: np.ndarray
    scale: np.ndarray
    """Zero for a constant."""

    @classmethod
    def fit(cls, values: np.ndarray, *, trim: bool = True) -> Self:
        """With `trim`, a glitch such as 9999 in the history does not set a variable's scale."""
        top = np.nanmax(values, axis=0)
        constant = top - np.nanmin(values, axis=0) <= rounding_noise(top)
        if constant.all():
            raise UnusableData(
                "Every variable is constant in this period, so there is nothing to learn from."
            )
        if trim:
            low = np.nanquantile(values, 0.01, axis=0, method="higher")
            high = np.nanquantile(values, 0.99, axis=0, method="lower")
            reach = np.where(high - low > rounding_noise(top), high - low, np.inf)
            values = np.clip(values, low - reach, high + reach)
        return cls(np.nanmean(values, axis=0), np.where(constant, 0.0, np.nanstd(values, axis=0, ddof=1)))

    @property
    def varying(self) -> np.ndarray:
        return self.scale > 0

    def levels(self, values: np.ndarray) -> np.ndarray:
        """Return the varying variables in standard deviations from their means."""
        varying = self.varying
        levels = (values.compress(varying, axis=1) - self.centre[varying]) / self.scale[varying]
        return np.clip(levels, -_FARTHEST, _FARTHEST, out=levels)

    def jumps(self, values: np.ndarray) -> np.ndarray:
        """Return +1 or −1 where a constant has risen or fallen, and 0 elsewhere. Shape of `values`."""
        constant = ~self.varying
        change = values[:, constant] - self.centre[constant]
        jumps = np.zeros(values.shape)
        jumps[:, constant] = np.where(
            np.abs(change) > rounding_noise(self.centre[constant]), np.sign(change), 0
        )
        return jumps

    def warnings(self, names: list[str], what: str = "Any change") -> list[str]:
        if self.varying.all():
            return []
        return [f"Constant in this period: {listed(names, ~self.varying)}. {what} in them will alarm."]
