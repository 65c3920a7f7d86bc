"""A fit's report, as data. The host draws it, so a plugin writes no HTML."""

from typing import Literal

from pydantic import BaseModel

from analytics.contract.skill import Skill


class Figure(BaseModel):
    """One held-out number. Versions are compared by the figures that share a key or, where one has none, a name."""

    key: str = ""
    """A code that stays when the name is reworded."""
    name: str
    value: float | None
    unit: str = ""  # With "%", the value runs from 0 to 100.
    interval: tuple[float, float] | None = None
    help: str = ""


class Table(BaseModel):
    key: str = ""
    title: str
    columns: list[str]
    rows: list[list[str | int | float | None]]
    help: str = ""


class Trace(BaseModel):
    name: str
    style: Literal["line", "points", "bars"] = "line"
    x: list[float] | list[str]
    y: list[float | None]


class Chart(BaseModel):
    title: str
    x_label: str
    y_label: str
    traces: list[Trace]
    help: str = ""


class Report(BaseModel):
    summary: str
    warnings: list[str] = []
    figures: list[Figure] = []
    tables: list[Table] = []
    charts: list[Chart] = []
    skill: Skill | None = None
    """Where a classifier or an advisor leaves this out, the host tries the plugin itself."""
    skill_with: dict[str, Skill] = {}
    """For a selector: by a classifier's key, how that did on inputs chosen without the held-out cards."""
