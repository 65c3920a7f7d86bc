"""What a review has gathered, as tables. Its page and its PDF show the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from frame.printing.blocks import Noted
from frame.records.display import Badge, Link

Line = dict[str, Any]
MONTHS_ACROSS = 12


@dataclass(frozen=True)
class Table:
    title: str
    columns: dict[str, float]
    """Each heading, with its share of the width."""
    rows: list[list[Any]]
    empty: str = ""


def scope_of(stated: Line) -> str:
    counted = _("Counted on %(day)s, which is also the day of each decision's standing.")
    return " ".join([counted % {"day": stated["counted_on"]}, *stated["remarks"]])


def metrics(stated: Line) -> Iterator[Table]:
    figures = [each for each in stated["figures"] if not each["is_chart"]]
    columns = {_("Metric"): 5, _("Value"): 3, _("Period before"): 2.2, _("Target"): 3}
    for topic in dict.fromkeys(each["topic"] for each in figures):
        yield Table(topic, columns, [_row(each) for each in figures if each["topic"] == topic])


def value_of(figure: Line) -> str:
    return f"{figure['text']} ({figure['basis'].lower()})" if figure["basis"] else str(figure["text"])


def _named(figure: Line) -> Noted:
    return Noted(figure["label"], " ".join(figure["notes"]))


def _row(figure: Line) -> list[Any]:
    target: Any = figure["target"]
    if figure["meets_target"] is not None:
        verdict, tone = (_("Met"), "good") if figure["meets_target"] else (_("Missed"), "bad")
        target = Badge(f"{verdict}: {target.lower()}", tone)
    value = Link(value_of(figure), figure["url"])
    return [_named(figure), value, Noted(figure["before"], figure["before_basis"]), target]


def trends(stated: Line) -> Iterator[Table]:
    dated = [each for each in stated["figures"] if each["details"] and not each["is_chart"]]
    months = [month for month, _value in dated[0]["details"]] if dated else []
    for start in range(0, len(months), MONTHS_ACROSS) if len(months) > 1 else ():
        part = slice(start, start + MONTHS_ACROSS)
        rows = [
            [
                ", ".join(filter(None, [each["label"], each["unit"]])),
                *(value for _m, value in each["details"][part]),
            ]
            for each in dated
        ]
        yield Table(_("By month"), {_("Metric"): 3.5} | dict.fromkeys(months[part], 1), rows)
    charts = [
        [_named(each), "\n".join(map(": ".join, each["details"])) or _("None.")]
        for each in stated["figures"]
        if each["is_chart"]
    ]
    yield Table(_("Breakdowns"), {_("Metric"): 1, _("Records"): 1}, charts)


def follow_up(stated: Line) -> Table:
    columns = _decision_columns() | {_("Review"): 2, _("Standing"): 1.8, _("Outcome"): 3}
    rows = [
        [*_decision(each), each["review"], f"{each['standing']} {each['ended_on']}".strip(), each["outcome"]]
        for each in stated["follow_up"]
    ]
    return Table(
        _("Decisions of earlier reviews"), columns, rows, _("None in this system is left to follow up.")
    )


def decisions(stated: Line) -> Table:
    rows = [_decision(each) for each in stated["decisions"]]
    return Table(_("Decisions"), _decision_columns(), rows, _("No action was decided on."))


def _decision_columns() -> dict[str, float]:
    return {_("Number"): 2.1, _("What is to be done"): 4, _("Owner"): 2, _("Due"): 1.8}


def _decision(line: Line) -> list[Any]:
    return [Link(line["number"], line["url"]), line["what"], line["owner"], line["due_on"]]


def definitions(stated: Line) -> Table:
    rows = [[each["label"], each["meaning"]] for each in stated["figures"]]
    return Table(_("How each metric is counted"), {_("Metric"): 1, _("Definition"): 3}, rows)
