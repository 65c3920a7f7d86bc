"""Labelled cards made ready for fitting: checked, standardised, and with their classes numbered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from analytics.contract import LabelledCards, UnusableData
from analytics.wording import listed

MAX_CLASSES = 30
MAX_FEATURES = 2000
MIN_CARDS = 5
"""In each of two classes, for a model that is to come with held-out figures."""
FOLDS = 5
_RARE = 20
_ENOUGH_VALUES = 10
_LARGEST = 1e100  # Its square is still a float.


@dataclass(frozen=True)
class Sample:
    values: np.ndarray
    """Shape (cards, features), standardised. NaN is a missing value."""
    codes: np.ndarray
    """Each card's position in `classes`."""
    classes: np.ndarray
    centre: np.ndarray
    gain: np.ndarray
    """One over each feature's standard deviation; 0 silences a feature that is constant or nearly empty."""

    @classmethod
    def of(cls, values: np.ndarray, labels: Sequence[Any] | np.ndarray, min_cards: int = 2) -> Self:
        classes, codes = np.unique(labels, return_inverse=True)
        _check_classes(classes, np.bincount(codes), min_cards)
        values = np.asarray(values, dtype=float)
        if values.ndim != 2 or len(values) != len(codes):
            raise UnusableData("Each card needs one row of values and one class.")
        if not 1 <= values.shape[1] <= MAX_FEATURES:
            raise UnusableData(f"Choose 1 to {MAX_FEATURES:,} inputs; there are {values.shape[1]:,}.")
        _check_size(values)
        known = ~np.isnan(values)
        counts = known.sum(axis=0)
        centre = values.sum(axis=0, where=known) / np.maximum(counts, 1)
        spread = np.sqrt(np.square(values - centre).sum(axis=0, where=known) / np.maximum(counts, 1))
        # A spread this small against the values is rounding, as between 0.3 and 0.1 + 0.2.
        varies = np.fmax.reduce(values) - np.fmin.reduce(values) > 1e-14 * np.abs(centre) + 1 / _LARGEST
        usable = varies & (counts >= min(_ENOUGH_VALUES, len(values) / 2))
        if not usable.any():
            raise UnusableData(
                "Every input is the same on all cards, or missing from nearly all. "
                "At least one input that varies is needed."
            )
        gain = np.divide(1, spread, out=np.zeros_like(spread), where=usable)
        return cls((values - centre) * gain, codes, classes, centre, gain)

    @classmethod
    def of_cards(cls, cards: LabelledCards) -> Self:
        sample = cls.of(cards.values, cards.labels, MIN_CARDS)
        if not len(set(cards.features)) == len(cards.features) == len(sample.gain):
            raise UnusableData("Each input needs a name of its own.")
        return sample

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.classes))

    @property
    def reach(self) -> list[float]:
        """For each feature, three standard deviations beyond its farthest value."""
        return (np.fmax.reduce(np.abs(self.values), initial=0) + 3).tolist()

    def code_of(self, label: Any) -> int:
        classes = self.classes.tolist()
        if label not in classes:
            raise UnusableData(f"No card is in the class “{label}”. Cards of that class are needed.")
        return classes.index(label)

    def rows(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows], codes=self.codes[rows])

    def columns(self, columns: Sequence[int] | np.ndarray) -> Self:
        return replace(
            self, values=self.values[:, columns], centre=self.centre[columns], gain=self.gain[columns]
        )

    def position_in_class(self) -> np.ndarray:
        """Return how many cards of its own class come before each card."""
        counts = self.counts
        positions = np.empty_like(self.codes)
        positions[np.argsort(self.codes, kind="stable")] = np.arange(len(self.codes))
        return positions - (np.cumsum(counts) - counts)[self.codes]

    def folds(self) -> np.ndarray:
        """Cut each class into blocks of time. Neighbouring batches share lots, and would vouch for each other."""
        return self.position_in_class() * FOLDS // self.counts[self.codes]

    def warnings(self, features: list[str]) -> list[str]:
        """Say what about these cards weakens any model of them."""
        warnings = [
            f"The class “{label}” has only {count} of the cards, so what is said of it is uncertain. "
            f"{_RARE} or more would be better."
            for label, count in zip(self.classes, self.counts, strict=True)
            if count < _RARE
        ]
        used = self.gain > 0
        if not used.all():
            warnings.append(f"Left out, as constant or nearly always missing: {listed(features, ~used)}.")
        if (gappy := used & (np.isnan(self.values).mean(axis=0) > 0.2)).any():
            warnings.append(
                f"Missing from over a fifth of the cards: {listed(features, gappy)}. "
                "A card is judged on the values that it has."
            )
        if used.sum() > self.counts.min():
            warnings.append(
                f"Inputs ({used.sum()}) outnumber the cards of the smallest class ({self.counts.min()}), "
                "so some will seem useful by chance. Trust only the held-out figures."
            )
        return warnings


def standardise(values: np.ndarray, centre: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Put new cards on the scale of a sample."""
    values = np.asarray(values, dtype=float)
    if values.ndim != 2 or values.shape[1] != len(centre):
        raise UnusableData(f"The model was fitted on {len(centre)} inputs, and each card needs as many.")
    _check_size(values)
    return np.clip((values - centre) * gain, -_LARGEST, _LARGEST)


def _check_size(values: np.ndarray) -> None:
    if (np.abs(values) > _LARGEST).any():
        raise UnusableData("A value is infinite, or too large to be a measurement. Correct it first.")


def _check_classes(classes: np.ndarray, counts: np.ndarray, min_cards: int) -> None:
    needed = f"At least two classes are needed, with {min_cards} or more cards each."
    if len(classes) == 0:
        raise UnusableData(f"There are no cards to learn from. {needed}")
    if len(classes) == 1:
        raise UnusableData(f"All cards are in one class, “{classes[0]}”. {needed}")
    if len(classes) > MAX_CLASSES:
        raise UnusableData(f"There are {len(classes):,} classes. Group them into {MAX_CLASSES} or fewer.")
    if (counts >= min_cards).sum() < 2:
        found = ", ".join(f"{count} “{label}”" for label, count in zip(classes, counts, strict=True))
        raise UnusableData(f"There are too few cards: {found}. {needed}")
