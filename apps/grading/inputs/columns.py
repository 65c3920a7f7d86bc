"""One input of a set-up, and the columns of numbers that it gives a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

CARD, LOT, STREAM = "card", "lot", "stream"


@dataclass(frozen=True)
class Column:
    """A model version stores these, so that it reads the same values whatever is renamed later."""

    source: str
    name: str
    of: int | str
    """The id of a characteristic, or the key of a stream's figure."""
    stage: str = ""
    answer: str | None = None
    """Of a choice: the column is 1 for this answer, and 0 for another."""

    @classmethod
    def all_of(cls, settings: dict[str, Any]) -> list[Self]:
        return [cls(**column) for column in settings["_columns"]]

    @property
    def identity(self) -> list[Any]:
        return [self.source, self.of, self.stage, self.answer]


@dataclass(frozen=True)
class Input:
    key: str
    """As a set-up and the API name it, such as `in_process:hardness` or `lot:API:incoming:water`."""
    group: str
    column: Column
    answers: Sequence[str] = ()

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def columns(self) -> list[Column]:
        # Of two answers, one says it all.
        answers = self.answers[1:] if len(self.answers) == 2 else self.answers
        return [replace(self.column, name=f"{self.name}: {one}", answer=one) for one in answers] or [
            self.column
        ]
