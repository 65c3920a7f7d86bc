"""Record types whose rows are versions of something, so that another record can put several into effect at once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Q

from frame.registry import Hook
from frame.workflow.steps import Step, step_named


@dataclass(frozen=True, kw_only=True)
class Versioned(Hook):
    model: Any
    step_name: str
    """The signed step that puts a version into effect."""
    values: Callable[[date, str], dict[str, Any]]
    """From the day and a reason, returns that step's values."""
    coming: Q
    """Matches the versions that may yet take effect."""
    is_first: Q
    """Matches those of which no earlier version took effect."""
    in_use: Callable[[], Q]

    @property
    def identity(self) -> Hashable:
        return self.model

    @property
    def step(self) -> Step:
        return step_named(self.model, self.step_name)
