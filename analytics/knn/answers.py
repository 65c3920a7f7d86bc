"""What the past cases answered for one target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from analytics.contract import UnusableData
from analytics.knn.records import Record, as_labels

ACTIONS = "actions"
MAX_CLASSES = 1000
_MEMORY = 500


@dataclass
class Answers:
    classes: list[str]
    given: np.ndarray
    """Yes or no, shape (cases, classes), as are the next two."""
    effective: np.ndarray
    ineffective: np.ndarray

    @classmethod
    def read(cls, records: Sequence[Record], target: str, possible: Sequence[str] = ()) -> Self:
        """Read the answers. The classes are those given, and those that are `possible`, used or not."""
        used = {label for record in records for label in as_labels(record.get(target))}
        classes = sorted(used.union(as_labels(list(possible))))
        if len(classes) > MAX_CLASSES:
            raise UnusableData(
                f"“{target}” has {len(classes):,} different answers, and the most is {MAX_CLASSES:,}. "
                "It must come from a pick list, not from free text."
            )
        columns = {label: column for column, label in enumerate(classes)}

        def table(key: str) -> np.ndarray:
            marks = np.zeros((len(records), len(classes)), bool)
            for row, record in enumerate(records):
                for label in columns.keys() & as_labels(record.get(key)) if key in record else ():
                    marks[row, columns[label]] = True
            return marks

        given = table(target)
        if target != ACTIONS:
            return cls(classes, given, np.zeros_like(given), np.zeros_like(given))
        failed = given & table("ineffective")
        return cls(classes, given, given & table("effective") & ~failed, failed)

    @cached_property
    def labels(self) -> np.ndarray:
        """What is learned from: the answers that did not prove ineffective."""
        return self.given & ~self.ineffective

    @cached_property
    def answered(self) -> np.ndarray:
        return np.asarray(self.given.any(axis=1))

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.asarray(self.labels.any(axis=1))

    @cached_property
    def several(self) -> bool:
        return bool((self.given.sum(axis=1) > 1).any())

    def named(self, marks: np.ndarray) -> list[str]:
        return [self.classes[column] for column in np.flatnonzero(marks)]

    def frequency(self, before: int) -> np.ndarray:
        """Return each class's share of the cases before a row, with the latest counting most."""
        rows = np.flatnonzero(self.labelled[:before])[-10 * _MEMORY :]
        recency = np.exp(-np.arange(len(rows))[::-1] / _MEMORY)
        return (recency @ self.labels[rows] + 0.5) / (recency.sum() + 0.5 * len(self.classes))

    def following(self, earlier: "Answers", before: int) -> np.ndarray:
        """Return how much likelier each class is after each earlier answer: (earlier classes, classes)."""
        rows = np.flatnonzero(self.labelled[:before] & earlier.labelled[:before])[-10 * _MEMORY :]
        labels, causes = self.labels[rows].astype(np.float32), earlier.labels[rows].astype(np.float32)
        usual = (labels.sum(axis=0) + 0.5) / (len(rows) + 1)
        return (causes.T @ labels / usual + 2) / (causes.sum(axis=0)[:, None] + 2)
