"""Cards: their list, their page, and their place on a batch's page."""

from collections.abc import Sequence
from typing import Any

import django_filters
from django.contrib import admin
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_filters.widgets import BooleanWidget

from apps.inspections.admin.results import batch_filters, values_table, verdict_badge
from apps.inspections.models import Assessment, InspectionCard, ReportableResult, Sample
from apps.inspections.services.results import SENDERS
from apps.inspections.workflows.cards import AWAITS_REVIEW
from apps.inspections.worksheets.line import Line
from apps.inspections.worksheets.loading import read_sheets, sheet_of, sheets_of, usual_stage
from apps.products.filtering import by_test_code
from apps.products.models import Batch, Stage
from apps.products.names import LABORATORY
from frame.pages.page import Menu
from frame.pages.panels import Panel, panel, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link, value_of
from frame.records.filtering import ConditionFilter
from frame.records.models import Signature, User
from frame.records.roles import Role
from frame.site.kept_rows import Kept


@admin.register(InspectionCard)
class CardAdmin(RecordAdmin):
    menu = Menu(LABORATORY, 20, roles=(Role.ANALYST,))
    about = _(
        "A card holds a batch's results at one stage. To begin one, open the batch and enter its results."
    )
    search_rank = None
    columns = ["batch", "stage", "verdict", "status", "reviewed_by", "reviewed_on"]
    shortcuts = [(_("Ready for review"), "awaits_review=true"), (_("Failed"), "verdict=fail")]
    facts = [
        "batch",
        "sample",
        "stage",
        "batch__specification",
        "sample__specification",
        "reviewed_by",
        "reviewed_on",
    ]
    badges = ["verdict", "status"]
    filters = [
        *batch_filters("batch"),
        *["stage", "verdict", "status", "needs_confirmation", "needs_assessment"],
        ("awaits_review", ConditionFilter(_("Ready for review"), lambda user: AWAITS_REVIEW)),
    ]
    search_fields = ["batch__code"]

    def cells(self, records: Sequence[Any]) -> list[list[Any]]:
        """The first cell leads to the card, so a sample stands in the place of its batch."""
        return [[card.subject, *row[1:]] for card, row in zip(records, super().cells(records), strict=True)]


@admin.register(ReportableResult)
class ReportableResultAdmin(RecordAdmin):
    about = _("One result for each test of each card: what certificates and trends show.")
    columns = [
        "measured_at",
        "card__batch",
        "card__stage",
        "test_name",
        "text",
        "characteristic__unit",
        "verdict",
        "is_out_of_trend",
        "card__sample",
    ]
    facts = [*columns, "note"]
    related = ["limit"]
    filters = [
        *batch_filters("card__batch"),
        by_test_code(),
        *["card__stage", "verdict", "measured_at"],
        (
            "out_of_trend",
            django_filters.BooleanFilter("is_out_of_trend", label=_("Out of trend"), widget=BooleanWidget),
        ),
    ]


def entry_link(subject: Batch | Sample, stage: str, label: Any) -> Link:
    return Link(label, reverse("admin:enter_results", args=[subject.pk, stage]))


def summary(line: Line, out_of_trend: bool = False) -> list[Any]:
    """Return a test's name, requirement, result and state."""
    criteria, reportable = line.criteria, line.reportable()
    state: list[Any] = [verdict_badge(reportable.verdict)] if reportable and line.criteria.limit else []
    if criteria.limit and not line.is_complete and not line.failures:
        state = [Badge(_("Incomplete") if reportable else _("No result"), "plain")]
    if out_of_trend:
        state.append(Badge(_("Out of trend"), "warn"))
    if line.queried:
        state.append(Badge(_("To confirm or correct"), "warn"))
    if any(map(line.is_extra, line.unassessed)):
        state.append(Badge(_("Extra result"), "warn"))
    requirement = criteria.limit.requirement if criteria.limit else _("Not in the specification")
    return [
        criteria.characteristic.name,
        f"{requirement} ({criteria.counting})" if criteria.counting and not reportable else requirement,
        reportable and "\n".join(filter(None, [reportable.text, reportable.note])),
        state + [failure for failure in line.investigations if failure.pk],
    ]


