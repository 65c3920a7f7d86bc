from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from apps.management_review import tables
from apps.management_review.document import REVIEW
from apps.management_review.gathering import gather
from apps.management_review.models import Decision, ManagementReview, stated_by
from frame.assignments.admin import AssignableAdmin, assignment_filters
from frame.documents.admin import download_link
from frame.pages.page import Menu, Section
from frame.pages.panels import Panel, panel, records_table, table
from frame.pages.record_admin import RecordAdmin
from frame.printing.blocks import Noted
from frame.records.display import Link
from frame.records.models import User
from frame.records.roles import Role


@admin.register(ManagementReview)
class ManagementReviewAdmin(RecordAdmin):
    menu = Menu(Section.OVERSIGHT, 21, roles=(Role.QA, Role.AUDITOR))
    about = _("The signed review of a period's metrics, with the decisions that came of it.")
    columns = ["number", "first_day", "last_day", "held_on", "status", "pdf"]
    facts = ["period", "supersedes", "why_superseded", "superseded_by", "authors", *ManagementReview.WRITTEN]
    badges = ["status"]
    filters = ["status", "last_day"]
    search_fields = ["number", "evaluation", "other_matters", "conclusion"]

    @admin.display(description=_("File"))
    def pdf(self, review: ManagementReview) -> Link:
        return download_link(REVIEW, review)

    @admin.display(description=_("Corrected in"))
    def superseded_by(self, review: ManagementReview) -> list[ManagementReview]:
        return list(review.corrections.exclude(status=ManagementReview.Status.CANCELLED))


@admin.register(Decision)
class DecisionAdmin(AssignableAdmin):
    about = _("The actions that management reviews decided on. Each is followed up in the next review.")
    columns = ["number", "description", "status", "owner", "due", "review"]
    facts = ["description", "review", "owner", "due_on", "outcome", "ended_by", "ended_on"]
    badges = ["status", "lateness"]
    filters = ["status", "review", *assignment_filters(Decision)]
    search_fields = ["number", "description"]


def _as_panel(shown: tables.Table) -> Panel | None:
    rows = [
        [f"{cell.value}\n{cell.note}".strip() if isinstance(cell, Noted) else cell for cell in row]
        for row in shown.rows
    ]
    return table(shown.title, list(shown.columns), rows, shown.empty)


@panel(ManagementReview, 10)
def decisions(review: ManagementReview, user: User) -> Panel | None:
    if review.is_draft:
        return _as_panel(tables.decisions(stated_by(review)))
    fields = ["self", "description", "owner", "due_on", "status"]
    signed = review.decided().filter(status__in=Decision.SIGNED).order_by("pk")
    return records_table(_("Decisions, as they stand today"), signed, fields)


@panel(ManagementReview, 11)
def follow_up(review: ManagementReview, user: User) -> Panel | None:
    return _as_panel(tables.follow_up(stated)) if (stated := stated_by(review)) else None


@panel(ManagementReview, 20)
def metrics(review: ManagementReview, user: User) -> Panel | None:
    if not (stated := stated_by(review)):
        return None
    shown = [*tables.metrics(stated), *tables.trends(stated), tables.definitions(stated)]
    title = _("Metrics") if review.is_draft else _("Metrics, as signed")
    context = {"tables": list(filter(None, map(_as_panel, shown)))}
    return Panel(title, "management_review/tables_panel.html", context, tables.scope_of(stated))


@panel(ManagementReview, -20)
def changed_since(review: ManagementReview, user: User) -> Panel | None:
    if not review.is_locked:
        return None
    now = {each["key"]: tables.value_of(each) for each in gather(review)["figures"]}
    rows = [
        [each["label"], tables.value_of(each), now[each["key"]]]
        for each in review.frozen["figures"]
        if not each["is_todays"] and now.get(each["key"], tables.value_of(each)) != tables.value_of(each)
    ]
    advice = _("The period's records have changed since the approval. If that matters, supersede the review.")
    return table(
        _("Changed since it was signed"), [_("Metric"), _("As signed"), _("Today")], rows, help=advice
    )
