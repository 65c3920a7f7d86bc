"""What every kind of plugin has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from analytics.contract.report import Report
from analytics.contract.state import State

Progress = Callable[[float], None]
"""Told the share of a fit that is done, from 0 to 1."""


class UnusableData(ValueError):
    """The data cannot be fitted or judged. The message says why and what is needed, in a user's words."""


class Parameters(BaseModel):
    """A plugin's settings. The admin form is made from each field's type, title, description and bounds."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Fit:
    state: State
    report: Report


class Plugin(ABC):
    """`fit` learns a state from data; an instance is that state, loaded and ready to act."""

    key: ClassVar[str]
    """The same as its entry point's name."""
    kind: ClassVar[Literal["classifier", "selector", "monitor", "advisor"]]
    title: ClassVar[str]
    description: ClassVar[str]
    version: ClassVar[str]
    state_format: ClassVar[int] = 1
    """Raise it when states saved earlier can no longer be read: the host then refuses them."""
    parameters_model: ClassVar[type[Parameters]] = Parameters

    def __init__(self, parameters: Any, state: State) -> None:
        self.parameters = parameters
        self.state = state

    @classmethod
    @abstractmethod
    def fit(cls, data: Any, parameters: Any, seed: int, progress: Progress) -> Fit:
        """Learn from `data`, or raise `UnusableData`. The same arguments give the same state."""
