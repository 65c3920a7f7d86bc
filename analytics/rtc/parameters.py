"""The settings of the RTC-LR monitor."""

from typing import Literal

from pydantic import Field

from analytics.contract import Parameters


class RTCParameters(Parameters):
    design: Literal["adaptive", "classic", "recent"] = Field(
        "adaptive",
        title="Design",
        description="Adaptive alarms sooner, and allows for correlation and for batches. Classic is the published "
        "chart. Recent is for a process without batches that never stops drifting: it sees only quicker changes.",
    )
    arl0: float | None = Field(
        None,
        ge=10,
        le=1e9,
        title="Points between false alarms",
        description="The mean number of points until a false alarm (ARL0). Blank: 200, or 100 batches "
        "where each batch is judged by its course or by its own earlier points.",
    )
    window: int | None = Field(
        None,
        ge=2,
        le=240,
        title="Window",
        description="How many recent points are compared with the history. Blank: 60 adaptive, 10 classic.",
    )
    penalty: float | None = Field(
        None,
        ge=0.05,
        le=10,
        title="Penalty",
        description="Higher suits faults in few variables, lower suits faults in many. Best left blank.",
    )
