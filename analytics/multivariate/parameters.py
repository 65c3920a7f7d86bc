"""The settings of T² and MEWMA."""

from typing import Literal

from pydantic import Field

from analytics.contract import Parameters
from analytics.monitoring.multivariable import Arl0


class HotellingParameters(Parameters):
    arl0: Arl0 = 200
    limit_from: Literal["history", "theory"] = Field(
        "history",
        title="Limit from",
        description="History allows for drift and outliers. Theory assumes independent, normal points.",
    )


class MEWMAParameters(Parameters):
    arl0: Arl0 = 200
    smoothing: float = Field(
        0.1,
        ge=0.05,
        le=1,
        title="Smoothing (λ)",
        description="The newest point's weight. Less suits small shifts.",
    )
