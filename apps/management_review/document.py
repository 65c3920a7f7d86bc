"""The management review as a PDF."""

from collections.abc import Iterable, Iterator

from django.utils.translation import gettext_lazy as _

from apps.management_review import tables
from apps.management_review.models import ManagementReview
from frame.documents.types import DocumentType
from frame.printing.blocks import (
    Block,
    Document,
    facts_of,
    heading,
    notice,
    remark,
    table,
    written,
)
from frame.printing.evidence import Evidence
from frame.printing.pdf import Printing


def management_review(review: ManagementReview, printing: Printing) -> Document:
    status, stated = review.get_status_display(), review.stated
    warning = _("%(status)s: this is not an approved review in force") % {"status": status}
    blocks = [
        None if review.is_locked else notice(warning, tone="warn"),
        facts_of(review, "number", "period", "status", "held_on", "authors", "supersedes"),
        facts_of(review, "why_superseded", "attendees", columns=1),
        *written(review, "conclusion", "evaluation", "other_matters"),
    ]
    if stated:
        blocks += [
            *_tables([tables.decisions(stated), tables.follow_up(stated)], level=1),
            heading(_("Metrics")),
            remark(tables.scope_of(stated)),
            *_tables([*tables.metrics(stated), *tables.trends(stated), tables.definitions(stated)], level=2),
        ]
    blocks += Evidence([review]).signatures()
    return Document(REVIEW.label, str(review.period), blocks, "" if review.is_locked else status.upper())


def _tables(shown: Iterable[tables.Table], level: int) -> Iterator[Block]:
    for each in shown:
        yield heading(each.title, level)
        yield table(each.columns, each.rows, each.empty)


REVIEW = DocumentType(
    "management_review",
    _("Management review"),
    ManagementReview,
    management_review,
    _("Management review (PDF)"),
    file_name=lambda review: f"{review.number}-{review.status}",
    endpoint="pdf",
    prefix="MRR",
    stands=lambda review, issued: review.is_locked,
    order=-10,
)
