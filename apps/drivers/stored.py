"""What a study stores, as JSON: a table with one row for each batch, and what was found in it."""

from datetime import date
from typing import Any

from pydantic import BaseModel

from analytics.drivers.findings import Comparison, Findings


class Row(BaseModel):
    id: int
    product: str
    number: str
    made_on: date | None


class BatchTable(BaseModel):
    """Rows are in order of manufacture. Each column has a value for each row, under a heading of its own."""

    rows: list[Row]
    numbers: dict[str, list[float | None]]
    labels: dict[str, list[str]]

    def as_export(self) -> tuple[list[str], list[list[Any]]]:
        columns: list[list[Any]] = [*self.labels.values(), *self.numbers.values()]
        lines = [
            [row.product, row.number, row.made_on, *(column[place] for column in columns)]
            for place, row in enumerate(self.rows)
        ]
        return ["product", "batch", "manufactured_on", *self.labels, *self.numbers], lines


class Outcome(BaseModel):
    table: BatchTable
    result: str
    """The heading of the column that is explained."""
    failed: list[int]
    """The places of the rows whose result was out of specification."""
    findings: Findings
    comparison: Comparison | None = None
    notes: list[str] = []
