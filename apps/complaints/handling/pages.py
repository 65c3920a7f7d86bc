"""The lists and pages of complaints."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.db.models import Q
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from apps.complaints.handling.advice import advice_on, related_batches
from apps.complaints.handling.forms import PERIODS
from apps.complaints.handling.privacy import STEP, details_for, handles_complaints
from apps.complaints.models import AuthorityReport, Complaint, Deadlines
from apps.complaints.names import MARKET
from qms import sdk

BRIEFLY = ["self", "received_on", "title", "risk", "status", "outcome"]
MOST_SIMILAR = 20


@admin.register(Complaint)
class ComplaintAdmin(sdk.AssignableAdmin):
    menu = sdk.Menu(MARKET, 10, roles=(sdk.Role.REPORTER, sdk.Role.QA, sdk.Role.AUDITOR))
    about = _(
        "What patients, pharmacies and customers report about a product. Log each on the day that it comes."
    )
    shortcuts = [
        (_("To triage"), "status=received"),
        (_("Mine"), "mine=true"),
        (_("Overdue"), "overdue=true"),
    ]
    columns = ["number", "received_on", "title", "product", "batch_number", "risk", "status", "owner", "due"]
    facts = [
        *(
            "description",
            "received_on",
            "proposal",
            "proposed_day",
            "proposed_by",
            "proposal_reason",
            "product",
            "batch_number",
            "batch",
            "country",
            "logged_by",
            "category",
        ),
        *("assessment", "owner", "due_on", "case", "outcome", "conclusion", "concluded_by"),
        *("reply", "replied_on", "why_no_reply", "closed_on", "source_system"),
    ]
    badges = ["status", "risk", "lateness", "unknown_batch"]
    filters = [
        *("status", "risk", "outcome", "product", "received_on", "closed_on", "batch_number"),
        *sdk.assignment_filters(Complaint),
        (
            "counted",
            sdk.ConditionFilter(_("Not logged in error"), lambda user: Q(pk__in=Complaint.counted())),
        ),
    ]
    search_fields = ["number", "title", "description", "batch_number"]

    @admin.display(description=_("Batch"))
    def unknown_batch(self, complaint: Complaint) -> sdk.Badge | None:
        is_unknown = complaint.batch_number and not complaint.batch_id
        return sdk.Badge(_("The batch number matches no one batch"), "warn") if is_unknown else None


def _timing(report: AuthorityReport) -> sdk.Badge | None:
    return sdk.Badge(_("Sent late") if report.sent_on else _("Overdue"), "bad") if report.is_late else None


@admin.register(AuthorityReport)
class ReportAdmin(sdk.RecordAdmin):
    columns = ["kind", "complaint", "status", "due_on", "sent_on", "timing"]
    facts = [
        "complaint",
        "complaint__title",
        "complaint__description",
        "complaint__received_on",
        "due_on",
        "sent_on",
        "sent_to",
    ]
    badges = ["status", "timing"]
    filters = ["status", "kind", "due_on"]
    search_rank = None

    @admin.display(description=_("Lateness"))
    def timing(self, report: AuthorityReport) -> sdk.Badge | None:
        return _timing(report)


@admin.register(Deadlines)
class DeadlinesAdmin(sdk.SingleRecordAdmin):
    menu = sdk.Menu(sdk.Section.SET_UP, 64)
    facts = [*PERIODS, "days_off", "holidays"]


@sdk.panel(Complaint, 5)
def reports(complaint: Complaint, user: sdk.User) -> sdk.Panel | None:
    rows = list(complaint.reports.order_by("due_on"))
    reasons = sdk.Signature.objects.filter(
        record_table=AuthorityReport._meta.db_table, record_id__in=[each.pk for each in rows]
    )
    why = {each.record_id: f"{each.full_name}: {each.reason}" for each in reasons.order_by("pk")}
    return sdk.table(
        _("Reports to authorities"),
        [_("About"), _("Status"), _("Due"), _("Sent"), _("Lateness"), _("Sent to, or why not")],
        (
            [
                sdk.Link(each.get_kind_display(), each.get_absolute_url()),
                *(sdk.value_of(each, "status"), each.due_on, each.sent_on, _timing(each)),
                why.get(each.pk) if each.status == AuthorityReport.Status.NOT_NEEDED else each.sent_to,
            ]
            for each in rows
        ),
    )


@sdk.panel(Complaint, 8)
def complainant_link(complaint: Complaint, user: sdk.User) -> sdk.Panel | None:
    """Only a link, since a panel is also printed, and shown beside what is signed."""
    url = reverse("admin:complainant", args=[complaint.pk])
    links = [sdk.Link(_("Show who complained"), url)] if handles_complaints(user) else []
    return sdk.table(
        _("Complainant"), [], [], empty=_("Only those who handle complaints see who complained."), links=links
    )


@sdk.page("complaints/complaint/<int:pk>/who/", "complainant", sdk.DOERS)
def complainant(request: sdk.Request, pk: int) -> HttpResponse:
    complaint = get_object_or_404(Complaint, pk=pk)
    versions = sdk.table(
        _("Details, newest first"),
        [_("Name"), _("Address, phone or e-mail"), _("Note"), _("File"), _("Recorded by"), _("Time")],
        (
            [
                *(each.name, each.contact, each.note),
                each.file_id
                and sdk.Link(each.file_name, reverse("admin:complainant_file", args=[pk, each.pk])),
                *(str(each.recorded_by), each.at),
            ]
            for each in details_for(request.user, pk)
        ),
        empty=_("Nobody is named."),
        help=_("Confidential. Copy none of it into the complaint or its nonconformance."),
        links=sdk.links(complaint, request.user, STEP),
    )
    return sdk.render_page(
        request, "admin/base.html", _("Who complained"), crumbs=[complaint], panels=[versions]
    )


@sdk.page("complaints/complaint/<int:pk>/who/<int:version>/", "complainant_file", sdk.DOERS)
def complainant_file(request: sdk.Request, pk: int, version: int) -> HttpResponseBase:
    get_object_or_404(Complaint, pk=pk)
    row: Any = get_object_or_404(details_for(request.user, pk).exclude(file=None), pk=version)
    return sdk.download(row.file, row.file_name)


@sdk.panel(Complaint, 10)
def suggestion(complaint: Complaint, user: sdk.User) -> sdk.Panel | None:
    advice = advice_on(complaint).select_related("version").first()
    awaits_triage = complaint.status == Complaint.Status.RECEIVED
    if advice is None:
        is_coming = awaits_triage and not complaint.source_system and sdk.Advisor.version_in_use()
        return sdk.table(
            _("Suggestion"), [], [], empty=_("The advisor has not answered yet.") if is_coming else ""
        )
    if awaits_triage and advice.version != sdk.Advisor.version_in_use():
        return None
    numbers = {number for answer in advice.answers.values() for number in answer["cases"]}
    cases = sdk.Nonconformance.visible_to(user).in_bulk(numbers, field_name="number")
    chosen = {"category": str(complaint.category or ""), "risk": complaint.risk}
    rows = [
        [
            _("Risk") if name == "risk" else _("Category"),
            dict(Complaint.Risk.choices).get(label, label) or _("Undecided"),
            f"{min(answer['confidence'], 0.99):.0%}" if label else "",
            [cases[number] for number in answer["cases"] if number in cases],
            ""
            if not (label and chosen[name])
            else _("Accepted")
            if label == chosen[name]
            else _("Overridden"),
        ]
        for name, answer in advice.answers.items()
        for label in [answer["label"]]
    ]
    query = urlencode({name: answer["label"] for name, answer in advice.answers.items() if answer["label"]})
    offered = sdk.links(complaint, user, "triage") if awaits_triage and query else []
    return sdk.table(
        _("Suggestion"),
        [_("Question"), _("Answer"), _("Confidence"), _("From these cases"), _("At triage")],
        rows,
        help=_("By %(version)s, which learnt from nonconformances and not from complaints. A person decides.")
        % {"version": advice.version},
        links=[sdk.Link(_("Triage with this suggestion"), f"{link.url}?{query}") for link in offered],
    )


@sdk.panel(Complaint, 20)
def similar(complaint: Complaint, user: sdk.User) -> sdk.Panel | None:
    if not complaint.batch_number:
        return None
    related = related_batches(complaint.batch_id) if complaint.batch_id else {}
    same = Q(batch=complaint.batch_id) if related else Q(batch_number__iexact=complaint.batch_number)
    others = Complaint.counted().filter(same | Q(batch__in=list(related))).exclude(pk=complaint.pk)
    shown = list(others.annotate(is_same=same).order_by("-is_same", "-received_on")[:MOST_SIMILAR])
    lots = sdk.Batch.objects.select_related("product").in_bulk(
        related[each.batch_id] for each in shown if not each.is_same
    )
    counts = {
        "same": others.filter(same).count(),
        "others": others.exclude(same).count(),
        "most": MOST_SIMILAR,
    }
    return sdk.table(
        _("Complaints on the same batch or lot"),
        [_("Complaint"), _("Received"), _("Title"), _("Batch"), _("In common"), _("Outcome")],
        (
            [
                *(each, each.received_on, each.title, each.batch_number),
                _("The batch") if each.is_same else lots[related[each.batch_id]],
                each.get_outcome_display(),
            ]
            for each in shown
        ),
        empty=_("There are none."),
        help=shown
        and _("On this batch: %(same)d. On others that share a lot: %(others)d. At most %(most)d are listed.")
        % counts,
    )


def _listed(link: str, record: sdk.Record, user: sdk.User) -> sdk.Panel | None:
    if not user.has_role(*Complaint.readers):
        return None
    complaints = sdk.Kept(
        record.pk, lambda pk, link: Complaint.objects.filter(**{link: pk}).order_by("-pk"), (link,)
    )
    return sdk.records_table(_("Complaints"), complaints, BRIEFLY)


@sdk.panel(sdk.Batch, 60)
def complaints_of_batch(batch: sdk.Batch, user: sdk.User) -> sdk.Panel | None:
    return _listed("batch", batch, user)


@sdk.panel(sdk.Nonconformance, 6)
def complaints_of_case(case: sdk.Nonconformance, user: sdk.User) -> sdk.Panel | None:
    return _listed("case", case, user)
