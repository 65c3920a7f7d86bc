import enum
import os
import signal
import sys
import time
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from analytics.contract import (
    Chart,
    Classifier,
    Figure,
    Fit,
    Grade,
    Parameters,
    Report,
    State,
    Table,
    Trace,
    UnusableData,
)

MARKUP = "<script>alert(1)</script>"


class Shade(enum.Enum):
    LIGHT = "light"
    DARK = "dark"


class Script(Parameters):
    act: Literal["fit", "refuse", "raise", "exit", "crash", "hang", "junk", "unsaveable", "nul"] = "fit"
    accuracy: float = Field(80, gt=0, le=100, title="Accuracy to claim", description=f"In %. {MARKUP}")
    floor: int | None = None
    careful: bool = True
    shade: Shade = Shade.LIGHT
    weights: list[float] = Field(default_factory=lambda: [1.0, 2.0])
    wait_for: str = ""

    @model_validator(mode="after")
    def _floor_is_below_accuracy(self):
        if self.floor is not None and self.floor > self.accuracy:
            raise ValueError("The floor is above the accuracy.")
        return self


class Scripted(Classifier):
    key = "scripted"
    title = "Scripted"
    description = "Does as it is told."
    version = "1.0"
    parameters_model = Script

    @classmethod
    def fit(cls, data, parameters, seed, progress):
        progress(0.4)
        while parameters.act == "hang" or not Path(parameters.wait_for).exists():
            time.sleep(0.05)
        match parameters.act:
            case "refuse":
                raise UnusableData("Two classes are needed.")
            case "raise":
                raise KeyError("assay")
            case "nul":
                raise ValueError("a\0b")
            case "exit":
                sys.exit(3)
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "junk":
                return "done"
            case "unsaveable":
                return Fit(State(arrays={"names": np.array([object()])}), Report(summary=""))
        report = Report(
            summary=f"Fitted. {MARKUP}",
            warnings=["Few cards."],
            figures=[Figure(name="Accuracy", value=parameters.accuracy, unit="%", interval=(70, 95))],
            tables=[Table(title="Weights", columns=["Input", "Weight"], rows=[[MARKUP, 0.125]])],
            charts=[Chart(title=MARKUP, x_label="x", y_label="y", traces=[Trace(name="t", x=[1], y=[2])])],
        )
        return Fit(State({"seed": seed}, {"cut": data.values[:, 0].mean(keepdims=True)}), report)

    def grade(self, values):
        labels = np.where(values[:, 0] > self.state.arrays["cut"], "good", "bad")
        return [Grade(label=label, score=0, confidence=1, contributions={}) for label in labels]


class Unfinished(Classifier):
    key = "unfinished"
