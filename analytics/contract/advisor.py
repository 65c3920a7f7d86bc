"""Plugins that suggest answers for a new nonconformance from past cases."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from analytics.contract.plugin import Plugin


@dataclass(frozen=True)
class CaseHistory:
    """Closed cases, oldest first, and which of their keys are features and targets.

    A case has an `id`. A target's value is a label, a list of labels, or absent. `effective` and
    `ineffective`, where present, list the labels among its `actions` that proved so.
    """

    cases: list[dict[str, Any]]
    text: list[str]
    categorical: list[str]
    numeric: list[str]
    targets: list[str]
    """In the order in which they are answered."""


class Neighbour(BaseModel):
    id: str
    similarity: float
    weight: float
    labels: list[str]


class Suggestion(BaseModel):
    """The answer for one target."""

    ranked: list[tuple[str, float]]
    """Labels with their calibrated confidence, best first."""
    recommended: list[str]
    """The labels put forward: several where a case can have several, none where undecided."""
    decided: bool
    neighbours: list[Neighbour]
    effective: list[str] = []
    ineffective: list[str] = []
    """Labels that failed in similar cases. They are never recommended."""


class Advice(BaseModel):
    targets: dict[str, Suggestion]
    similar: list[Neighbour]
    conclusion: str


class Advisor(Plugin):
    kind = "advisor"

    @abstractmethod
    def advise(self, case: dict[str, Any], confirmed: dict[str, list[str]]) -> Advice:
        """Suggest every target. Later targets build on the `confirmed` answers to earlier ones."""
