"""Plugins that suggest answers for a new nonconformance from past cases."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from analytics.contract.encoder import Encoder
from analytics.contract.plugin import Plugin


@dataclass(frozen=True)
class CaseHistory:
    """Closed cases, oldest first, and which of their keys are features and targets.

    A case has an `id`. A target's value is a label, a list of labels, or absent. `effective` and
    `ineffective`, where present, list those of its `actions` and remedies that proved so. A plugin may ignore
    everything after `targets`.
    """

    cases: list[dict[str, Any]]
    text: list[str]
    categorical: list[str]
    numeric: list[str]
    targets: list[str]
    """In the order in which they are answered."""
    labels: dict[str, list[str]] = field(default_factory=dict)
    """A target's possible answers, whether or not a case has used them."""
    remedy: str | None = None
    """The key of what was done, in its own words: a text or a list of texts."""
    encoder: Encoder | None = None
    meaning: list[str] | None = None
    """The keys of the texts that `encoder` is to read, where those are not `text`."""


class Neighbour(BaseModel):
    id: str
    similarity: float
    weight: float
    labels: list[str]
    outcome: Literal["", "effective", "ineffective"] = ""
    """For a remedy: how it turned out in this case."""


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
    serious: list[Neighbour] = []
    """Close cases of the most serious grade of risk. With any, the least serious grade is never ranked first."""
    cases: dict[str, list[Neighbour]] = {}
    """For each remedy, the close cases in which it was tried."""


class Advice(BaseModel):
    targets: dict[str, Suggestion]
    similar: list[Neighbour]
    conclusion: str
    remedies: Suggestion | None = None
    """Past remedies in their own words, where the history has any. The number beside each is its support."""


class Advisor(Plugin):
    kind = "advisor"
    encoder: Encoder | None = None
    """The host sets it to the one that the fit was given. It is too large to be copied into every state."""

    @abstractmethod
    def advise(self, case: dict[str, Any], confirmed: dict[str, list[str]]) -> Advice:
        """Suggest every target. Later targets build on the `confirmed` answers to earlier ones."""