@panel(InspectionCard, -10)
def reportable_results(card: InspectionCard, user: User) -> Panel | None:
    flagged = set(card.reportables.filter(is_out_of_trend=True).values_list("characteristic", flat=True))
    return table(
        _("Results"),
        [_("Test"), _("Requirement"), _("Result"), _("Verdict")],
        [summary(line, line.criteria.characteristic_id in flagged) for line in sheet_of(card).all_lines()],
        empty=_("None yet."),
        links=[entry_link(card.subject, card.stage, _("Enter results"))] if user.has_role(*SENDERS) else [],
    )


@panel(InspectionCard, 10)
def values(card: InspectionCard, user: User) -> Panel | None:
    return values_table(
        _("Every value"), card, sheet_of(card).all_lines(), help=_("Open a value to correct it.")
    )


@panel(InspectionCard, 20)
def assessments(card: InspectionCard, user: User) -> Panel | None:
    return _assessments("card", card)


@panel(Batch, 31)
def assessments_of_batch(batch: Batch, user: User) -> Panel | None:
    return _assessments("card__batch", batch)


def _assessed(pk: int, link: str) -> models.QuerySet[Assessment]:
    found = Assessment.objects.filter(**{link: pk}).order_by("pk")
    return found.select_related("designated__characteristic", "designated__limit").prefetch_related(
        "results__characteristic", "results__limit"
    )


def _assessments(link: str, record: InspectionCard | Batch) -> Panel | None:
    if not (found := list(Kept(record.pk, _assessed, (link,)))):
        return None
    signatures = Signature.objects.filter(
        record_table=Assessment._meta.db_table, record_id__in=[each.pk for each in found]
    )
    signed = {signature.record_id: signature for signature in signatures}
    return table(
        _("Assessments"),
        [_("Assessment"), _("Results"), _("Designated as reportable"), _("Signature"), _("Time")],
        (
            [row.reason, list(row.results.all()), row.designated, str(signed[row.pk]), signed[row.pk].at]
            for row in found
        ),
    )


@panel(Batch, 4)
def cards(batch: Batch, user: User) -> Panel | None:
    sheets = sheets_of(batch) or read_sheets(batch, usual_stage(batch))
    return table(
        _("Inspection cards"),
        [_("Stage"), _("Verdict"), _("Review")],
        (
            [
                Link(Stage(sheet.stage).label, sheet.card.get_absolute_url()),
                value_of(sheet.card, "verdict"),
                value_of(sheet.card, "status"),
            ]
            if sheet.card
            else [Stage(sheet.stage).label, Badge(_("No results"), "plain"), None]
            for sheet in sheets
        ),
        links=[
            entry_link(
                batch, sheet.stage, _("Enter %(stage)s results") % {"stage": Stage(sheet.stage).label.lower()}
            )
            for sheet in sheets
            if user.has_role(*SENDERS) and batch.status != Batch.Status.CANCELLED
        ],
    )


def _reportable(batch: int) -> models.QuerySet[ReportableResult]:
    results = ReportableResult.objects.filter(card__batch=batch).order_by("card", "limit")
    return results.select_related("limit__characteristic", "card", "characteristic")


@panel(Batch, 12)
def results_of_batch(batch: Batch, user: User) -> Panel | None:
    return table(
        _("Reportable results"),
        [_("Stage"), _("Test"), _("Requirement"), _("Result"), _("Verdict")],
        (
            [
                row.card.get_stage_display(),
                row.test_name,
                row.limit and row.limit.requirement,
                "\n".join(filter(None, [row.text, row.note])),
                [verdict_badge(row.verdict), *[Badge(_("Out of trend"), "warn")] * row.is_out_of_trend],
            ]
            for row in Kept(batch.pk, _reportable)
        ),
    )
