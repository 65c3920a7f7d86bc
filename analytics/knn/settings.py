"""The advisor's settings, with their defaults and bounds."""

from pydantic import Field

from analytics.contract import Parameters


class KNNParameters(Parameters):
    min_confidence: float = Field(
        default=0.5,
        ge=0,
        le=1,
        title="Least confidence",
        description="Below this, the answer is “undecided”.",
    )
    min_similarity: float = Field(
        default=0.12,
        gt=0,
        le=1,
        title="Least similarity",
        description="Where no past case is this similar, the answer is “undecided”.",
    )
    max_k: int = Field(
        default=30, ge=1, le=50, title="Most neighbours", description="The search for k stops here."
    )
    error_threshold: float | None = Field(
        default=None,
        ge=0,
        le=1,
        title="Error threshold",
        description="k grows until the leave-one-out error is this low. Blank: until it is near its lowest.",
    )
    max_added_features: int = Field(
        default=3,
        ge=0,
        le=10,
        title="Answers carried forward",
        description="How many of the preceding answers become features for the next one.",
    )
    case_weights: bool = Field(
        default=True, title="Weigh past cases", description="A case that has often misled counts for less."
    )
    field_weights: bool = Field(
        default=True, title="Weigh fields", description="Learn from the history how much each field is worth."
    )
    class_scores: bool = Field(
        default=True,
        title="Use class scores",
        description="Add a score learned from the whole history to the neighbours' votes.",
    )
    balance: bool = Field(
        default=True,
        title="Favour rare classes",
        description="Lift rare classes, such as critical risk, where that costs little accuracy.",
    )

    def carried_into(self, target: str, targets: list[str]) -> list[str]:
        """Return the targets whose answers are added to the features of this one."""
        place = targets.index(target)
        return targets[max(place - self.max_added_features, 0) : place]
