"""The reply as a letter, and complaints in a product's review and a batch's package."""

from collections.abc import Iterator

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.complaints.models import AuthorityReport, Complaint
from qms import sdk
from qms.sdk import blocks

LISTED = {
    "self": 2.6,
    "received_on": 2,
    "title": 4,
    "batch_number": 1.8,
    "risk": 1.4,
    "status": 2,
    "outcome": 2,
    "case": 2.4,
}


def _letter(complaint: Complaint, printing: sdk.Printing) -> sdk.Document:
    content = [
        blocks.facts_of(complaint, "received_on", "product__name", "batch_number", "replied_on"),
        blocks.paragraph(complaint.reply or _("No reply has been written.")),
    ]
    mark = "" if complaint.reply else _("Draft")
    return sdk.Document(_("Reply to your complaint"), str(complaint), content, mark)


def _of(period: sdk.Period) -> QuerySet[Complaint]:
    return Complaint.counted().filter(product=period.product, received_on__range=period.days)


def _reports(period: sdk.Period) -> QuerySet[AuthorityReport]:
    return AuthorityReport.objects.filter(complaint__in=_of(period))


def _figures(period: sdk.Period) -> Iterator[sdk.Figure]:
    late = Q(sent_on__gt=F("due_on")) | Q(status=AuthorityReport.Status.DUE, due_on__lt=timezone.localdate())
    yield sdk.Figure("complaints", _("Complaints"), _of(period), "risk")
    yield sdk.Figure("authority_reports", _("Reports to authorities"), _reports(period), "status", grows=True)
    yield sdk.Figure(
        "late_authority_reports", _("Late reports to authorities"), _reports(period).filter(late), grows=True
    )


def _in_the_review(period: sdk.Period) -> Iterator[blocks.Block]:
    yield blocks.heading(_("Complaints"))
    yield blocks.listing(_of(period), "received_on", LISTED)
    if _reports(period).exists():
        fields = {"complaint": 2, "kind": 3, "status": 1.5, "due_on": 1.5, "sent_on": 1.5, "sent_to": 3}
        yield blocks.listing(_reports(period), "due_on", fields)
    if unplaced := Complaint.counted().filter(product=None, received_on__range=period.days).count():
        yield blocks.remark(
            _("Complaints of this period that name no product, and are left out: %(count)d.")
            % {"count": unplaced}
        )


def _in_the_package(batch: sdk.Batch) -> Iterator[blocks.Block]:
    if (complaints := Complaint.objects.filter(batch=batch)).exists():
        yield blocks.heading(_("Complaints"))
        yield blocks.listing(complaints, "received_on", LISTED)


HOOKS = [
    sdk.DocumentType(
        "complaint_reply",
        _("Reply to a complaint"),
        Complaint,
        _letter,
        _("The reply, as a letter (PDF)"),
        file_name=lambda complaint: f"reply-{complaint}",
        featured=~Q(reply=""),
        is_for_customers=True,
    ),
    sdk.ReviewSection(88, _in_the_review, figures=_figures),
    sdk.PackageSection(88, _in_the_package, lambda batch: Complaint.objects.filter(batch=batch)),
]
