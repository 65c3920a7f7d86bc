"""The settings that both discriminants offer."""

from typing import Literal

from pydantic import Field

from analytics.contract import Parameters


class GradingParameters(Parameters):
    priors: Literal["equal", "observed"] = Field(
        default="equal",
        title="How common each class is taken to be",
        description="“equal” finds a rare class as readily as a common one. “observed” makes the fewest "
        "mistakes in all, but passes more cards of a rare bad class.",
    )
    cost: float = Field(
        default=1,
        ge=0.001,
        le=1000,
        title="Cost of passing a bad card",
        description="Against 1 for failing a good one. A higher cost passes fewer bad cards, and fails more "
        "good ones.",
    )
    min_confidence: float = Field(
        default=0.6,
        ge=0,
        lt=1,
        title="Confidence needed",
        description="From 0 to 1. A prediction with less is “undecided”.",
    )
    held_out: int = Field(
        default=25,
        ge=10,
        le=50,
        title="Latest cards held out (%)",
        description="The report's error rates come from these cards, predicted by a model of the earlier ones.",
    )
