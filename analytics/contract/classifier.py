"""Plugins that learn from labelled inspection cards."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from analytics.contract.plugin import Plugin


@dataclass(frozen=True)
class LabelledCards:
    """What a classifier or a selector is fitted on: one row a card, oldest first."""

    features: list[str]
    values: np.ndarray
    """Shape (cards, features). NaN is a missing value."""
    labels: list[str]
    good: str | None = None
    """The class that counts as good, where one does."""


class Grade(BaseModel):
    label: str | None
    """None is "undecided"."""
    score: float
    confidence: float
    contributions: dict[str, float]
    """What each feature added to the score."""
    statement: str = ""
    """The outcome in a sentence, where the class alone says too little."""
    notes: dict[str, str] = {}
    """Words on a feature's part, in its own units."""


class Classifier(Plugin):
    kind = "classifier"

    @abstractmethod
    def grade(self, values: np.ndarray) -> list[Grade]:
        """Grade each row of `values`, whose columns are the features that it was fitted on."""


class Selector(Plugin):
    kind = "selector"

    @abstractmethod
    def selected(self) -> list[str]:
        """Return the chosen features, most useful first."""
