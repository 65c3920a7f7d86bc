"""What a study found, as plain data that can be stored. It loads without scipy."""

from typing import Literal

from pydantic import BaseModel


class Effect(BaseModel):
    """How much higher the outcome is at `high` than at `low`, in its own units, with drift allowed for."""

    low: float | str
    high: float | str
    """A number's 10th and 90th percentiles, or the two levels whose outcomes most surely differ."""
    size: float
    interval: tuple[float, float]
    """95%. It does not allow for the factor having been picked out of many."""


class RankedFactor(BaseModel):
    name: str
    evidence: float
    """The natural logarithm of the odds that it brings, beyond drift and the drivers ranked above it."""
    is_supported: bool
    rivals: list[str] = []
    """Other factors that would explain the same. The data cannot tell them from this one."""
    effect: Effect


class Change(BaseModel):
    """A factor that changed when the outcome did. That is a lead, and no proof."""

    name: str
    before: float | str
    after: float | str


class ChangePoint(BaseModel):
    row: int
    """The first batch at the new level, by its place in the caller's columns."""
    before: float
    after: float
    changes: list[Change]


class TiedToProduct(BaseModel):
    """A factor of which each product has a single level, and between whose levels the outcome differs."""

    name: str
    means: dict[str, float]
    """The outcome's mean at each level, the highest first."""


class Findings(BaseModel):
    batches: int
    factors: list[RankedFactor]
    """The supported ones, strongest first, then the best of the rest."""
    tested: int
    left_out: dict[str, Literal["too_few", "constant", "follows_product", "never_repeated"]]
    threshold: float
    """The evidence that drift and noise alone reach in few studies."""
    change_points: list[ChangePoint]
    tied_to_product: list[TiedToProduct]

    @property
    def drivers(self) -> list[str]:
        """The supported factors, strongest first, and then those that cannot be told apart from one of them."""
        supported = [factor for factor in self.factors if factor.is_supported]
        return [factor.name for factor in supported] + [
            name for factor in supported for name in factor.rivals
        ]

    @property
    def summary(self) -> str:
        """The findings in words, a sentence to a line."""
        lines = [_about(factor) for factor in self.factors if factor.is_supported] or [
            f"Nothing is supported: none of the {self.tested} factors explains these {self.batches} batches better "
            "than drift and chance do. That does not rule a cause out."
        ]
        for tied in self.tied_to_product:
            (top, most), *_, (bottom, least) = tied.means.items()
            lines.append(
                f"The mean is {most:.3g} where {tied.name} is {top}, and {least:.3g} where it is {bottom}. But each "
                f"product has a single one, so {tied.name} and the product cannot be told apart."
            )
        return "\n".join(lines)


def _about(factor: RankedFactor) -> str:
    effect, (least, most) = factor.effect, factor.effect.interval
    size = f"{effect.size:+.3g} (95% interval {least:+.3g} to {most:+.3g})"
    if isinstance(effect.low, str):
        words = f"changes by {size} from {factor.name} “{effect.low}” to “{effect.high}”."
        unsure = "Together they differ more than chance allows, although no single pair surely does."
    else:
        words = f"changes by {size} as it rises from {effect.low:.4g} to {effect.high:.4g}."
        unsure = "The link shows in the results' order, but its size is unsure."
    sentences = [f"{factor.name} goes with the result, which {words}"]
    sentences += [unsure] * (least <= 0 <= most)
    if factor.rivals:
        sentences.append(f"It cannot be told apart from {', '.join(factor.rivals)}.")
    return " ".join(sentences)


class Difference(BaseModel):
    """One way in which a batch differs from all the good ones around it."""

    name: str
    value: float | str
    usual: list[float] | list[str]
    """Their lowest, median and highest value, or their levels."""
    distance: float | None = None
    """For a number: how far it lies from their mean, in their standard deviations. None if they are all equal."""
    stands_out: bool
    """Whether chance is an unlikely reason, given how many factors were compared."""


class Comparison(BaseModel):
    row: int
    peers: list[int]
    compared: int
    differences: list[Difference]
