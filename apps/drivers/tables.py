"""A study's findings as tables, which its page and the nonconformance's report both show."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance
from apps.drivers.stored import Outcome, Row
from apps.products.models import Batch
from frame.printing import blocks
from frame.records.display import Badge, Link

MOST_LEVELS = 6


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[Any]]
    empty: str
    help: str


def figure(value: float | str, sign: bool = False) -> str:
    """Four significant digits, or three with a sign for a difference."""
    if isinstance(value, str):
        return value
    return np.format_float_positional(value, 3 if sign else 4, fractional=False, trim="-", sign=sign)


def link_to(row: Row) -> Link:
    return Link(f"{row.product} {row.number}", Batch(pk=row.id).get_absolute_url())


def ranking(outcome: Outcome) -> Table:
    findings = outcome.findings
    rows = [
        [
            factor.name,
            Badge(_("Supported"), "warn") if factor.is_supported else Badge(_("Not supported")),
            f"{figure(factor.effect.low)} → {figure(factor.effect.high)}",
            figure(factor.effect.size, sign=True),
            _("%s to %s") % tuple(figure(end, sign=True) for end in factor.effect.interval),
            "; ".join(factor.rivals),
        ]
        for factor in findings.factors
    ]
    words = _(
        "%(tested)d factors were tested on %(batches)d batches. An effect is the change in %(result)s between the "
        "two values, beyond drift and the supported factors above it. The best of many factors often has an interval "
        "that leaves out zero by chance, so go by “Supported”."
    )
    return Table(
        _("Factors, strongest first"),
        [
            _("Factor"),
            _("Finding"),
            _("Between"),
            _("Effect"),
            _("95% interval"),
            _("Cannot be told apart from"),
        ],
        rows,
        _("No factor could be tested, or the result never varies."),
        words % {"tested": findings.tested, "batches": findings.batches, "result": outcome.result},
    )


def change_points(outcome: Outcome) -> Table:
    rows = [
        [
            link_to(outcome.table.rows[point.row]),
            outcome.table.rows[point.row].made_on,
            f"{figure(point.before)} → {figure(point.after)}",
            "\n".join(f"{each.name}: {figure(each.before)} → {figure(each.after)}" for each in point.changes)
            or _("Nothing that is recorded."),
        ]
        for point in outcome.findings.change_points
    ]
    return Table(
        _("Where the level changed"),
        [_("From batch"), _("Made"), _("Median"), _("What changed there")],
        rows,
        _("The result has no step beyond its drift."),
        _("What changed at the same time is a lead, and no proof."),
    )


def comparison(outcome: Outcome) -> Table | None:
    if not (found := outcome.comparison):
        return None
    rows = []
    for each in found.differences:
        usual = [figure(value) for value in each.usual]
        shown = ", ".join(usual[:MOST_LEVELS]) + "…" * (len(usual) > MOST_LEVELS)
        rows.append(
            [
                each.name,
                figure(each.value),
                shown if isinstance(each.value, str) else _("%s to %s") % (usual[0], usual[-1]),
                each.distance and figure(each.distance, sign=True),
                Badge(_("Stands out"), "warn") if each.stands_out else _("May be chance"),
            ]
        )
    words = _(
        "Of %(compared)d factors, those in which it lies outside all of the %(peers)d nearest good batches."
    )
    return Table(
        _("How %(batch)s differs from the good batches around it")
        % {"batch": link_to(outcome.table.rows[found.row]).text},
        [_("Factor"), _("This batch"), _("The good ones"), _("Standard deviations away"), _("Finding")],
        rows,
        _("It lies within their range in every factor."),
        words % {"compared": found.compared, "peers": len(found.peers)},
    )


def left_out(outcome: Outcome) -> Table:
    reasons = {
        "constant": _("The same in every batch"),
        "follows_product": _("The same within each product, so it cannot be told from the product"),
        "never_repeated": _("Different in every batch"),
        "too_few": _("Known for too few batches"),
    }
    why = outcome.findings.left_out
    rows = [[words, "; ".join(name for name in why if why[name] == key)] for key, words in reasons.items()]
    return Table(
        _("Factors that could not be tested"),
        [_("Why"), _("Factors")],
        [row for row in rows if row[1]],
        "",
        "",
    )


def in_report(case: Nonconformance) -> Iterator[blocks.Block | None]:
    for citation in case.cited_studies.select_related(
        "study__characteristic__product", "attached_by"
    ).order_by("pk"):
        study = citation.study
        if not (outcome := study.outcome):
            continue
        yield blocks.heading(study, 2)
        yield blocks.facts_of(
            study, "stage", "other_products", "starts_on", "ends_on", "requested_by", "requested_at"
        )
        stated = [
            (_("Attached by"), citation.attached_by),
            (_("Finding"), "\n".join([study.summary, *outcome.notes])),
        ]
        yield blocks.facts([*stated, (_("SHA-256 of the data and findings"), study.file_id)], columns=1)
        for table in filter(None, [ranking(outcome), change_points(outcome), comparison(outcome)]):
            yield blocks.paragraph(table.title)
            widths = {
                name: 2 if name == _("Factor") or name == table.columns[-1] else 1.4 for name in table.columns
            }
            yield blocks.table(widths, table.rows, table.empty)
            yield blocks.remark(table.help)
