"""What the apps' sections say of a period."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from apps.products.documents.review import ANNEX, Figure, Period, ReviewSection
from frame.printing import progress
from frame.printing.blocks import (
    Block,
    facts,
    heading,
    remark,
)
from frame.records.signing import digest_of
from frame.workflow.conditions import shared

WORK_OF_A_BATCH = 50


@dataclass(frozen=True)
class Gathered:
    """All that a review says of the records, read once."""

    totals: dict[str, int]
    summary: list[Block | None]
    details: list[Block | None]
    annex: list[Block | None]


def figures_of(period: Period) -> list[Figure]:
    return [
        figure for section in progress.through(ReviewSection.in_order()) for figure in section.figures(period)
    ]


shown_figures = shared(lambda review: figures_of(review.covered))
"""Their records are found once for a page's panel and its revision."""


def digest(figures: list[Figure]) -> str:
    return digest_of(str([figure.state() for figure in figures]))


def gather(period: Period) -> Gathered:
    scope = _(
        "Imported history is included. Failures and unjudged results count if they were measured in the period, or "
        "are of its batches. Nonconformances and alarms count by the day on which they began; those that concern only "
        "a consumed lot are in the review of that material. States are as they stood at the time of printing."
    )
    progress.expect(period.product.batches.count() * WORK_OF_A_BATCH)
    with progress.share(0, 0.3):
        figures = figures_of(period)
        summary = facts(((each.label, str(each)) for each in figures), columns=1)
    gathered = Gathered(
        {figure.key: figure.total for figure in figures if not figure.grows},
        [heading(_("Summary")), summary, remark(scope)],
        [],
        [],
    )
    with progress.share(0.3, 1):
        for section in progress.through(ReviewSection.in_order()):
            (gathered.details if section.order < ANNEX else gathered.annex).extend(section.blocks(period))
    return gathered


def changes_since(totals: dict[str, int], period: Period) -> list[str]:
    """Compare the counts that were approved with today's."""
    words = _("%(label)s: %(then)d when it was approved, and %(now)d now.")
    return [
        words % {"label": figure.label, "then": totals[figure.key], "now": now}
        for figure in figures_of(period)
        if figure.key in totals and (now := figure.rows.count()) != totals[figure.key]
    ]
