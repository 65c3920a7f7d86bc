"""The review of a batch's audit trail, as the release page, the batch's page and its package show it."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.utils.translation import gettext as _

from apps.products.models import Batch, TrailReview
from frame.audit.reviewing import TrailAsShown
from frame.pages.panels import Panel
from frame.printing import blocks
from frame.records.display import Link, plain
from frame.records.models import AuditEntry

Shown = TrailAsShown | TrailReview


def _columns() -> dict[str, float]:
    return {
        _("Exception"): 2.4,
        _("Record, and old → new value"): 4.6,
        _("When and who"): 2.7,
        _("Reason"): 2.6,
    }


def _rows(shown: Shown) -> Iterator[list[str]]:
    """Entries that one person made at one moment for one reason share a row."""
    for kind in shown.exceptions:
        for (at, who, reason), entries in groupby(kind["listed"], itemgetter("at", "who", "reason")):
            lines = (" · ".join(filter(None, [entry["about"], *entry["values"]])) for entry in entries)
            yield [kind["label"], "\n".join(lines), f"{at}\n{who}", reason]
        if more := kind["count"] - len(kind["listed"]):
            words = _("%(count)d more of this kind are not listed here. The audit trail has them all.")
            yield [kind["label"], words % {"count": more}, "", ""]


def _summary(shown: Shown) -> str:
    count = sum(kind["count"] for kind in shown.exceptions)
    words = (
        _("Exceptions: %(count)d, among %(entries)d audit entries up to entry %(last)d.")
        if count
        else _("No exceptions among %(entries)d audit entries up to entry %(last)d.")
    )
    return words % {"count": count, "entries": shown.entries, "last": shown.last_entry}


def _links(batch: Batch, shown: Shown) -> list[Link]:
    name = f"{batch._meta.db_table}:{batch.pk}"
    every = [Link(_("Every exception, as entries"), AuditEntry.list_url(exceptions_of=name))]
    return [
        *every * bool(shown.exceptions),
        Link(_("The whole audit trail"), AuditEntry.list_url(record=name)),
    ]


def trail_panel(batch: Batch, shown: Shown, *more: Any) -> Panel:
    context = {"columns": list(_columns()), "rows": list(_rows(shown)), "empty": ""}
    words = " ".join([_summary(shown), *more])
    return Panel(_("Audit trail review"), "records/table_panel.html", context, words, _links(batch, shown))


def latest_review(batch: Batch) -> Panel | None:
    if review := batch.trail_reviews.order_by("pk").last():
        by = _("Reviewed by %(name)s at the release of %(time)s.")
        by %= {"name": review.full_name, "time": plain(review.reviewed_at)}
        comment = [_("Comment: %(text)s") % {"text": review.comment}] * bool(review.comment)
        return trail_panel(batch, review, by, *comment)
    return None


def printed_reviews(batch: Batch) -> Iterator[blocks.Block | None]:
    yield blocks.heading(_("Audit trail review"))
    reviews = batch.trail_reviews.order_by("pk")
    for review in reviews:
        yield blocks.facts([(_("Reviewed by"), review.full_name), (_("Time"), review.reviewed_at)])
        yield blocks.paragraph(_summary(review))
        if review.exceptions:
            yield blocks.table(_columns(), _rows(review))
        yield blocks.facts([(_("Comment"), review.comment)], columns=1)
    if not reviews:
        yield blocks.remark(_("No review of the audit trail is recorded."))
