from typing import Any

from django.contrib import admin
from django.db import models
from django.db.models import ExpressionWrapper, Q
from django.http import HttpResponse
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from frame.assignments.models import Assignable, Extension, assignable_models
from frame.assignments.owners import Ownership
from frame.pages.page import Request, page, render_page
from frame.pages.panels import Panel, kept_about, panel, records_table, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link, value_of
from frame.records.filtering import ConditionFilter
from frame.records.models import User
from frame.records.roles import Role


def assignment_filters(model: type[Assignable]) -> list[Any]:
    def stranded(user: User) -> Q:
        ownership: Any = Ownership.find(model)
        return Q(pk__in=ownership.open_records().filter(ownership.stranded()))

    def extended(user: User) -> Q:
        granted = Extension.objects.filter(
            record_table=model._meta.db_table, status=Extension.Status.APPROVED
        )
        return Q(pk__in=granted.values("record_id"))

    return [
        "owner",
        ("extended", ConditionFilter(_("Extended"), extended)),
        ("mine", ConditionFilter(_("Mine"), lambda user: Q(owner=user))),
        ("overdue", ConditionFilter(_("Overdue"), lambda user: model.overdue())),
        ("to_reassign", ConditionFilter(_("To reassign"), stranded)),
        "due_on",
    ]


class AssignableAdmin(RecordAdmin):
    """Offers the column `due` and the badge `lateness`."""

    def rows(self, user: User) -> models.QuerySet[Any]:
        counts = ExpressionWrapper(self.model.awaiting_work(), models.BooleanField())
        return super().rows(user).annotate(awaits_work=counts)

    @admin.display(description=_("Overdue"))
    def lateness(self, work: Any) -> Badge | None:
        is_late = work.awaits_work and work.due_on and work.due_on < timezone.localdate()
        return Badge(_("Overdue"), "bad") if is_late else None

    @admin.display(description=_("Due"))
    def due(self, work: Any) -> Any:
        if self.lateness(work):
            return Badge(_("Overdue: %(day)s") % {"day": work.due_on}, "bad")
        return work.due_on if work.awaits_work else None


@admin.register(Extension)
class ExtensionAdmin(RecordAdmin):
    about = _("Requests for more time. One is made on the page of the work that needs it, and QA decides.")
    columns = ["subject", "status", "old_due_on", "new_due_on", "requested_by", "reason"]
    facts = columns[2:]
    badges = ["status"]
    filters = ["status", "subject"]
    search_fields = ["reason"]


@panel(Extension, -5)
def work_put_off(extension: Extension, user: User) -> Panel | None:
    work = extension.record
    granted = Extension.of(work).filter(status=Extension.Status.APPROVED, pk__lt=extension.pk).count()
    return table(
        _("The work"),
        [_("For"), _("What"), _("Owner"), _("Status"), _("Earlier extensions")],
        [[work, work.summary, work.owner, value_of(work, "status"), granted]],
    )


def extensions(work: Assignable, user: User) -> Panel | None:
    fields = ["self", "status", "old_due_on", "requested_by", "reason"]
    return records_table(_("Extensions"), kept_about(Extension, work), fields)


for _model in assignable_models():
    panel(_model, 45)(extensions)


@page("assignments/reassign/", "work_to_reassign", (Role.QA,))
def work_to_reassign(request: Request) -> HttpResponse:
    stranded = [each.open_records().filter(each.stranded()).order_by("due_on") for each in Ownership.all()]
    owners = User.objects.filter(Q(*(Q(pk__in=rows.values("owner")) for rows in stranded), _connector=Q.OR))
    panels = [
        table(
            _("People who have left, or have lost a role"),
            [_("Account"), _("Next")],
            (
                [account, Link(_("Hand all of it to one person"), account.url("hand-over"))]
                for account in owners
            ),
            empty=_("None of them has open work."),
        ),
        *(
            records_table(
                capfirst(rows.model._meta.verbose_name_plural),
                rows,
                ["self", "summary", "status", "owner", "due_on"],
            )
            for rows in stranded
        ),
    ]
    return render_page(request, "admin/base.html", _("Work to reassign"), panels=filter(None, panels))
