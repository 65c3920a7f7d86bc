"""One point for each batch: is it like the good ones, in each variable's level and spread?"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # It loads `special` on first use, which would add a tenth of a second to every start.

from analytics.batches.chart import BATCHES_BETWEEN_FALSE_ALARMS
from analytics.batches.robust import median, moments, spread
from analytics.contract import UnusableData
from analytics.monitoring.scaling import rounding_noise
from analytics.monitoring.series import IGNORED_SHARE

LEVEL, SPREAD = 0, 1
LEAST_BATCHES = 3
CALM_BATCHES = 3
"""So many like the good ones, in a row, end a change."""
NOTABLE = 0.4
"""A score at which a new normal moves too, or it would signal by itself a few batches later."""
_FARTHEST = 30.0
"""Scores stop here. A constant that moves has no scale, and must not signal anew each time it moves further."""


def summary_of(values: np.ndarray) -> np.ndarray:
    """A batch's levels and spreads, shape (2, variables). Under ten values give no spread."""
    return np.array([median(values), spread(values, least=10)])


@dataclass(frozen=True)
class Baseline:
    usual: np.ndarray
    """The good batches' levels and spreads, shape (2, variables)."""
    allowed: np.ndarray
    """How far a level may differ, and by what logarithm a spread may be wider."""

    @classmethod
    def fit(cls, summaries: np.ndarray, smallest_changes: np.ndarray) -> Self:
        """`summaries` is (batches, 2, variables). The bounds are Student's, for a new batch."""
        if len(summaries) < LEAST_BATCHES:
            raise UnusableData(
                f"Batches can be compared only with {LEAST_BATCHES} good ones or more, not {len(summaries)}."
            )
        usual = median(summaries)
        # A setting may rest in most batches, and then its spread in the others is its only scale.
        noise = np.nan_to_num(moments(summaries[:, SPREAD])[1])
        least = [np.maximum(noise / 4, rounding_noise(usual[LEVEL])), np.full(len(noise), 0.25)]
        rough = cls(usual, np.array([np.maximum(4 * least[0], smallest_changes), least[1]]))
        departures = rough._departures(summaries)
        counts, _mean, variance = moments(departures)
        chance = 1 / BATCHES_BETWEEN_FALSE_ALARMS / (3 * len(noise))
        # On under eight degrees of freedom Student's t is too wide to be of use.
        width = scipy.special.stdtrit(np.maximum(counts - 1, 8), 1 - chance) * np.sqrt(
            1 + 1 / np.maximum(counts, 1)
        )
        allowed = width * np.fmax(np.sqrt(variance), least)
        allowed = np.fmax(allowed, 1.5 * np.fmax.reduce(np.abs(departures), axis=0))
        allowed[LEVEL] = np.maximum(allowed[LEVEL], IGNORED_SHARE * smallest_changes)
        return cls(usual, allowed)

    def _departures(self, summaries: np.ndarray) -> np.ndarray:
        # A spread that is tiny beside what the level may do is of no account, however many times it grows.
        slight = self.allowed[LEVEL] / 8
        wider = np.log(np.hypot(summaries[:, SPREAD], slight) / np.hypot(self.usual[SPREAD], slight))
        return np.stack([summaries[:, LEVEL] - self.usual[LEVEL], wider], axis=1)

    def scores(self, summaries: np.ndarray) -> np.ndarray:
        """Each departure over what is allowed, so beyond ±1 is unlike. A narrower spread scores 0."""
        scores = np.clip(np.nan_to_num(self._departures(summaries) / self.allowed), -_FARTHEST, _FARTHEST)
        scores[:, SPREAD] = np.maximum(scores[:, SPREAD], 0)
        return scores

    def moved_to(self, summaries: np.ndarray) -> Self:
        """Take these batches as the new normal, in each level and spread in which one of them differs notably.

        The first few batches after a change say little of how much the next will differ, and the change itself
        is the best guide. So half of it is allowed from now on, and a return to the old level still signals.
        """
        has_moved = np.abs(self.scores(summaries)).max(axis=0) > NOTABLE
        usual = np.where(has_moved, median(summaries), self.usual)
        allowed = np.fmax(self.allowed, np.abs(self._departures(usual[None])[0]) / 2)
        own = np.fmax.reduce(np.abs(type(self)(usual, allowed)._departures(summaries)), axis=0)
        return type(self)(usual, np.where(has_moved, np.fmax(allowed, 1.5 * own), self.allowed))


@dataclass(frozen=True)
class Change:
    """A run of unlike batches that has given its signal."""

    lowest: np.ndarray
    highest: np.ndarray
    """Of its scores, and 0."""
    calm: int = 0


def follow(change: Change | None, scores: np.ndarray) -> tuple[Change | None, bool]:
    """Return the change that is going on after a batch with these scores, and whether the batch began it.

    During a change, a batch begins another only if it lies as far outside that one as that one is wide.
    """
    if np.abs(scores).max() <= 1:
        if change is None or change.calm + 1 == CALM_BATCHES:
            return None, False
        return Change(change.lowest, change.highest, change.calm + 1), False
    if change is not None:
        outside = np.maximum(scores - change.highest, change.lowest - scores)
        grown = Change(np.minimum(change.lowest, scores), np.maximum(change.highest, scores))
        return grown, bool((outside > np.maximum(change.highest - change.lowest, 1)).any())
    return Change(np.minimum(scores, 0), np.maximum(scores, 0)), True
