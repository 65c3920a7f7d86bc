"""What a later app knows of a batch, such as its supplier, for the advisor and the search for drivers."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from frame.registry import Hook


@dataclass(frozen=True)
class BatchLabel(Hook):
    key: str
    label: Any
    of: Callable[[Collection[int]], Mapping[int, str]]
    """From batches' ids, the label of each that has one."""
